"""Broken lines, of which the default ranker is a sum."""

import numpy as np

from tapmine_kernels.jit import Float32s, Float64s, kernel


@kernel
def climb(values: Float32s, knots: Float64s, rises: Float64s) -> Float64s:
    """Return the height at each value of a line that rises evenly between knots, from 0."""
    heights = np.zeros(len(values))
    for first in range(0, len(values), 1024):
        some, reached = values[first : first + 1024], heights[first : first + 1024]
        for step in range(len(rises)):
            low, high = knots[step], knots[step + 1]
            slope = rises[step] / (high - low)
            for i in range(len(some)):
                reached[i] += (min(max(some[i], low), high) - low) * slope
    return heights
