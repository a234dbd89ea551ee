"""Instants, the local clock and service days. A day is counted from 1 January 1970."""

import datetime as dt
from dataclasses import dataclass
from functools import cache
from zoneinfo import ZoneInfo

import polars as pl

from tapmine.tables.buffers import raw_numbers
from tapmine.tables.times import NAIVE, UTC
from tapmine_kernels.jit import Bools, Int64s
from tapmine_kernels.units import DAY_MS, MINUTE_MS

EPOCH = dt.date(1970, 1, 1)
# Devices with a flat battery report 1970, and databases fill gaps with 1900 or 9999.
PLAUSIBLE_MS = (3653 * DAY_MS, 47482 * DAY_MS)  # From 1980 to 2100.


def date_of(day: int) -> dt.date:
    return EPOCH + dt.timedelta(days=day)


def clock_ms(time: dt.time) -> int:
    return (time.hour * 60 + time.minute) * MINUTE_MS


def utc_offset_ms(epoch_ms: int, zone: str | None) -> int:
    moment = dt.datetime.fromtimestamp(epoch_ms // 1000, ZoneInfo(zone) if zone else dt.UTC)
    return round((moment.utcoffset() or dt.timedelta()).total_seconds() * 1000)


@cache
def clock_change_ms(day: int, zone: str | None) -> int:
    """Return how far the zone's clocks move within two days of this one, which is mostly 0."""
    offsets = [utc_offset_ms((day + shift) * DAY_MS, zone) for shift in (-2, 3)]
    return abs(offsets[1] - offsets[0])


def local_times(epoch_ms: pl.Expr, zone: str | None) -> pl.Expr:
    """Return instants as tables show them: in the job's zone, or naive where it has none."""
    return epoch_ms.cast(pl.Datetime("ms", zone))


@dataclass(frozen=True)
class Instants:
    """Cells that hold no instant have an arbitrary one, and are marked. None marks none."""

    local_ms: Int64s
    offset_ms: Int64s | int  # From UTC; of the earlier reading, where a clock change repeats it.
    span_ms: tuple[int, int]  # No local time is outside it.
    shift_ms: Int64s | None = None  # From the earlier reading to the later.
    is_missing: Bools | None = None
    is_skipped: Bools | None = None  # A clock change jumped over it.


def to_instants(times: pl.Series, zone: str | None) -> Instants:
    """Place what `parse_times` gave on both clocks."""
    is_local, ms = times.dtype == NAIVE, times.to_physical()
    first, last = _span(ms)
    if first < PLAUSIBLE_MS[0] or last >= PLAUSIBLE_MS[1]:
        ms = ms.set(~ms.is_between(*PLAUSIBLE_MS, closed="left").fill_null(False), None)
        first, last = _span(ms)
    given, is_given = raw_numbers(ms)
    is_missing = None if is_given is None else ~is_given
    span_ms = (first, last) if is_local else (first - DAY_MS, last + DAY_MS)

    probes = range(first - DAY_MS, last + 2 * DAY_MS, DAY_MS)
    offsets = {utc_offset_ms(probe, zone) for probe in probes[:400]} if zone else {0}
    if len(offsets) == 1 and (len(probes) <= 400 or not zone):
        offset = offsets.pop()
        return Instants(given if is_local else given + offset, offset, span_ms, None, is_missing)
    ms = ms.fill_null(first)
    if not is_local:
        local = ms.cast(UTC).dt.convert_time_zone(str(zone)).dt.replace_time_zone(None)
        local = local.to_physical()
        return Instants(local.to_numpy(), (local - ms).to_numpy(), span_ms, None, is_missing)
    early, late = (
        ms.cast(NAIVE).dt.replace_time_zone(zone, ambiguous=way, non_existent="null").to_physical()
        for way in ("earliest", "latest")
    )
    is_skipped = early.is_null().to_numpy()
    return Instants(
        given,
        (ms - early).fill_null(0).to_numpy(),
        span_ms,
        (late - early).fill_null(0).to_numpy(),
        is_missing,
        is_skipped if is_missing is None else is_skipped & ~is_missing,
    )


def _span(ms: pl.Series) -> tuple[int, int]:
    first, last = ms.min(), ms.max()
    is_span = isinstance(first, int) and isinstance(last, int)
    return (first, last) if is_span else (PLAUSIBLE_MS[0],) * 2  # type: ignore[return-value]
