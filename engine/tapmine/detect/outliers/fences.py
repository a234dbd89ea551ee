"""Tests of one column at a time: quartile fences, z-scores, median deviations and Chauvenet."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from tapmine.job.outliers import Outliers
from tapmine_kernels.jit import Bools, Float64s

USUAL_THRESHOLDS = {"zscore": 3.0, "mad": 3.5}
# Of normal data, in standard deviations.
NORMAL_MAD = NormalDist().inv_cdf(0.75)
NORMAL_IQR = 2 * NORMAL_MAD
SUM_BLOCK = 4096


class Fence(NamedTuple):
    """A value's score is its distance beyond `low` or `high`, in `unit`s."""

    low: float
    high: float
    unit: float
    lowest_kept: float
    highest_kept: float

    @classmethod
    def around(cls, low: float, high: float, unit: float, threshold: float) -> Fence:
        return cls(low, high, unit or 1.0, low - threshold * unit, high + threshold * unit)

    def score(self, values: Float64s) -> Float64s:
        distance = values - (self.low + self.high) / 2
        np.abs(distance, out=distance)
        if self.low < self.high:
            distance -= (self.high - self.low) / 2
        with np.errstate(over="ignore"):
            distance /= self.unit
        return np.minimum(distance, np.finfo(float).max, out=distance)

    def rejects(self, values: Float64s) -> Bools:
        return (values < self.lowest_kept) | (values > self.highest_kept)


@dataclass(frozen=True)
class Fences:
    """A row is as odd as its oddest cell."""

    columns: list[Fence]

    @classmethod
    def fit(cls, rows: Float64s, settings: Outliers) -> Self:
        return cls([_fit_column(column, settings) for column in rows.T])

    def judge(self, rows: Float64s, threads: int) -> tuple[Float64s, Bools]:
        scores, outliers = self.columns[0].score(rows[:, 0]), self.columns[0].rejects(rows[:, 0])
        for fence, values in zip(self.columns[1:], rows.T[1:], strict=True):
            np.fmax(scores, fence.score(values), out=scores)
            outliers |= fence.rejects(values)
        return scores, outliers


def _fit_column(column: Float64s, settings: Outliers) -> Fence:
    ordered = np.sort(column)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    if not len(ordered) or ordered[0] == ordered[-1]:
        only = ordered[0] if len(ordered) else 0.0
        return Fence(only, only, 1.0, -np.inf, np.inf)
    if settings.method == "chauvenet":
        return _chauvenet(ordered)
    # Where most values are equal, a robust spread is 0 and would make outliers of all the rest.
    if settings.method == "iqr":
        low, high = np.quantile(ordered, [0.25, 0.75], method=settings.quartiles)
        spread = high - low or NORMAL_IQR * ordered.std(ddof=1)
        factor = settings.factor if settings.threshold is None else settings.threshold
        return Fence.around(low, high, spread, factor)
    if settings.method == "mad":
        centre = np.median(ordered)
        spread = np.median(np.abs(ordered - centre)) / NORMAL_MAD or ordered.std(ddof=1)
    else:
        centre, spread = ordered.mean(), ordered.std(ddof=1)
    usual = USUAL_THRESHOLDS[settings.method]
    threshold = usual if settings.threshold is None else settings.threshold
    return Fence.around(float(centre), float(centre), float(spread), threshold)


def chauvenet_limit(count: int) -> float:
    """Return the |z| that half a value among `count` normal ones is expected to pass."""
    return -NormalDist().inv_cdf(0.25 / count)


def _chauvenet(ordered: Float64s) -> Fence:
    """Reject and refit until nothing goes. What is kept is always a run of the sorted values.

    A pass adds up blocks' sums afresh, because subtracting a huge value would leave its rounding.
    """
    middle = ordered[len(ordered) // 2]
    starts = range(0, len(ordered), SUM_BLOCK)

    def sums(start: int, stop: int) -> Float64s:
        offsets = ordered[start:stop] - middle
        return np.array([offsets.sum(), offsets @ offsets])

    blocks = np.array([sums(start, start + SUM_BLOCK) for start in starts])
    start, stop = 0, len(ordered)
    while True:
        first, last = -(-start // SUM_BLOCK), stop // SUM_BLOCK
        head = min(first * SUM_BLOCK, stop)
        tail = max(last * SUM_BLOCK, head)
        total, squares = sums(start, head) + blocks[first:last].sum(axis=0) + sums(tail, stop)
        count = stop - start
        mean = middle + total / count
        deviation = np.sqrt(max(squares - total * (total / count), 0) / max(count - 1, 1))
        reach = chauvenet_limit(count) * deviation
        low = max(start, int(np.searchsorted(ordered, mean - reach, side="left")))
        high = min(stop, int(np.searchsorted(ordered, mean + reach, side="right")))
        # Repeated passes would whittle a pile of equal values down to the pile alone.
        is_whittling = count < len(ordered) and ordered[low] == ordered[high - 1]
        if high - low == count or is_whittling or not deviation:
            unit = deviation or ordered.std(ddof=1) or 1.0
            return Fence(mean, mean, unit, ordered[start], ordered[stop - 1])
        start, stop = low, high
