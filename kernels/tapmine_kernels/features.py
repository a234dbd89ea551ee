"""The features that one card's day decides alone.

Rides are in order of card, then of boarding. Code 0 means unknown, and a negative duration an
incomplete ride. No loop branches on a card's end, which is a coin toss: each ride writes its card's
results so far. A tally holds the card in its high half, so none is ever cleared.
"""

import numpy as np

from tapmine_kernels.jit import Bools, Float32s, Int32s, Int64s, Uint32s, Uint64s, inlined, kernel
from tapmine_kernels.units import HOUR_MS

# A service day, an hour that a clock change adds, and exits after its end.
HOURS = 27
_HALF, _ONE = np.uint64(32), np.uint64(1)
_BLOCK = 1024


@kernel
def number_cards(offsets: Int64s) -> Uint32s:
    """Return the card of each ride. Card `c` owns rides `offsets[c]:offsets[c + 1]`, 1 or more."""
    card_of = np.zeros(offsets[-1], np.uint32)
    for card in range(1, len(offsets) - 1):
        card_of[np.uint64(offsets[card])] = 1
    number = np.uint32(0)
    for ride in range(len(card_of)):
        card_of[ride] = number = np.uint32(number + card_of[ride])
    return card_of


@kernel
def find_trips(card_of: Uint32s, board_ms: Int32s, duration_ms: Int32s, gap_ms: int) -> Uint32s:
    """Return the last ride of each trip."""
    is_last = np.ones(len(card_of), np.bool_)
    next_card, next_ms = card_of[1:], board_ms[1:]
    for ride in range(len(next_card)):
        wait_ms = next_ms[ride] - board_ms[ride] - max(duration_ms[ride], 0)
        is_last[ride] = (card_of[ride] != next_card[ride]) | (wait_ms > gap_ms)
    last_rides, count = np.empty(len(card_of), np.uint32), np.uint64(0)
    for ride in range(len(card_of)):
        last_rides[count] = ride
        count += np.uint64(is_last[ride])
    return last_rides[:count]


@inlined
def _tally(tallies: Uint64s, code: np.uint32, floor: np.uint64) -> np.uint64:
    tallies[code] = tally = max(tallies[code], floor) + np.uint64(code != 0)
    return tally


@inlined
def _is_new(seen: Uint64s, code: np.uint32, floor: np.uint64) -> bool:
    last, seen[code] = seen[code], floor + _ONE
    return (last <= floor) & (code != 0)  # type: ignore[no-any-return]


@inlined
def _steps(totals: Uint32s) -> None:
    """Turn running totals into each card's own."""
    before = np.uint32(0)
    for card in range(len(totals)):
        totals[card], before = totals[card] - before, totals[card]


@kernel
def count_rides(
    offsets: Int64s, duration_ms: Int32s, is_short: Bools
) -> tuple[Uint32s, Uint32s, Float32s]:
    """Return each card's `rides`, `short_rides` and `travel_seconds`."""
    total_ms, total_short = (
        np.zeros(len(is_short) + 1, np.int64),
        np.zeros(len(is_short) + 1, np.uint32),
    )
    so_far_ms = so_far = 0
    for ride in range(len(is_short)):
        total_ms[ride + 1] = so_far_ms = so_far_ms + max(duration_ms[ride], 0)
        total_short[ride + 1] = so_far = so_far + is_short[ride]
    cards = len(offsets) - 1
    rides, short = np.empty(cards, np.uint32), np.empty(cards, np.uint32)
    travel_s = np.empty(cards, np.float32)
    for card in range(cards):
        first, end = np.uint64(offsets[card]), np.uint64(offsets[card + 1])
        rides[card], short[card] = end - first, total_short[end] - total_short[first]
        travel_s[card] = (total_ms[end] - total_ms[first]) / 1000
    return rides, short, travel_s


