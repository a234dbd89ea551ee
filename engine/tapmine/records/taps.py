"""Pair a day's taps into rides."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapmine.job.records import Records
from tapmine.records.columns import (
    RIDE_CONTENT,
    TAP_CONTENT,
    Columns,
    InOrder,
    put,
    rows_where,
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


class Paired(NamedTuple):
    order: Uint32s  # The taps' rows, by card and time.
    fates: Uint8s  # In that order,
    is_halo: Bools  # as this is.
    starts: Uint32s  # Where in that order each ride starts,
    ends: Uint32s  # and where it ends. One with no exit ends at its start.
    time_ms: Int32s  # By row, with doubtful times settled.

    def unridden(self) -> Uint32s:
        """Return where the taps are that neither start nor end a ride."""
        is_left, no = np.ones(len(self.order), np.bool_), np.zeros(len(self.starts), np.bool_)
        put(no, self.starts, is_left)
        put(no, self.ends, is_left)
        return rows_where(is_left)


def pair(ordered: InOrder, taps: Columns, settings: Records) -> Paired:
    if "clock_shift_min" not in taps:
        return _pair(ordered, taps, settings)
    settled = taps | {"time_ms": _settle_clock(ordered, taps, settings)}
    keys, rows = ordered.keys, ordered.rows
    return _pair_resorted(keys, rows, settled, rows[ordered.is_repeat], settings)


def rides_of(keys: Uint64s, paired: Paired, taps: Columns) -> tuple[Columns, Columns, Columns]:
    """Return the rides as they are stored, the taps that start them, and those that end them."""
    firsts, lasts = take(paired.order, paired.starts), take(paired.order, paired.ends)
    # A card's rides of one instant go by content, as they would from a file of rides.
    at = np.flatnonzero(same_as_previous(take(paired.time_ms, firsts)))
    at = at[keys[paired.starts[at]] == keys[paired.starts[at - 1]]]
    if len(at := np.union1d(at - 1, at)):
        order = np.arange(len(at), dtype=np.uint32)
        tied = _rides(firsts[at], lasts[at], paired.time_ms, taps)[0]
        sort_within_cards(keys[paired.starts[at]], order, tied, RIDE_CONTENT)
        firsts[at], lasts[at] = firsts[at[order]], lasts[at[order]]
    return _rides(firsts, lasts, paired.time_ms, taps)


def _rides(
    firsts: Uint32s, lasts: Uint32s, time_ms: Int32s, taps: Columns
) -> tuple[Columns, Columns, Columns]:
    has_exit, entries = firsts != lasts, take_all(taps, firsts)
    exits = take_all(taps, lasts) if has_exit.any() else entries
    start_ms, end_ms = entries["time_ms"], exits["time_ms"]
    if time_ms is not taps["time_ms"]:
        start_ms, end_ms = take(time_ms, firsts), take(time_ms, lasts)
    rides = {"time_ms": start_ms, "duration_ms": end_ms - start_ms - ~has_exit}
    rides |= {name: entries[name] for name in ("stop", "route", "vehicle", "mode") if name in taps}
    if "stop" in taps:
        rides["to_stop"] = exits["stop"] * has_exit
    for name in rides.keys() & {"route", "vehicle"}:
        rides[name] = rides[name] + exits[name] * (rides[name] == 0)
    return rides, entries, exits


def _pair(ordered: InOrder, taps: Columns, settings: Records) -> Paired:
    order, keys, time_ms, is_tied, is_repeat = ordered

    def column(name: str, dtype: type) -> NDArray[Any]:
        return take(taps[name], order) if name in taps else np.zeros(len(keys), dtype)

    actions = column("action", np.uint8)
    fates = actions | is_repeat * np.uint8(REPEAT)
    if actions.max(initial=0) == VOID:
        apply_voids(keys, time_ms, settings.void_window_minutes * MINUTE_MS, fates)
    if "sequence" in taps:
        is_tied = is_tied & same_as_previous(column("sequence", np.int32))
    modes, is_halo = column("mode", np.uint16), column("is_halo", np.bool_)
    longest_ms = settings.longest_ride_minutes * MINUTE_MS
    starts, ends = pair_taps(keys, time_ms, is_tied, actions, modes, is_halo, longest_ms, fates)
    return Paired(order, fates, is_halo, starts, ends, taps["time_ms"])


def _pair_resorted(
    keys: Uint64s, rows: Uint32s, taps: Columns, repeats: Uint32s, settings: Records
) -> Paired:
    """The `repeats` are those of the times as written, whichever way those are read."""
    ordered = sort_within_cards(keys, rows.copy(), taps, TAP_CONTENT)
    return _pair(ordered._replace(is_repeat=np.isin(ordered.rows, repeats)), taps, settings)


def _settle_clock(ordered: InOrder, taps: Columns, settings: Records) -> Int32s:
    """Read the times that a clock change repeats so as to give the most, then shortest, rides."""
    order, keys, settled_ms = ordered.rows, ordered.keys, taps["time_ms"].copy()
    for key in np.unique(keys[take(taps["clock_shift_min"], order) > 0]):
        first, end = np.searchsorted(keys, key), np.searchsorted(keys, key, "right")
        at = first + np.flatnonzero(~ordered.is_repeat[first:end])
        rows, in_turn = order[at], np.arange(len(at), dtype=np.uint32)
        card = {name: values[rows] for name, values in taps.items() if name != "is_halo"}
        doubtful = np.flatnonzero(card["clock_shift_min"])[:MAX_AMBIGUOUS_TAPS]
        shifts_ms = card["clock_shift_min"][doubtful].astype(np.int32) * MINUTE_MS
        choices = list(product((0, 1), repeat=len(doubtful)))
        readings, costs = card["time_ms"][doubtful] + shifts_ms * choices, []
        for reading in readings:
            card["time_ms"][doubtful] = reading
            found = _pair_resorted(keys[at], in_turn, card, in_turn[:0], settings)
            time_ms = found.time_ms[found.order]
            ride_ms = time_ms[found.ends] - time_ms[found.starts]
            costs.append((-np.count_nonzero(found.ends != found.starts), ride_ms.sum()))
        settled_ms[rows[doubtful]] = readings[costs.index(min(costs))]
    return settled_ms
