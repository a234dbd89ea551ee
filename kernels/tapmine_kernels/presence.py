"""How well a card's rides fit the place and time of a reported theft.

Places and lines are numbered from 1, and 0 is missing. Times are local, since midnight of the
service date. `visits[visit_starts[p]:visit_starts[p + 1]]` are the calls of patterns at place `p`.
"""

import numpy as np

from tapmine_kernels.jit import Float64s, Int32s, Int64s, Structs, Uint32s, inlined, kernel, wide
from tapmine_kernels.units import MINUTE_MS

# A report owns `stretches[first:end]`: where its stops lie on each pattern that has them.
REPORT = np.dtype(
    [(name, "i8") for name in ("from_ms", "to_ms", "line", "place", "to_place", "first", "end")]
)
STRETCH = np.dtype([(name, "i8") for name in ("pattern", "line", "at", "to_at")])
VISIT = np.dtype([(name, "i8") for name in ("pattern", "line", "at")])
# Boarding times, durations, both stops' codes, routes' codes, the place and the line of each code,
# and what makes the times local.
Journeys = tuple[Int32s, Int32s, Uint32s, Uint32s, Uint32s, Uint32s, Uint32s, int]
Geometry = tuple[Structs, Int64s, Structs]  # Stretches, visit_starts and visits.

USUAL_ERROR_MS, WORST_ERROR_MS = 6 * MINUTE_MS, 20 * MINUTE_MS  # Of a victim's clock.
OPEN_RIDE_MS = 40 * MINUTE_MS  # How long a ride with no exit may go on.
HOP_MS, SLOT_MS = 100_000, 25 * MINUTE_MS
SLIP = 0.1  # The weight of a fit that needs the report to be a little wrong.
UNPLACED = 0.3  # The weight of a ride that may have passed the spot.


@inlined
def _share(start: float, end: float, low: float, high: float) -> float:
    """Return the share of `start` to `end` that lies within `low` to `high`."""
    return max(min(end, high) - max(start, low), 0.0) / (end - start)


@kernel
def _in_time(start_ms: float, end_ms: float, from_ms: int, to_ms: int) -> float:
    start_ms, end_ms = start_ms - MINUTE_MS, end_ms + MINUTE_MS
    near = _share(start_ms, end_ms, from_ms - USUAL_ERROR_MS, to_ms + USUAL_ERROR_MS)
    reach_ms = WORST_ERROR_MS - MINUTE_MS
    far = _share(start_ms, end_ms, from_ms - reach_ms, to_ms + reach_ms)
    return (1 - SLIP) * near + SLIP * far


