"""How long everyone else took between the same two places that day.

A leg is a complete ride or trip: a row of (pair of places, duration in ms, card). Legs are filed on
shelves, each for `2**shelf_bits` origins, and a pair is numbered within its shelf.
"""

from typing import Any

import numpy as np

from tapmine_kernels.jit import Int32s, Int64s, Uint32s, inlined, kernel


@kernel
def file_legs(
    card_of: Uint32s,
    last_rides: Uint32s,
    board_ms: Int32s,
    duration_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    place_of: Uint32s,
    first_card: int,
    shelf_bits: int,
    cursors: Int64s,
    legs: Uint32s,
) -> None:
    """Write the leg that ends with each of `last_rides` at its shelf's cursor, and advance that.

    Where the cursor is negative, a leg goes to the spare row 0. Each shelf needs a spare row too.
    """
    first, bits, mask = np.uint32(0), np.uint32(shelf_bits), np.uint32((1 << shelf_bits) - 1)
    for leg in range(len(last_rides)):
        last = last_rides[leg]
        origin, goal = place_of[board_stop[first]], place_of[alight_stop[last]]
        leg_ms, cursor = (
            board_ms[last] + duration_ms[last] - board_ms[first],
            cursors[origin >> bits],
        )
        is_leg = (duration_ms[last] >= 0) & (goal > 0) & (origin > 0) & (cursor >= 0)
        # What is no leg is overwritten by the next: a store costs less than a missed branch.
        at = np.uint64(max(cursor, 0))
        legs[at, 0], legs[at, 1] = goal << bits | origin & mask, leg_ms
        legs[at, 2] = first_card + card_of[last]
        cursors[origin >> bits] = cursor + is_leg
        first = np.uint32(last + 1)


@inlined
def _twice_median(values: Uint32s, spare: Uint32s, first: np.uint32, end: np.uint32) -> Any:
    """Narrow down to the middle by pivots, with no branch on a value. `values` are overwritten."""
    one, zero = np.uint64(1), np.uint64(0)
    start, count = np.uint64(first), np.uint64(end - first)
    rank, is_even = count >> one, count & one == 0
    seed, lower = count, np.uint32(0)
    while True:
        seed = np.uint64(np.uint32(seed * np.uint64(1664525) + np.uint64(1013904223)))
        pivot = values[start + ((seed * count) >> np.uint64(32))]
        below = above = zero
        for i in range(start, start + count):
            values[start + below] = spare[above] = value = values[i]
            below += np.uint64(value < pivot)
            above += np.uint64(value > pivot)
        if rank < below:
            count = below
        elif rank >= count - above:
            rank, count, lower = rank - (count - above), above, pivot
            for i in range(above):
                values[start + np.uint64(i)] = spare[i]
        elif rank > below or not is_even:
            return 2 * pivot
        else:
            for i in range(start, start + below):
                lower = max(lower, values[i])
            return lower + pivot


@kernel
def add_excess(
    legs: Uint32s,
    starts: Int64s,
    ends: Int64s,
    pair_count: int,
    min_legs: int,
    excess_half_ms: Int64s,
    rare: Uint32s,
) -> None:
    """Add up, for each card, its time above the median of each pair, and its legs on rare pairs.

    Shelf `s` has legs `starts[s]:ends[s]`. Whole half-milliseconds add alike in any order.
    """
    most = 0
    for shelf in range(len(starts)):
        most = max(most, ends[shelf] - starts[shelf])
    one, least = np.uint32(1), np.uint32(min_legs)
    sizes, cursors = np.zeros(pair_count, np.uint32), np.zeros(pair_count, np.uint32)
    pairs, usual = np.empty(most + 1, np.uint32), np.empty(most + 1, np.uint32)
    durations, cards = np.empty(most, np.uint32), np.empty(most + 1, np.uint32)
    spare = np.empty(most, np.uint32)
    for shelf in range(len(starts)):
        own = legs[max(starts[shelf], 0) : max(ends[shelf], 0)]
        pair_total = usual_total = total = np.uint32(0)
        for leg in range(len(own)):
            pairs[pair_total] = pair = own[leg, 0]
            sizes[pair] = size = np.uint32(sizes[pair] + one)
            pair_total = np.uint32(pair_total + (size == least))
        for i in range(pair_total):
            cursors[pairs[i]] = total
            total = np.uint32(total + sizes[pairs[i]])
        for leg in range(len(own)):
            usual[usual_total] = leg
            cards[np.uint32(leg - usual_total)] = own[leg, 2]
            usual_total = np.uint32(usual_total + (sizes[own[leg, 0]] >= least))
        for i in range(len(own) - usual_total if len(rare) else 0):
            rare[cards[i]] += one
        for leg in range(len(own)):
            sizes[own[leg, 0]] = 0
        for i in range(usual_total):
            at = cursors[own[usual[i], 0]]
            durations[at] = own[usual[i], 1]
            cursors[own[usual[i], 0]] = at + one
        first = np.uint32(0)
        for i in range(pair_total):
            end = cursors[pairs[i]]
            cursors[pairs[i]] = _twice_median(durations, spare, first, end)
            first = end
        for i in range(usual_total):
            over = 2 * np.int64(own[usual[i], 1]) - cursors[own[usual[i], 0]]
            excess_half_ms[own[usual[i], 2]] += max(over, 0)
