"""Which rides are short. Stations are numbered from 1; lists are flat arrays with starts."""

import numpy as np

from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint8s, Uint32s, inlined, kernel


@inlined
def _filter_bit(a: int, b: int, bits: Uint8s) -> tuple[np.uint64, np.uint8]:
    mixed = (np.uint64(a) * np.uint64(0x9E3779B1) + np.uint64(b)) * np.uint64(0x9E3779B97F4A7C15)
    byte = (mixed >> np.uint64(35)) & np.uint64(len(bits) - 1)
    return byte, np.uint8(np.uint64(1) << ((mixed >> np.uint64(32)) & np.uint64(7)))


@kernel
def _reach(
    starts: Int64s,
    links: Int64s,
    source: int,
    most_hops: int,
    mark: int,
    marks: Int64s,
    queue: Int64s,
) -> int:
    """Mark and queue the stations within `most_hops` of `source`, and return how many."""
    queue[0], marks[source] = source, mark
    done, count = 0, 1
    for _ in range(most_hops):
        if done == count:
            break
        ring_end = count
        for i in range(done, ring_end):
            for link in range(starts[queue[i]], starts[queue[i] + 1]):
                if marks[links[link]] != mark:
                    marks[links[link]] = mark
                    queue[count] = links[link]
                    count += 1
        done = ring_end
    return count


@kernel
def survey(starts: Int64s, links: Int64s, most_hops: int) -> tuple[Int64s, Int64s, Uint32s, Uint8s]:
    """Return each station's component (0 if unlinked), its near stations, and a filter of them."""
    stations = len(starts) - 1
    components = np.zeros(stations, np.int64)
    marks, queue = np.zeros(stations, np.int64), np.zeros(stations, np.int64)
    near_starts = np.zeros(stations + 1, np.int64)
    for station in range(1, stations):
        if components[station] == 0 and starts[station] < starts[station + 1]:
            _reach(starts, links, station, stations, station, components, queue)
        count = _reach(starts, links, station, most_hops, station, marks, queue)
        near_starts[station + 1] = near_starts[station] + count
    size = 1
    while size < 2 * near_starts[stations]:
        size *= 2
    near, bits = np.empty(near_starts[stations], np.uint32), np.zeros(size, np.uint8)
    for station in range(1, stations):
        for i in range(_reach(starts, links, station, most_hops, -station, marks, queue)):
            near[near_starts[station] + i] = queue[i]
            byte, bit = _filter_bit(station, queue[i], bits)
            bits[byte] |= bit
    return components, near_starts, near, bits


@inlined
def _hops_along(route: int, a: int, b: int, starts: Int64s, visits: Int32s) -> int:
    """Return the fewest stops from `a` to `b` on one pattern of `route`, or -1 if none has both."""
    fewest = -1
    for i in range(starts[a], starts[a + 1]):
        if visits[i, 0] == route:
            for j in range(starts[b], starts[b + 1]):
                if visits[j, 0] == route and visits[j, 1] == visits[i, 1]:
                    hops = abs(visits[i, 2] - visits[j, 2])
                    if visits[i, 3]:
                        hops = min(hops, visits[i, 3] - hops)
                    fewest = hops if fewest < 0 else min(fewest, hops)
    return fewest


@kernel
def find_short_rides(
    duration_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    route: Uint32s,
    given_hops: Uint8s,
    station_of: Uint32s,
    line_of: Int32s,
    components: Int64s,
    near_starts: Int64s,
    near: Uint32s,
    bits: Uint8s,
    visit_starts: Int64s,
    visits: Int32s,
    most_hops: int,
    short_ms: int,
) -> Bools:
    """Judge each complete ride by its own count, its route, the network, or else its time.

    A station's `visits` are rows of (line, pattern, position, length of the loop or 0).
    """
    is_short, doubtful = np.empty(len(duration_ms), np.bool_), np.empty(len(route) + 1, np.uint32)
    count = np.uint64(0)
    for ride in range(len(duration_ms)):
        a, b = station_of[board_stop[ride]], station_of[alight_stop[ride]]
        is_complete, hops = duration_ms[ride] >= 0, given_hops[ride]
        is_linked = (components[a] != 0) & (components[a] == components[b])
        is_brief = ~is_linked & (duration_ms[ride] < short_ms)
        is_short[ride] = is_complete & (hops - 1 <= most_hops if hops else is_brief)
        # No route is shorter than the network's shortest path, so most rides stop here.
        byte, bit = _filter_bit(a, b, bits)
        doubtful[count] = ride
        count += np.uint64(is_complete & (hops == 0) & is_linked & (bits[byte] & bit != 0))
    for ride in doubtful[:count]:
        a, b = station_of[board_stop[ride]], station_of[alight_stop[ride]]
        along = _hops_along(line_of[route[ride]], a, b, visit_starts, visits)
        if along >= 0:
            is_short[ride] = along <= most_hops
        else:
            for i in range(near_starts[a], near_starts[a + 1]):
                is_short[ride] |= near[i] == b
    return is_short
