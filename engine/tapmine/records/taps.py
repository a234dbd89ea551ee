"""Pair a day's taps into rides."""

from itertools import product

import numpy as np

from tapmine.job.records import Records
from tapmine.records.columns import (
    TAP_CONTENT,
    Columns,
    same_as_previous,
    sort_within_cards,
    take,
    take_all,
)
from tapmine_kernels.jit import Bools, Int32s, Uint8s, Uint32s, Uint64s
from tapmine_kernels.pairing import REPEAT, VOID, apply_voids, pair_taps
from tapmine_kernels.units import MINUTE_MS

# Each doubles the readings to try. A card's further taps in the repeated hour read as earlier.
MAX_AMBIGUOUS_TAPS = 6


def pair(
    keys: Uint64s, taps: Columns, is_repeat: Bools, settings: Records
) -> tuple[Uint32s, Columns, Uint8s]:
    """Return the tap that starts each ride, the rides, and each tap's fate. Taps are sorted."""
    if "clock_shift_min" not in taps:
        return _pair(keys, taps, is_repeat, settings)
    settled = taps | {"time_ms": _settle_clock(keys, taps, is_repeat, settings)}
    return _pair_unsorted(keys, settled, is_repeat, settings)


def _pair(
    keys: Uint64s, taps: Columns, is_repeat: Bools, settings: Records
) -> tuple[Uint32s, Columns, Uint8s]:
    time_ms, actions = taps["time_ms"], taps.get("action", np.zeros(len(keys), np.uint8))
    fates = actions | is_repeat * np.uint8(REPEAT)
    if actions.max(initial=0) == VOID:
        apply_voids(keys, time_ms, settings.void_window_minutes * MINUTE_MS, fates)
    is_tied = same_as_previous(keys) & same_as_previous(time_ms)
    if "sequence" in taps:
        is_tied &= same_as_previous(taps["sequence"])
    modes = taps["mode"] if "mode" in taps else np.zeros(len(keys), np.uint16)
    is_halo = taps.get("is_halo", np.zeros(len(keys), np.bool_))
    longest_ms = settings.longest_ride_minutes * MINUTE_MS
    starts, ends = pair_taps(keys, time_ms, is_tied, actions, modes, is_halo, longest_ms, fates)

    carried = ("time_ms", "stop", "route", "vehicle", "mode")
    rides = {name: take(taps[name], starts) for name in carried if name in taps}
    has_exit = ends != starts
    rides["duration_ms"] = take(time_ms, ends) - rides["time_ms"] - ~has_exit
    if "stop" in taps:
        rides["to_stop"] = take(taps["stop"], ends) * has_exit
    for name in rides.keys() & {"route", "vehicle"}:
        rides[name] += take(taps[name], ends) * (rides[name] == 0)
    return starts, rides, fates


def _pair_unsorted(
    keys: Uint64s, taps: Columns, is_repeat: Bools, settings: Records
) -> tuple[Uint32s, Columns, Uint8s]:
    order, fates = np.arange(len(keys), dtype=np.uint32), np.empty(len(keys), np.uint8)
    sort_within_cards(keys, order, taps, TAP_CONTENT)
    starts, rides, fates[order] = _pair(keys, take_all(taps, order), is_repeat[order], settings)
    return order[starts], rides, fates


def _settle_clock(keys: Uint64s, taps: Columns, is_repeat: Bools, settings: Records) -> Int32s:
    """Read the times that a clock change repeats so as to give the most, then shortest, rides."""
    settled_ms = taps["time_ms"].copy()
    for key in np.unique(keys[taps["clock_shift_min"] > 0]):
        first, end = np.searchsorted(keys, key), np.searchsorted(keys, key, "right")
        rows = (first + np.flatnonzero(~is_repeat[first:end])).astype(np.uint32)
        card = {name: values[rows] for name, values in taps.items() if name != "is_halo"}
        doubtful = np.flatnonzero(card["clock_shift_min"])[:MAX_AMBIGUOUS_TAPS]
        shifts_ms = card["clock_shift_min"][doubtful].astype(np.int32) * MINUTE_MS
        choices = list(product((0, 1), repeat=len(doubtful)))
        readings, costs = card["time_ms"][doubtful] + shifts_ms * choices, []
        for reading in readings:
            card["time_ms"][doubtful] = reading
            ride_ms = _pair_unsorted(keys[rows], card, is_repeat[rows], settings)[1]["duration_ms"]
            costs.append((-np.count_nonzero(ride_ms >= 0), ride_ms[ride_ms >= 0].sum()))
        settled_ms[rows[doubtful]] = readings[costs.index(min(costs))]
    return settled_ms
