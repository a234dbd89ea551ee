"""Fare records on their way from a file's order to a day's cards, a column at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint32s, Uint64s, kernel
from tapmine_kernels.units import DAY_MS

BUCKET_BITS = 7
BUCKETS = 1 << BUCKET_BITS
BUCKET_SHIFT = np.uint64(64 - BUCKET_BITS)
NO_EXIT = -1  # A duration below this marks an impossible exit.


@kernel
def group_by_day(
    keys: Uint64s, local_ms: Int64s, is_kept: Bools, start_ms: int, day_count: int, reach_ms: int
) -> tuple[Uint32s, Bools, Int32s, Int64s]:
    """Order the kept rows by day since `start_ms`, then by bucket of keys, then as they came.

    A row within `reach_ms` of another day is lent to that too, as its halo. Returns the rows, which
    of them are lent, where each day's buckets start, and how many rows each day borrows.
    """
    one, buckets, day_ms = np.uint32(1), np.uint32(BUCKETS), np.uint64(DAY_MS)
    unkept = np.uint32(day_count * BUCKETS)
    groups, lends = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint8)
    for row in range(len(keys)):
        since_ms = np.uint64(local_ms[row] - start_ms)
        day = since_ms // day_ms
        hour_ms = np.int64(since_ms - day * day_ms)
        group = np.uint32(day * buckets + (keys[row] >> BUCKET_SHIFT))
        groups[row] = group if is_kept[row] else unkept
        lends[row] = is_kept[row] * ((hour_ms < reach_ms) + 2 * (hour_ms >= DAY_MS - reach_ms))

    starts, borrowed = np.zeros(day_count * BUCKETS + 3, np.int32), np.zeros(day_count, np.int64)
    sizes, cursors = starts[2:], starts[1:]
    for row in range(len(keys)):
        sizes[groups[row]] += 1
        if lends[row] & 1:
            sizes[np.uint32(groups[row] - buckets)] += 1
        if lends[row] & 2:
            sizes[np.uint32(groups[row] + buckets)] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]

    rows, is_halo = np.empty(starts[-1], np.uint32), np.zeros(starts[-1], np.bool_)
    for row in range(len(keys)):
        group = groups[row]
        rows[np.uint32(cursors[group])] = row
        cursors[group] += one
        for side in range(2 if lends[row] else 0):
            if lends[row] >> side & 1:
                other = np.uint32(group + buckets if side else group - buckets)
                at = np.uint32(cursors[other])
                rows[at], is_halo[at] = row, True
                cursors[other] += one
                borrowed[other // buckets] += 1
    return rows[: starts[unkept]], is_halo[: starts[unkept]], starts[: unkept + 1], borrowed


@kernel
def take_rows(values: NDArray[Any], rows: Uint32s, out: NDArray[Any]) -> None:
    """As NumPy's `take`, which first widens the rows and then checks each."""
    for i in range(len(rows)):
        out[i] = values[rows[i]]


@kernel
def mark_codes(codes: NDArray[Any], table: Uint32s, used: Bools) -> None:
    """Set `used[table[code]]` for each of `codes`."""
    for i in range(len(codes)):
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