@kernel
def ride_fit(
    report: Structs,
    stretches: Structs,
    visit_starts: Int64s,
    visits: Structs,
    board_ms: int,
    duration_ms: int,
    origin: int,
    to: int,
    line: int,
) -> float:
    """Return about the share of one ride that was at the reported place and time, 0 to 1."""
    from_ms, to_ms = int(report["from_ms"]), int(report["to_ms"])
    place, to_place = report["place"], report["to_place"]
    start_ms = float(board_ms)
    end_ms = start_ms + (duration_ms if duration_ms >= 0 else OPEN_RIDE_MS)
    is_on_line = line == report["line"] != 0
    if place == 0:
        if is_on_line or report["line"] == 0:
            return _in_time(start_ms, end_ms, from_ms, to_ms)
        for visit in range(visit_starts[origin], visit_starts[origin + 1] if line == 0 else 0):
            if visits[visit]["line"] == report["line"]:
                return _in_time(start_ms, end_ms, from_ms, to_ms)
        return 0.0

    at_doors = 0.0
    if origin in (place, to_place):
        at_doors = _in_time(start_ms, start_ms, from_ms, to_ms)
    if to in (place, to_place):
        at_end = _in_time(end_ms if duration_ms >= 0 else start_ms, end_ms, from_ms, to_ms)
        at_doors = max(at_doors, at_end)
    if line != 0 and report["line"] != 0 and not is_on_line:
        return SLIP * SLIP * at_doors

    passing = -1.0
    for index in range(report["first"], report["end"]):
        stretch = stretches[index]
        if line != 0 and line != stretch["line"]:
            continue
        boards = alights = -1
        for visit in range(visit_starts[origin], visit_starts[origin + 1]):
            if visits[visit]["pattern"] == stretch["pattern"]:
                boards = visits[visit]["at"]
        for visit in range(visit_starts[to], visit_starts[to + 1]):
            if visits[visit]["pattern"] == stretch["pattern"]:
                alights = visits[visit]["at"]
        if boards < 0:
            continue
        at, to_at, weight, ride_ms = stretch["at"], stretch["to_at"], 1.0, float(duration_ms)
        if alights < 0:  # Suppose that it went on to the far end of the stretch.
            alights = to_at if abs(to_at - boards) >= abs(at - boards) else at
            weight, ride_ms = 1 / (1 + abs(alights - boards) / 8), -1.0
        hops, way = abs(alights - boards), 1 if alights >= boards else -1
        if (alights - boards) * (to_at - at) < 0:
            weight *= SLIP
        low = min(way * (at - boards), way * (to_at - boards))
        high, fit = low + abs(to_at - at), 0.0
        for margin, part in ((0.3, 1 - SLIP), (1.3, SLIP)):
            first, last = max(low - margin, 0.0), min(high + margin, float(hops))
            if hops == 0 and first <= last:
                fit += part * _in_time(start_ms, end_ms, from_ms, to_ms)
            elif first < last:
                # With no duration, the vehicle may have been quick or slow.
                quick_ms = ride_ms / hops if ride_ms >= 0 else 0.6 * HOP_MS
                slow_ms = ride_ms / hops if ride_ms >= 0 else 1.6 * HOP_MS
                timely = _in_time(
                    start_ms + first * quick_ms, start_ms + last * slow_ms, from_ms, to_ms
                )
                fit += part * timely * (last - first) / hops
        passing = max(passing, weight * fit)
    if passing < 0:
        unplaced = UNPLACED * _in_time(start_ms, end_ms, from_ms, to_ms) if is_on_line else 0.0
        return max(at_doors, unplaced)
    return max(passing, at_doors if place == to_place else SLIP * at_doors)


@kernel
def _keep(heap: Float64s, weight: float, card: int, fit: float) -> None:
    """Replace the lightest row of a min-heap of (weight, card, fit)."""
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1, 0] < heap[child, 0]:
            child += 1
        if heap[child, 0] >= weight:
            break
        for column in range(3):
            heap[at, column] = heap[child, column]
        at = child
    heap[at, 0], heap[at, 1], heap[at, 2] = weight, card, fit


