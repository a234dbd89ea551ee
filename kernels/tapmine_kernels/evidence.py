"""What a busy day says of a card, and what its busy days say together.

Card `c` owns rides `offsets[c]:offsets[c + 1]`, in order of boarding. Code 0 means unknown, and a
negative duration an incomplete ride. A mark that needs an exit can only fall when one is lost.
"""

import numpy as np

from tapmine_kernels.jit import (
    Float32s,
    Int32s,
    Int64s,
    Uint8s,
    Uint32s,
    Uint64s,
    inlined,
    kernel,
    wide,
)
from tapmine_kernels.units import MINUTE_MS

TICK_MS = 6 * MINUTE_MS  # So that a day's times fit a byte.
# A day's marks. The first OF_THE_DAY describe it, with hours in ticks; the others count its rides.
MARKS = (
    *("rides", "start_hour", "active_hours", "rush", "crowding"),
    *("boards_in_15", "boards_in_30", "boards_in_60", "breaks", "revisits", "region_revisits"),
    *("same_route", "detours", "evening", "midday"),
    *("under_6", "under_12", "under_24", "waits_under_6", "waits_under_12", "waits_under_24"),
    *("doubles_back", "same_station", "loops", "short_rides"),
)
WIDTH = len(MARKS)
OF_THE_DAY = 5
LONG_DAY_RIDES = 7
# What pooling adds to the weighted mean of each mark.
POOLED = (
    *("busy_days", "long_days", "most_rides", "start_spread_hours", "rides_spread"),
    *("same_haunts", "long_day_share"),
)


@inlined
def _bit_count(bits: np.uint64) -> int:
    count = 0
    while bits:
        bits &= bits - np.uint64(1)
        count += 1
    return count


