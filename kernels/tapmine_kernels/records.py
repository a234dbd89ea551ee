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
def place_by_day(
    keys: Uint64s, local_ms: Int64s, is_kept: Bools, start_ms: int, reach_ms: Int64s
) -> tuple[Uint32s, Uint32s, Int32s]:
    """Place the kept rows by day since `start_ms`, then by bucket of keys, and the others last.

    `reach_ms` is all 0, or positive for each day's start and the last one's end. A row that near
    is lent to the day beyond, as its halo. Returns a place for each row and then for each loan, the
    rows that are lent, and where each day's buckets start.
    """
    one, buckets, day_ms = np.uint32(1), np.uint32(BUCKETS), np.uint64(DAY_MS)
    count, unkept = len(keys), np.uint32((len(reach_ms) - 1) * BUCKETS)
    groups, lends, loans = np.empty(count, np.uint32), np.zeros(count, np.uint8), 0
    for row in range(count):
        day = np.uint64(local_ms[row] - start_ms) // day_ms
        group = np.uint32(day * buckets + (keys[row] >> BUCKET_SHIFT))
        groups[row] = group if is_kept[row] else unkept
    for row in range(count if reach_ms[0] else 0):
        if is_kept[row]:
            day = groups[row] >> np.uint32(BUCKET_BITS)
            hour_ms = local_ms[row] - start_ms - np.int64(day) * DAY_MS
            back, on = hour_ms < reach_ms[day], hour_ms >= DAY_MS - reach_ms[day + one]
            lends[row] = back + 2 * on
            loans += back + on

    places, lent = np.empty(count + loans, np.uint32), np.empty(loans, np.uint32)
    starts = np.zeros(unkept + 2, np.int32)
    sizes, loan = starts[1:], 0
    lent_groups = np.empty(loans, np.uint32)
    for row in range(count):
        group = groups[row]
        places[row] = sizes[group]
        sizes[group] += 1
        for side in range(2 if lends[row] else 0):
            if lends[row] >> side & 1:
                other = np.uint32(group + buckets if side else group - buckets)
                lent[loan], lent_groups[loan], places[count + loan] = row, other, sizes[other]
                sizes[other] += 1
                loan += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    for row in range(count):
        places[row] += starts[groups[row]]
    for loan in range(loans):
        places[count + loan] += starts[lent_groups[loan]]
    return places, lent, starts[:-1]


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
