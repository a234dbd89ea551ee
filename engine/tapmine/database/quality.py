"""The `quality` stage: suspect devices, placeholder ids, outages, and missing or odd days."""

from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
import polars as pl

from tapmine.database.stage import Context, Stage
from tapmine.features.day import Day
from tapmine.records.build import IMPOSSIBLE
from tapmine.records.clock import date_of
from tapmine.store.parts import Draft
from tapmine_kernels.jit import Bools
from tapmine_kernels.pairing import EXIT, FATES, PAIRED_EXIT
from tapmine_kernels.records import NO_EXIT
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


def _exits(day: Day) -> Iterator[tuple[Bools, Bools, dict[str, str]]]:
    """Yield which records are exits, which of those are faulty, and their places' columns."""
    ledger = day.part.info["ledger"]
    if ledger.get(IMPOSSIBLE, 0) >= FEWEST_BAD_EXITS:
        duration_ms = day.part.mapped("duration_ms")
        yield (
            duration_ms != NO_EXIT,
            duration_ms < NO_EXIT,
            {"stop": "to_stop", "vehicle": "vehicle"},
        )
    if ledger.get(FATES[EXIT], 0) >= FEWEST_BAD_EXITS:
        fates, is_own = day.part.mapped("spare_fate"), ~day.part.mapped("spare_is_halo")
        is_faulty = is_own & (fates == EXIT)
        columns = {"stop": "spare_stop", "vehicle": "spare_vehicle"}
        columns = {"device": "spare_device"} if day.label_count("device") > 1 else columns
        yield is_faulty | (is_own & (fates == PAIRED_EXIT)), is_faulty, columns


def _devices(day: Day) -> Iterator[Finding]:
    for is_exit, is_faulty, columns in _exits(day):
        rows, all_exits = np.flatnonzero(is_faulty), np.count_nonzero(is_exit)
        for kind, column in columns.items():
            if not day.part.has_column(column):
                continue
            codes = day.part.mapped(column)
            faulty = np.bincount(codes[rows], minlength=day.label_count(kind))
            if faulty[1:].max(initial=0) < FEWEST_BAD_EXITS:
                continue
            exits = np.zeros(len(faulty), np.int64)
            for first in range(0, len(codes), BATCH_ROWS):
                batch = slice(first, first + BATCH_ROWS)
                exits += np.bincount(codes[batch][is_exit[batch]], minlength=len(exits))
            usual_share = (len(rows) - faulty) / np.maximum(all_exits - exits, 1)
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
