"""Sorting of evenly spread keys in linear time, and of the few rows that share a key."""

import numpy as np

from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint32s, Uint64s, inlined, kernel


def order_by_key(keys: Uint64s) -> Uint32s:
    return sort_keys(keys, np.array([[0, len(keys)]]))[0]


@kernel
def sort_keys(keys: Uint64s, starts: Int64s) -> tuple[Uint32s, Uint64s]:
    """Return the stable order of `keys`, and them in it. A key may repeat, but not cluster.

    Rows `starts[s, b]:starts[s, b + 1]` are slice `s` of bucket `b`, and the buckets are rising
    ranges of keys. Each is counted into more slots than it has rows, so few keys share a slot and
    the insertion sort that follows has next to nothing to move.
    """
    order, ordered = np.empty(len(keys), np.uint32), np.empty(len(keys), np.uint64)
    slots, done, one = np.empty(0, np.uint32), np.uint32(0), np.uint64(1)
    for bucket in range(starts.shape[1] - 1):
        lowest, highest, size = ~np.uint64(0), np.uint64(0), 0
        for edges in starts:
            some = keys[edges[bucket] : edges[bucket + 1]]
            size += len(some)
            for row in range(len(some)):
                lowest, highest = min(lowest, some[row]), max(highest, some[row])
        if size == 0:
            continue
        shift = np.uint64(0)
        while (highest - lowest) >> shift > np.uint64(2 * size):
            shift += one
        slot_count = np.int64((highest - lowest) >> shift) + 1
        if slot_count > len(slots):
            slots = np.empty(2 * slot_count, np.uint32)
        for slot in range(slot_count):
            slots[slot] = 0
        for edges in starts:
            for row in range(np.uint64(edges[bucket]), np.uint64(edges[bucket + 1])):
                slots[(keys[row] - lowest) >> shift] += 1
        first = done
        for slot in range(slot_count):
            slots[slot], done = done, np.uint32(done + slots[slot])
        for edges in starts:
            for row in range(np.uint64(edges[bucket]), np.uint64(edges[bucket + 1])):
                key = keys[row]
                at = slots[(key - lowest) >> shift]
                slots[(key - lowest) >> shift] = at + 1
                order[at], ordered[at] = row, key
        _finish(order[first:done], ordered[first:done])
    return order, ordered


@inlined
def _finish(order: Uint32s, keys: Uint64s) -> None:
    largest, one = keys[0], np.uint64(1)
    for i in range(len(keys)):
        key = keys[i]
        if key >= largest:
            largest = key
            continue
        moved, gap = order[i], np.uint64(i)
        while gap and keys[gap - one] > key:
            order[gap], keys[gap] = order[gap - one], keys[gap - one]
            gap -= one
        order[gap], keys[gap] = moved, key


@inlined
def _shell_sort(values: Int32s, order: Uint32s, first: int, end: int) -> None:
    step = 1
    while 9 * step < end - first:
        step = step * 9 // 4 + 1
    while step:
        for i in range(first + step, end):
            value, row, gap = values[i], order[i], i
            while gap - step >= first and (values[gap - step], order[gap - step]) > (value, row):
                values[gap], order[gap] = values[gap - step], order[gap - step]
                gap -= step
            values[gap], order[gap] = value, row
        step = max(step * 4 // 9, int(step > 1))


@kernel
def sort_ties(values: Int32s, order: Uint32s, is_tied: Bools) -> None:
    """Sort each run of tied rows by its `values`, and leave tied only the rows that still are.

    `is_tied[i]` joins row `i` to the one before. `order` rises within a run, and moves with it.
    """
    for i in range(1, len(values)):
        # Whether a run goes on is a coin toss, so arithmetic stands in for a branch on it.
        if (np.int64(not is_tied[i]) << 40) + values[i] < values[i - 1]:
            first, end = i - 1, i + 1
            while is_tied[first]:
                first -= 1
            while end < len(values) and is_tied[end]:
                end += 1
            _shell_sort(values, order, first, end)
    later, is_later_tied = values[1:], is_tied[1:]
    for i in range(len(later)):
        is_later_tied[i] &= later[i] == values[i]