@inlined
def _slots(start_ms: int, end_ms: int) -> int:
    """Return a bit for each slot of the day from one time to another."""
    first, last = min(max(start_ms // SLOT_MS, 0), 61), min(max(end_ms // SLOT_MS, 0), 61)
    return (2 << last) - (1 << first)


@kernel
def find_present(
    offsets: Int64s,
    journeys: Journeys,
    reports: Structs,
    geometry: Geometry,
    list_starts: Int64s,
    listed: Int64s,
    leaning: Float64s,
    first_card: int,
    totals: Float64s,
    heaps: Float64s,
) -> float:
    """Add each report's cards, fit and weight to `totals`; keep its heaviest cards in `heaps`.

    A card weighs its fit times `leaning[its rides]`. Return the weight of all rides.
    `listed[list_starts[k]:list_starts[k + 1]]` are the reports to try for key `k`, in order of
    time. Key 0 is for every ride; then come the places, and then the lines.
    """
    board_ms, duration_ms, stops, to_stops, routes, place_of, line_of, shift_ms = journeys
    stretches, visit_starts, visits = geometry
    places = len(visit_starts) - 1
    # Few rides are near a report, and these bits turn the rest away.
    busy, busy_lines = np.zeros(len(list_starts) - 1, np.int64), np.zeros(places, np.int64)
    for key in range(len(busy)):
        for index in range(list_starts[key], list_starts[key + 1]):
            report = reports[listed[index]]
            busy[key] |= _slots(
                report["from_ms"] - WORST_ERROR_MS, report["to_ms"] + WORST_ERROR_MS
            )
    for place in range(places):
        for visit in range(visit_starts[place], visit_starts[place + 1]):
            busy_lines[place] |= busy[places + visits[visit]["line"]]

    fits, tried = np.zeros(len(reports)), np.full(len(reports), -1)
    touched, keys = np.empty(len(reports), np.int64), np.zeros(4 + len(visits), np.int64)
    card = count = 0
    for ride in range(len(board_ms) + 1):
        origin = to = line = start_ms = ride_ms = end_ms = slots = 0
        if ride < len(board_ms):
            origin, to = wide(place_of[stops[ride]]), wide(place_of[to_stops[ride]])
            line, ride_ms = wide(line_of[routes[ride]]), wide(duration_ms[ride])
            start_ms = board_ms[ride] + shift_ms
            end_ms = start_ms + (ride_ms if ride_ms >= 0 else OPEN_RIDE_MS)
            slots, on_line = _slots(start_ms, end_ms), busy[places + line]
            near = busy[0] | busy[origin] | busy[to] | (on_line if line else busy_lines[origin])
            if not slots & near:
                continue
        if ride >= offsets[card + 1]:
            lean = leaning[min(offsets[card + 1] - offsets[card], len(leaning) - 1)]
            for index in range(count):
                r = touched[index]
                totals[r, 0] += 1
                totals[r, 1] += fits[r]
                totals[r, 2] += fits[r] * lean
                if fits[r] * lean > heaps[r, 0, 0]:
                    _keep(heaps[r], fits[r] * lean, first_card + card, fits[r])
                fits[r] = 0.0
            count = 0
            while card + 2 < len(offsets) and ride >= offsets[card + 1]:
                card += 1
        keys[1], keys[2], keys[3], key_count = origin, to, places + line, 4
        for visit in range(visit_starts[origin], visit_starts[origin + 1] if line == 0 else 0):
            keys[key_count] = places + visits[visit]["line"]
            key_count += 1
        for k in range(key_count):
            if not slots & busy[keys[k]]:
                continue
            for index in range(list_starts[keys[k]], list_starts[keys[k] + 1]):
                r = listed[index]
                if end_ms + WORST_ERROR_MS < reports[r]["from_ms"]:
                    break
                if start_ms - WORST_ERROR_MS > reports[r]["to_ms"] or tried[r] == ride:
                    continue
                tried[r] = ride
                fit = ride_fit(
                    reports[r], stretches, visit_starts, visits, start_ms, ride_ms, origin, to, line
                )
                if fit > 0 and fits[r] == 0:
                    touched[count] = r
                    count += 1
                fits[r] += fit
    weight = 0.0
    for card in range(len(offsets) - 1):
        rides = min(offsets[card + 1] - offsets[card], len(leaning) - 1)
        weight += rides * leaning[rides]
    return weight


@kernel
def fit_pairs(
    offsets: Int64s,
    journeys: Journeys,
    reports: Structs,
    geometry: Geometry,
    pair_cards: Int64s,
    pair_reports: Int64s,
) -> tuple[Float64s, Int64s]:
    """Return each card's fit to each report, by the time of day, and its best ride or -1."""
    board_ms, duration_ms, stops, to_stops, routes, place_of, line_of, shift_ms = journeys
    stretches, visit_starts, visits = geometry
    fits, best = np.zeros(len(pair_cards)), np.full(len(pair_cards), -1)
    for pair in range(len(pair_cards)):
        report, most = reports[pair_reports[pair]], 0.0
        for ride in range(offsets[pair_cards[pair]], offsets[pair_cards[pair] + 1]):
            start_ms, ride_ms = board_ms[ride] + shift_ms, wide(duration_ms[ride])
            end_ms = start_ms + (ride_ms if ride_ms >= 0 else OPEN_RIDE_MS)
            if max(report["from_ms"] - end_ms, start_ms - report["to_ms"]) > WORST_ERROR_MS:
                continue
            fit = ride_fit(
                report, stretches, visit_starts, visits, start_ms, ride_ms,
                wide(place_of[stops[ride]]), wide(place_of[to_stops[ride]]),
                wide(line_of[routes[ride]]),
            )  # fmt: skip
            fits[pair] += fit
            if fit > most:
                most, best[pair] = fit, ride
    return fits, best
