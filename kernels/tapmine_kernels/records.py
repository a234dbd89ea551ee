"""Fare records on their way from a file's order to a day's cards, a column at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint32s, Uint64s, inlined, kernel
from tapmine_kernels.units import DAY_MS

BUCKET_BITS = 7
BUCKETS = 1 << BUCKET_BITS
BUCKET_SHIFT = np.uint64(64 - BUCKET_BITS)
NO_EXIT = -1  # A duration below this marks an impossible exit.


@inlined
def _day_and_hour(since_ms: int) -> tuple[np.uint32, np.int32]:
    """A day is a whole number of 1,024 ms, so 32 bits do for 139 years, and the loop vectorises."""
    day = np.uint32(np.uint32(since_ms >> 10) // np.uint32(DAY_MS >> 10))
    return day, np.int32(since_ms - np.int64(day) * DAY_MS)


@kernel
def place_by_day(
    keys: Uint64s, local_ms: Int64s, is_kept: Bools, start_ms: int, reach_ms: Int64s
) -> tuple[Uint32s, Uint32s, Int32s]:
    """Place the kept rows by day since `start_ms`, then by bucket of keys, and the others last.

    A row within `reach_ms` of a day's start, or of the last one's end, is lent to the day beyond as
    its halo. Returns a place for each row and then for each loan, the rows that are lent, and where
    each day's buckets start.
    """
    count, unkept = len(keys), np.uint32((len(reach_ms) - 1) * BUCKETS)
    groups, is_near = np.empty(count, np.uint32), np.empty(count, np.bool_)
    widest_ms, near_count = 0, 0
    for edge in range(len(reach_ms)):
        widest_ms = max(widest_ms, reach_ms[edge])
    for row in range(count):
        day, hour_ms = _day_and_hour(local_ms[row] - start_ms)
        group = np.uint32(day * BUCKETS + np.uint32(keys[row] >> BUCKET_SHIFT))
        groups[row] = group if is_kept[row] else unkept
        is_near[row] = is_kept[row] & ((hour_ms < widest_ms) | (hour_ms >= DAY_MS - widest_ms))
        near_count += is_near[row]

    places, starts = np.empty(count + 2 * near_count, np.uint32), np.zeros(unkept + 2, np.int32)
    lent, lent_groups = np.empty(2 * near_count, np.uint32), np.empty(2 * near_count, np.uint32)
    sizes, loans = starts[1:], 0
    for row in range(count):
        places[row] = sizes[groups[row]]
        sizes[groups[row]] += 1
    for row in range(count if near_count else 0):
        if is_near[row]:
            day, hour_ms = _day_and_hour(local_ms[row] - start_ms)
            for side in range(2):
                if (DAY_MS - 1 - hour_ms if side else hour_ms) < reach_ms[day + side]:
                    group = np.uint32(groups[row] + (2 * side - 1) * BUCKETS)
                    lent[loans], lent_groups[loans] = row, group
                    places[count + loans] = sizes[group]
                    sizes[group] += 1
                    loans += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    for row in range(count):
        places[row] += starts[groups[row]]
    for loan in range(loans):
        places[count + loan] += starts[lent_groups[loan]]
    return places[: count + loans], lent[:loans], starts[:-1]


@kernel
def put_rows(values: NDArray[Any], places: Uint32s, out: NDArray[Any]) -> None:
    """Reading in order and writing to a few places is twice as quick as the reverse."""
    for i in range(len(values)):
        out[places[i]] = values[i]


@kernel
def take_rows(values: NDArray[Any], rows: Uint32s, out: NDArray[Any]) -> None:
    """As NumPy's `take`, which first widens the rows and then checks each."""
    for i in range(len(rows)):
        out[i] = values[rows[i]]


@kernel
def mark_codes(codes: NDArray[Any], table: Uint32s, used: Bools) -> None:
    """Set `used[table[code]]` for each of `codes`."""
    for i in range(len(codes)):
        if not used[table[codes[i]]]:  # Looking is twice as quick as writing.
            used[table[codes[i]]] = True


@kernel
def recode(codes: NDArray[Any], table: Uint32s, renumbered: Uint32s, out: NDArray[Any]) -> None:
    for i in range(len(codes)):
        out[i] = renumbered[table[codes[i]]]


@kernel
def split_cards(keys: Uint64s, rows: Uint32s) -> tuple[Uint64s, Int64s]:
    """Return the distinct `keys[rows]`, which are sorted; and where each starts, then the end."""
    cards, offsets = np.empty(len(rows) + 1, np.uint64), np.empty(len(rows) + 1, np.int64)
    count, last = np.uint64(0), ~keys[rows[0]] if len(rows) else np.uint64(0)
    for i in range(len(rows)):
        key = keys[rows[i]]
        cards[count], offsets[count] = key, i
        count += np.uint64(key != last)
        last = key
    offsets[count] = len(rows)
    return cards[:count], offsets[: np.int64(count) + 1]