@kernel
def mark_days(
    cards: Int64s,
    offsets: Int64s,
    board_ms: Int32s,
    duration_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    route: Uint32s,
    region_of: Uint32s,
    bit_of: Uint64s,
    crowding_of: Uint8s,
    rush_of: Uint8s,
    start_ms: int,
    clock_ms: int,
) -> tuple[Uint8s, Uint64s]:
    """Return a row of MARKS for each of `cards`, and the bits of the places where it boarded.

    The last mark, which is one of the features, is left for the caller.
    """
    marks, haunts = np.zeros((len(cards), WIDTH), np.uint8), np.empty(len(cards), np.uint64)
    # The last ride, of any card, that boarded there.
    at_stop, in_region = np.full(len(region_of), -1), np.full(len(region_of), -1)
    for row in range(len(cards)):
        first, end = offsets[cards[row]], offsets[cards[row] + 1]
        active_ms = rush = crowding = in_15 = in_30 = in_60 = breaks = 0
        revisits = region_revisits = same_route = evening = midday = 0
        under_6 = under_12 = under_24 = waits_6 = waits_12 = waits_24 = 0
        doubles_back = same_station = loops = detours = 0
        bits = np.uint64(0)
        for ride in range(first, end):
            stop, to, ride_ms = board_stop[ride], alight_stop[ride], duration_ms[ride]
            hour = min(max(board_ms[ride] - start_ms, 0) // (60 * MINUTE_MS), len(rush_of) - 1)
            rush += rush_of[hour]
            crowding += crowding_of[stop]
            clock_h = (board_ms[ride] + clock_ms) // (60 * MINUTE_MS)
            evening += clock_h >= 19
            midday += (clock_h >= 10) & (clock_h < 16)
            revisits += (stop > 0) & (at_stop[stop] >= first)
            region_revisits += (stop > 0) & (in_region[region_of[stop]] >= first)
            at_stop[stop] = in_region[region_of[stop]] = ride
            is_complete = ride_ms >= 0
            under_6 += is_complete & (ride_ms < 6 * MINUTE_MS)
            under_12 += is_complete & (ride_ms < 12 * MINUTE_MS)
            under_24 += is_complete & (ride_ms < 24 * MINUTE_MS)
            same_station += (to > 0) & (to == stop)
            if ride == first:
                continue
            last = ride - 1
            gap_ms = board_ms[ride] - board_ms[last]
            in_15 += gap_ms < 15 * MINUTE_MS
            in_30 += gap_ms < 30 * MINUTE_MS
            in_60 += gap_ms < 60 * MINUTE_MS
            breaks += gap_ms >= 120 * MINUTE_MS
            active_ms += min(gap_ms, 60 * MINUTE_MS)
            bits |= bit_of[stop]
            earlier = max(last - 1, first)
            rejoins = (route[ride] > 0) & (route[ride] == route[earlier])
            is_quick = board_ms[ride] - board_ms[earlier] < 90 * MINUTE_MS
            detours += rejoins & is_quick & (route[ride] != route[last])
            same_route += (route[ride] > 0) & (route[ride] == route[last])
            wait_ms = gap_ms - duration_ms[last]
            has_waited = (duration_ms[last] >= 0) & (wait_ms >= 0)
            waits_6 += has_waited & (wait_ms < 6 * MINUTE_MS)
            waits_12 += has_waited & (wait_ms < 12 * MINUTE_MS)
            waits_24 += has_waited & (wait_ms < 24 * MINUTE_MS)
            has_moved = (to > 0) & (to != stop)
            doubles_back += has_moved & (to == board_stop[last]) & (gap_ms < 60 * MINUTE_MS)
            been = at_stop[to]
            is_recent = board_ms[ride] - board_ms[max(been, 0)] < 120 * MINUTE_MS
            loops += has_moved & (been >= first) & is_recent
        rides = end - first
        counts = (
            rides, max(board_ms[first] - start_ms, 0) // TICK_MS, active_ms // TICK_MS,
            rush // rides, crowding // rides, in_15, in_30, in_60, breaks,
            revisits, region_revisits, same_route, detours, evening, midday, under_6, under_12,
            under_24, waits_6, waits_12, waits_24, doubles_back, same_station, loops,
        )  # fmt: skip
        for mark in range(len(counts)):
            marks[row, mark] = min(counts[mark], 255)
        haunts[row] = bits
    return marks, haunts


@kernel
def pool_days(
    order: Uint32s, keys: Uint64s, day: Int32s, marks: Uint8s, haunts: Uint64s
) -> tuple[Uint64s, Float32s]:
    """Return the cards, and a column each: its marks' means, then POOLED.

    `order` sorts the rows by key, then by `day`, which counts only the days that have records.
    A day weighs more the more rides it has, so that errands do not blur a round.
    """
    count = 0
    for i in range(len(order)):
        count += i == 0 or keys[order[i]] != keys[order[i - 1]]
    cards, pooled = np.empty(count, np.uint64), np.empty((WIDTH + len(POOLED), count), np.float32)
    sums, end = np.empty(WIDTH, np.int64), 0
    for card in range(count):
        first = end
        cards[card] = keys[order[first]]
        for mark in range(WIDTH):
            sums[mark] = 0
        total = long_days = most = start_squares = ride_squares = shared = compared = 0
        first_long, last_long, seen = -1, -1, np.uint64(0)
        while end < len(order) and keys[order[end]] == cards[card]:
            row = order[end]
            end += 1
            rides, start = wide(marks[row, 0]), wide(marks[row, 1])
            weight = min(max(rides - 4, 1), 6) ** 2
            total += weight
            for mark in range(WIDTH):
                sums[mark] += weight * marks[row, mark]
            start_squares += weight * start * start
            ride_squares += weight * rides * rides
            most = max(most, rides)
            if rides >= LONG_DAY_RIDES:
                if long_days:
                    shared += _bit_count(haunts[row] & seen)
                    compared += _bit_count(haunts[row])
                long_days += 1
                first_long = day[row] if first_long < 0 else first_long
                last_long, seen = day[row], haunts[row]
        for mark in range(WIDTH):
            pooled[mark, card] = sums[mark] / total
        pooled[WIDTH, card] = end - first
        pooled[WIDTH + 1, card] = long_days
        pooled[WIDTH + 2, card] = most
        pooled[WIDTH + 3, card] = np.sqrt(max(start_squares / total - (sums[1] / total) ** 2, 0))
        pooled[WIDTH + 4, card] = np.sqrt(max(ride_squares / total - (sums[0] / total) ** 2, 0))
        # The constants draw a share toward a middling one while there are few days to go by.
        pooled[WIDTH + 5, card] = (shared + 2) / (compared + 6)
        pooled[WIDTH + 6, card] = long_days / (last_long - first_long + 3)
    return cards, pooled