@kernel
def count_places(
    card_of: Uint32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    route: Uint32s,
    region_of: Uint32s,
    route_count: int,
) -> Uint32s:
    """Return rows of `boarding_stops`, `regions`, `max_route_repeats` and `max_region_visits`."""
    counts = np.empty((4, card_of[-1] + 1), np.uint32)
    stops, regions, repeats, visits = counts[0], counts[1], counts[2], counts[3]
    seen_stops, seen_regions = (
        np.zeros(len(region_of), np.uint64),
        np.zeros(len(region_of), np.uint64),
    )
    by_region, by_route = np.zeros(len(region_of), np.uint64), np.zeros(route_count, np.uint64)
    all_stops = all_regions = 0
    for ride in range(len(card_of)):
        card, board = card_of[ride], board_stop[ride]
        floor = np.uint64(card) << _HALF
        all_stops += _is_new(seen_stops, board, floor)
        all_regions += _is_new(seen_regions, region_of[board], floor)
        all_regions += _is_new(seen_regions, region_of[alight_stop[ride]], floor)
        stops[card], regions[card] = all_stops, all_regions
    most_repeats = most_visits = np.uint64(0)
    for ride in range(len(card_of)):
        card = card_of[ride]
        floor = np.uint64(card) << _HALF
        most_repeats = max(most_repeats, _tally(by_route, route[ride], floor))
        most_visits = max(most_visits, _tally(by_region, region_of[board_stop[ride]], floor))
        repeats[card], visits[card] = most_repeats, most_visits
    _steps(stops)
    _steps(regions)
    return counts


@kernel
def count_trips(
    card_of: Uint32s,
    last_rides: Uint32s,
    duration_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    function_of: Uint32s,
    function_count: int,
) -> Uint32s:
    """Return rows of `trips`, `function_transitions` and `max_function_visits`."""
    counts = np.empty((3, card_of[-1] + 1), np.uint32)
    trips, transitions, visits = counts[0], counts[1], counts[2]
    seen = np.zeros(function_count * function_count, np.uint64)
    by_function = np.zeros(function_count, np.uint64)
    first, all_transitions, most_visits = np.uint32(0), 0, np.uint64(0)
    for trip in range(len(last_rides)):
        last = last_rides[trip]
        card, origin = card_of[last], function_of[board_stop[first]]
        floor = np.uint64(card) << _HALF
        goal = np.uint32(function_of[alight_stop[last]] * (duration_ms[last] >= 0))
        pair = np.uint32((origin * np.uint32(function_count) + goal) * (min(origin, goal) > 0))
        all_transitions += _is_new(seen, pair, floor)
        most_visits = max(most_visits, _tally(by_function, goal, floor))
        trips[card], transitions[card], visits[card] = trip + 1, all_transitions, most_visits
        first = np.uint32(last + 1)
    _steps(trips)
    _steps(transitions)
    return counts


@kernel
def count_by_hour(
    board_ms: Int32s,
    duration_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    route: Uint32s,
    start_ms: int,
    hourly: Uint32s,
    by_route: Int64s,
) -> None:
    """Add the boardings to `hourly[0, hour, stop]`, and complete rides' exits to `hourly[1]`.

    Also count each route's rides.
    """
    boardings, exits = hourly[0].reshape(-1), hourly[1].reshape(-1)
    zero, last_ms = np.int32(0), np.int32(HOURS * HOUR_MS - 1)
    hour_ms, stops = np.uint32(HOUR_MS), np.uint32(hourly.shape[2])
    cells = np.empty((2, _BLOCK), np.uint32)
    for first in range(0, len(board_ms), _BLOCK):
        rides = slice(first, first + _BLOCK)
        boarded_ms, ride_ms = board_ms[rides], duration_ms[rides]
        boards, alights, routes = board_stop[rides], alight_stop[rides], route[rides]
        for i in range(len(boards)):  # Apart from the counting, so that it is vectorised.
            since_ms = max(np.int32(boarded_ms[i] - start_ms), zero)
            until_ms = np.int32(since_ms + max(ride_ms[i], zero))
            cells[0, i] = np.uint32(min(since_ms, last_ms)) // hour_ms * stops + boards[i]
            cells[1, i] = np.uint32(min(until_ms, last_ms)) // hour_ms * stops + alights[i]
        for i in range(len(boards)):
            boardings[cells[0, i]] += 1
            exits[cells[1, i]] += ride_ms[i] >= 0
            by_route[routes[i]] += 1
