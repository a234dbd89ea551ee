"""Count rides by hour, origin and destination. A *cell* is `origin * hours + hour`."""

import numpy as np

from tapmine_kernels.jit import Int32s, Int64s, Uint32s, kernel
from tapmine_kernels.units import HOUR_MS


@kernel
def file_destinations(
    board_ms: Int32s,
    board_stop: Uint32s,
    alight_stop: Uint32s,
    region_of: Uint32s,
    start_ms: int,
    hours: int,
    ends: Int64s,
    destinations: Uint32s,
) -> None:
    """Put each ride's destination at `ends[cell]`, and move that on. A negative end is skipped."""
    for ride in range(len(board_ms)):
        hour = min(max(board_ms[ride] - start_ms, 0), hours * HOUR_MS - 1)
        cell = np.uint64(region_of[board_stop[ride]] * hours + np.uint32(hour) // HOUR_MS)
        end = ends[cell]
        destinations[np.uint64(end + 1)] = region_of[alight_stop[ride]]  # Place 0 is the bin.
        ends[cell] = end + (end >= 0)


@kernel
def count_flows(
    starts: Int64s, ends: Int64s, destinations: Uint32s, regions: int, least: int, flows: Int64s
) -> int:
    """Fill rows of `flows` with (cell, destination, rides) of at least `least`; return how many."""
    rides, rows = np.zeros(regions, np.int32), 0
    for cell in range(len(starts)):
        for place in range(starts[cell], ends[cell]):
            rides[destinations[np.uint64(place + 1)]] += 1
        for place in range(starts[cell], ends[cell]):
            region = destinations[np.uint64(place + 1)]
            if rides[region] >= least and region:
                flows[rows, 0], flows[rows, 1], flows[rows, 2] = cell, region, rides[region]
                rows += 1
            rides[region] = 0
    return rows
