"""Times as people and fare systems write them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import polars as pl
lazy import pyarrow as pa

from tapmine.errors import InputError
from tapmine.tables.numbers import is_empty
from tapmine_kernels.units import HOUR_MS

NAIVE = pl.Datetime("ms")
UTC = pl.Datetime("ms", "UTC")
SPREADSHEET_EPOCH_DAYS = 25_569
MAX_SPELLINGS = 8

_YEAR_FIRST = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y年%m月%d日")
_NAMED_MONTH = ("%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y")
_CLOCKS = (
    *("%H:%M:%S", "%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I:%M:%S%.f %p"),
    *("%H%M%S", "%H.%M.%S", "%I.%M.%S%.f %p", "%H.%M", "%H"),
)
_ORDERS = {"day": ("%d", "%m"), "month": ("%m", "%d")}
_NUMBER = r"^([1-9]\d{4,}(\.\d*)?|[1-9](\.\d+)?[eE]\+?(1[5-8]))$"
_OFFSET = r"\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[+-]\d\d(:?\d\d)?)$"


class AmbiguousDatesError(InputError):
    """No date shows whether the day or the month comes first."""


@dataclass
class DateOrder:
    """Which comes first, `day` or `month`, in dates such as 01/02/2024 that span many columns."""

    elsewhere: str | None = None  # What other files show.
    shown: set[str] = field(default_factory=set)
    is_borrowed: bool = False


def parse_times(
    cells: pl.Series,
    where: str,
    time_format: str | None = None,
    *,
    setting: str = "time_format",
    zone: str | None = "UTC",
    dates_too: bool = False,
    order: DateOrder | None = None,
) -> pl.Series:
    """Return times to the millisecond, with null for each cell that holds none.

    Wall-clock times come back naive. Epoch numbers and times with an offset come back in UTC.
    `zone` is the job's: without one, an offset other than zero leaves the local clock unknown.
    """
    dtype = cells.dtype
    if isinstance(dtype, pl.Datetime):
        if dtype.time_zone is None:
            return cells.cast(NAIVE)
        if zone is None and dtype.time_zone not in ("UTC", "Etc/UTC"):
            raise _needs_zone(where, dtype.time_zone)
        return cells.dt.convert_time_zone("UTC").cast(UTC)
    if dtype == pl.Date and dates_too:
        return cells.cast(NAIVE)
    time_format = None if time_format == "%s" else time_format  # Epochs are UTC, as read below.
    if dtype.is_numeric() and not time_format:
        return _from_numbers(cells, dates_too)
    if not (dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null)):
        raise InputError(
            f"{where} holds {dtype} values, not a date with a time of day. If they are in two "
            "columns, join them: {sql: \"CAST(date AS TEXT) || ' ' || CAST(time AS TEXT)\"}."
        )
    text = cells.cast(pl.String, strict=False)
    if not time_format and (times := _from_iso(text, zone)) is not None:
        return times
    # Any other spelling takes several passes, so each is made over the distinct cells only.
    distinct = text.unique(maintain_order=True)
    orders = partial(_day_month_orders, where=where, setting=setting, order=order or DateOrder())
    times = _from_text(distinct, where, time_format, setting, zone, dates_too, orders)
    pairs = pl.DataFrame({"text": distinct, "time": times})
    joined = text.to_frame("text").join(pairs, on="text", how="left", maintain_order="left")
    return joined["time"].alias(cells.name)


def _from_iso(text: pl.Series, zone: str | None) -> pl.Series | None:
    """Parse a column that is ISO 8601 throughout, as most are, in one pass."""
    first = str(text.head(1000).drop_nulls().first())
    has_offset = bool(re.search(_OFFSET, first))
    lacks_clock = (text.str.len_bytes() < len("2024-03-01 08:00")).any()
    if lacks_clock or (has_offset and not zone) or not re.match(r"\d{4}-\d\d-\d\d", first):
        return None
    unit = "ns" if re.search(r"\.\d{4}", first) else "ms"
    cells = text.to_arrow(compat_level=pl.CompatLevel.oldest())
    try:
        times = cells.cast(pa.timestamp(unit, "UTC" if has_offset else None))
    except pa.ArrowInvalid:
        return None
    return pl.Series(text.name, times).cast(UTC if has_offset else NAIVE)


def _needs_zone(where: str, offset: str) -> InputError:
    return InputError(
        f"{where} has times in {offset}, but the job has no `timezone`, which service days "
        "follow. Set it to the city's, such as Europe/Paris."
    )


def _from_numbers(cells: pl.Series, dates_too: bool) -> pl.Series:
    """Tell the unit by size: no two readings give a date between 1980 and 2100."""
    values = cells.cast(pl.Float64).fill_nan(None)
    values = values.set((values <= 0).fill_null(False), None)
    usual = values.quantile(0.5, "nearest") or 0.0
    digits = {"%Y%m%d%H%M%S": 1e10, "%Y%m%d%H%M": 1e8} | ({"%Y%m%d": 1e4} if dates_too else {})
    for pattern, scale in digits.items():
        if 1980 <= usual / scale < 2100:
            return _parse(cells.cast(pl.Int64, strict=False).cast(pl.String), pattern)
    if 29_000 <= usual < 73_000:
        seconds = ((values - SPREADSHEET_EPOCH_DAYS) * 86_400).round()
        return (seconds * 1000).cast(pl.Int64, strict=False).cast(NAIVE)
    for per_ms in (1e-3, 1, 1e3, 1e6):
        if 3e11 <= usual / per_ms < 4.2e12:
            return (values / per_ms).round().cast(pl.Int64, strict=False).cast(UTC)
    return pl.repeat(None, len(cells), dtype=NAIVE, eager=True)


def _parse(text: pl.Series, pattern: str) -> pl.Series:
    if "%H" in pattern and "%M" not in pattern:  # Polars wants minutes with hours.
        text, pattern = text + " 00", pattern + " %M"
    return text.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False)


def _from_text(
    text: pl.Series,
    where: str,
    given: str | None,
    setting: str,
    zone: str | None,
    dates_too: bool,
    orders: Callable[[pl.Series], tuple[str, ...]],
) -> pl.Series:
    text = text.str.strip_chars().set(is_empty(text), None)
    sample = text.drop_nulls().head(1000)
    if not given and sample.str.contains(_NUMBER).sum() * 2 >= len(sample):
        return _from_numbers(text.cast(pl.Float64, strict=False), dates_too)
    if not given:
        text = text.str.replace(r" ?(UTC|GMT)$", "Z").str.replace(r"(:\d\d),(\d)", "$1.$2")
    offsets = text.str.extract(_OFFSET, 3).drop_nulls()
    shifted = offsets.filter(offsets.str.contains("[1-9]"))
    if zone is None and len(shifted):
        raise _needs_zone(where, f"UTC{shifted[0]}")

    # A timetable's 25:10 is 01:10 on the next day.
    late_hour = r"[ T](2[4-9]|[34]\d):"
    hours = text.str.extract(late_hour).cast(pl.Int64).fill_null(0)
    if hours.max():
        text = text.str.replace(r"([ T])(2[4-9]|[34]\d):", "${1}00:")
    try:
        times = _by_spellings(
            text, given, _order_in(given) if given else orders(text), zone, dates_too
        )
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{setting} is {given!r}, which is not a pattern: {cause}") from None
    return (times.to_physical() + hours * HOUR_MS).cast(times.dtype)


def _order_in(pattern: str) -> tuple[str, ...]:
    """A pattern settles day and month also for cells that differ from it, as by their seconds."""
    found = re.match(r"(%[dm]).(%[dm]).%[yY]", pattern)
    return found.groups() if found else ()


def _by_spellings(
    text: pl.Series, given: str | None, orders: tuple[str, ...], zone: str | None, dates_too: bool
) -> pl.Series:
    """Parse with the spelling of the first cell that is left, until none is or none fits."""
    times = _parse(text, given) if given else _parse(text.clear(len(text)), "%F")
    for _ in range(MAX_SPELLINGS):
        left = text.filter(times.is_null()).drop_nulls()
        sample = left.gather_every(len(left) // 40 + 1)
        patterns = (p for cell in sample for p in _patterns(cell, orders, dates_too))
        pattern = next((p for p in patterns if _parse(sample, p).is_not_null().any()), None)
        if pattern is None:
            break
        parsed = _parse(text, pattern)
        if parsed.dtype != times.dtype:
            if times.count():
                parsed, times = (_as_utc(side, zone) for side in (parsed, times))
            else:
                times = times.cast(parsed.dtype)
        times = times.fill_null(parsed)
    return times


def _as_utc(times: pl.Series, zone: str | None) -> pl.Series:
    if times.dtype == UTC:
        return times
    local = times.dt.replace_time_zone(zone or "UTC", ambiguous="earliest", non_existent="null")
    return local.dt.convert_time_zone("UTC")


def _day_month_orders(
    text: pl.Series, where: str, setting: str, order: DateOrder
) -> tuple[str, ...]:
    """Return `%d` and `%m` in the order that dates such as 01/02/2024 have in this column."""
    dates = text.str.extract(r"^(\d\d?[/.-]\d\d?[/.-]\d\d(\d\d)?)\b").drop_nulls().unique().sort()
    if dates.is_empty():
        return ()
    parts = dates.str.extract_groups(r"(\d+)(.)(\d+).(\d+)").struct.unnest()
    first, second = parts["1"].cast(pl.Int32), parts["3"].cast(pl.Int32)
    day_first = (first.is_between(13, 31) & second.is_between(1, 12)).any()
    month_first = (second.is_between(13, 31) & first.is_between(1, 12)).any()
    is_dotted = (parts["2"] == ".").all()  # Nobody puts the month first between dots.
    # 24-03-15 may also be a year, a month and a day.
    may_lead_with_year = ((parts["2"] == "-") & (parts["4"].str.len_bytes() == 2)).any()
    if is_dotted or (not may_lead_with_year and first.equals(second)):
        return _ORDERS["day"]
    if not may_lead_with_year and day_first != month_first:
        order.shown.add(leader := "day" if day_first else "month")
        return _ORDERS[leader]
    if not may_lead_with_year and not day_first and order.elsewhere:
        order.is_borrowed = True
        return _ORDERS[order.elsewhere]
    mark = parts["2"][0]
    year = "%Y" if len(parts["4"][0]) == 4 else "%y"
    clock = (
        " " + ":".join(("%H", "%M", "%S")[: colons + 1])
        if (colons := text.drop_nulls()[0].count(":"))
        else ""
    )
    raise AmbiguousDatesError(
        f"{where}: in {dates[0]!r} either the day or the month may come first. Set {setting} to "
        f'"%d{mark}%m{mark}{year}{clock}" or "%m{mark}%d{mark}{year}{clock}".'
    )


def _patterns(cell: str, order: tuple[str, ...], dates_too: bool) -> Iterator[str]:
    """Yield the spellings that `cell` may have, judging by its shape."""
    if found := re.match(r"\d\d?([/.-])\d\d?[/.-](\d\d)(\d\d)?\b", cell):
        dates = [found[1].join((*order, "%Y" if found[3] else "%y"))] if order else []
    elif re.match(r"\d{4}", cell):
        dates = [date for date in _YEAR_FIRST if date[2] == cell[4:5] or cell[:8].isdigit()]
    elif re.match(r"\d\d?-[A-Za-z]{3}-\d\d\b", cell):
        dates = ["%d-%b-%y"]
    else:
        dates = list(_NAMED_MONTH) if re.search(r"[A-Za-z]{3}.*\d{4}", cell) else []
    joined = re.search(r"\d(T(?=\d)|, (?=\d\d?:)|:(?=\d\d:\d\d:\d\d))", cell)
    joint = joined[1] if joined else " "
    offset = "%#z" if re.search(_OFFSET, cell) else ""
    for date in dates:
        yield from (f"{date}{joint}{clock}{offset}" for clock in _CLOCKS)
        if dates_too:
            yield date
