"""The `quality` stage: suspect devices, placeholder ids, outages, and missing or odd days."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from statistics import median

import numpy as np
import polars as pl

from tapmine.database.stage import Context, Stage
from tapmine.features.day import Day
from tapmine.records.build import IMPOSSIBLE
from tapmine.records.clock import date_of
from tapmine.records.day import SPARE
from tapmine.records.folding import EXITS
from tapmine.records.restore import StoredSlice
from tapmine.store.parts import Draft
from tapmine_kernels.jit import Uint32s
from tapmine_kernels.pairing import EXIT, FATES, PAIRED_EXIT
from tapmine_kernels.records import BUCKETS, NO_EXIT
from tapmine_kernels.units import MINUTE_MS

# Kind, subject, card key, day, rows, detail.
Finding = tuple[str, str | None, int | None, int, int | None, str]
SCHEMA = pl.Schema(
    {
        "kind": pl.String,
        "subject": pl.String,
        "card_key": pl.UInt64,
        "day": pl.Int32,
        "rows": pl.Int64,
        "detail": pl.String,
    }
)
BATCH_ROWS = 1 << 20
FEWEST_BAD_EXITS = 10
BUSY_HOUR_TAPS = 25
# On a small network, this many rides that are also a tenth of the day's make a placeholder.
FEWEST_PLACEHOLDER_RIDES = 50


def _ridden_exits(day: Day, column: str) -> Iterator[Uint32s]:
    for rides in day.batches(BATCH_ROWS):
        yield rides.stored(column, np.uint32)[rides.stored_duration_ms != NO_EXIT]


def _tapped_exits(day: Day, column: str) -> Iterator[Uint32s]:
    step = max(1, BUCKETS * BATCH_ROWS // day.ride_count)
    for prefix, first in product((EXITS, SPARE), range(0, BUCKETS, step)):
        taps = StoredSlice(day, prefix, day.part.info["sources"])
        buckets = first, min(first + step, BUCKETS)
        is_exit = ~taps.read("is_halo", *buckets)
        if prefix == SPARE:
            is_exit &= np.isin(taps.read("fate", *buckets), (EXIT, PAIRED_EXIT))
        yield taps.read(column, *buckets)[is_exit]


def _exits(day: Day) -> Iterator[tuple[str, Uint32s, Iterator[Uint32s]]]:
    """Yield a kind of label, and its codes: of the faulty exits, and in batches of all exits."""
    ledger, part = day.part.info["ledger"], day.part
    if ledger.get(IMPOSSIBLE, 0) >= FEWEST_BAD_EXITS:
        rows = np.flatnonzero(part.mapped("duration_ms") < NO_EXIT)
        for kind, column in (("stop", "to_stop"), ("vehicle", "vehicle")):
            if part.has_column(column):
                yield kind, part.mapped(column)[rows], _ridden_exits(day, column)
    if ledger.get(FATES[EXIT], 0) >= FEWEST_BAD_EXITS:
        is_faulty = (part.mapped(f"{SPARE}fate") == EXIT) & ~part.mapped(f"{SPARE}is_halo")
        for kind in ("device",) if day.label_count("device") > 1 else ("stop", "vehicle"):
            if part.has_column(SPARE + kind):
                yield kind, part.mapped(SPARE + kind)[is_faulty], _tapped_exits(day, kind)


def _devices(day: Day) -> Iterator[Finding]:
    for kind, faulty_codes, batches in _exits(day):
        faulty = np.bincount(faulty_codes, minlength=day.label_count(kind))
        if faulty[1:].max(initial=0) < FEWEST_BAD_EXITS:
            continue
        exits = np.zeros(len(faulty), np.int64)
        for codes in batches:
            exits += np.bincount(codes, minlength=len(exits))
        usual_share = (len(faulty_codes) - faulty) / np.maximum(exits.sum() - exits, 1)
        is_suspect = (faulty >= FEWEST_BAD_EXITS) & (faulty >= exits * (0.1 + 3 * usual_share))
        for code in np.flatnonzero(is_suspect[1:]) + 1:
            name = day.labels(kind)[int(code)]
            detail = (
                f"{faulty[code]:,} of {exits[code]:,} exits at {kind} {name} fit no entry. "
                "Its clock may be wrong."
            )
            yield "suspect device", name, None, day.number, int(faulty[code]), detail


def _outages(day: Day) -> Iterator[Finding]:
    """Find hours with next to no taps between two busy ones."""
    hourly = day.hourly()
    hours = np.arange(hourly.shape[1])
    for side, taps in enumerate(("boardings", "exits")):
        by_stop = hourly[:, :, side]
        stops = np.flatnonzero((by_stop[1:] >= BUSY_HOUR_TAPS).sum(axis=1, dtype=np.uint8) >= 2) + 1
        counts = by_stop[stops].astype(np.int64)
        # An outage may last for hours, so look past those with no taps at all.
        last = np.maximum.accumulate(hours * (counts > 0), axis=1)
        coming = np.minimum.accumulate(np.where(counts, hours, hours[-1])[:, ::-1], axis=1)[:, ::-1]
        expected = np.minimum(
            np.take_along_axis(counts, last[:, :-2], 1),
            np.take_along_axis(counts, coming[:, 2:], 1),
        )
        is_out = (expected >= BUSY_HOUR_TAPS) & (counts[:, 1:-1] * 20 < expected)
        # Where the whole city is quiet, the service has paused.
        city = by_stop.sum(axis=0, dtype=np.int64)
        is_out &= city[1:-1] * 5 > np.minimum(city[:-2], city[2:]) - 5 * expected
        names = day.labels("stop") if is_out.any() else pl.Series()
        for row, hour in np.argwhere(is_out).tolist():
            minute = ((day.start_ms + day.utc_offset_ms) // MINUTE_MS + 60 * (hour + 1)) % 1440
            name, usual = names[int(stops[row])], int(expected[row, hour])
            detail = (
                f"Stop {name} has next to no {taps} in the hour from {minute // 60:02}:"
                f"{minute % 60:02}, and {usual:,} or more in the hours around it."
            )
            yield "outage", name, None, day.number, usual, detail


def _placeholders(day: Day, placeholder_rides: int) -> Iterator[Finding]:
    limit = min(placeholder_rides, max(FEWEST_PLACEHOLDER_RIDES, day.ride_count // 10))
    if day.part.info["most_rides"] > limit:
        rides, keys = day.feature("rides", dtype=None), day.part.mapped("key")
        for card in np.flatnonzero(rides > limit):
            detail = (
                f"{rides[card]:,} rides in a day are too many for one rider. It is never a lead."
            )
            yield "placeholder id", None, int(keys[card]), day.number, int(rides[card]), detail


def inspect_day(placeholder_rides: int, day: Day, out: Draft) -> None:
    out.info["findings"] = [
        *_devices(day),
        *_outages(day),
        *_placeholders(day, placeholder_rides),
    ]


def _calendar(days: list[Day], last_day: int) -> Iterator[Finding]:
    rides = {day.number: day.ride_count for day in days}
    usual = median(rides.values())
    real = [day for day, count in rides.items() if day <= last_day and count >= usual / 100]
    for day in range(min(real, default=last_day), last_day + 1):
        if day not in rides:
            yield "missing day", None, None, day, 0, "No rides. A file may be missing."
    for day, count in rides.items():
        if day > last_day:
            detail = "Far ahead of the other records: a wrong clock. The day is not scored."
            yield "stray day", None, None, day, count, detail
        elif count < usual / 4 and min(rides) < day < last_day:
            detail = f"{count:,} rides, where {usual:,.0f} are usual. A file may be missing."
            yield "thin day", None, None, day, count, detail


def build(context: Context) -> None:
    days, limit = context.results.days, context.job.features.placeholder_rides
    unit = partial(inspect_day, limit)
    rows = [
        row for part in context.daily("quality", unit, days, limit) for row in part.info["findings"]
    ]
    rows += _calendar(days, context.results.catalog["last_day"]) if days else ()
    quality = pl.DataFrame(list(map(tuple, rows)), SCHEMA, orient="row")
    context.out.append("placeholders", quality["card_key"].drop_nulls().unique().sort().to_numpy())
    for (kind,), found in quality.group_by("kind", maintain_order=True):
        subjects = found.select(pl.coalesce("subject", pl.col("card_key").cast(pl.String)))
        names = found["subject"].drop_nulls().unique(maintain_order=True).to_list()
        if kind.endswith(" day"):
            names = [str(date_of(day)) for day in found["day"]]
        count = len(names) or subjects.n_unique()
        listed = f" ({', '.join(names[:3])}{', ...' * (count > 3)})" * bool(names)
        gap = "A gap: " * (kind == "missing day")
        context.warnings.append(f"{gap}{count:,} {kind}{'s' * (count > 1)}{listed}. See `quality`.")
    if context.job.scope == "places":
        quality = quality.drop("card_key")
    context.publish(
        "quality",
        quality.with_columns(pl.col("day").cast(pl.Date)).sort("day", "kind", maintain_order=True),
    )


STAGE = Stage(build, reads=("features.placeholder_rides", "scope"))
