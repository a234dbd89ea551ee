"""Black holes and volcanoes: hours in which far more arrive than usual, or far more leave."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tapmine.database.places import SMALLEST_SHOWN_COUNT
from tapmine.monitor.traffic import Traffic
from tapmine_kernels.jit import Float64s, Int64s, Uint32s

HISTORY_DAYS, FIRST_DAYS, MOST_LIKE_DAYS = 28, 3, 5
# Distances between days: the share of rides that would have to move to another hour.
LIKE_MARGIN, SAME_WEEKDAY_BONUS, UNLIKE = 0.06, 0.02, 0.12
BUSIEST_HOUR = 1.5
DAY_TO_DAY_SPREAD = 0.1  # Of a busy region's count, beyond chance.
HEAVIER = 1.12  # People travel in groups, so the far tail falls more slowly than the near one.
TAIL_RANKS = (4, 32)
# A town has too few high counts to show a tail, yet each of its hours is a chance of an alarm.
FEWEST_CHANCES = 300


@dataclass(frozen=True)
class Scan:
    """A day's `[region, hour, side]` against the days most like it."""

    today: Traffic
    counts: Uint32s
    usual: Uint32s  # The sum over those days.
    scale: Float64s  # From that sum to today's city, for each hour and side.
    cells: Int64s  # Flat indexes of the counts that are above the usual.
    evidence: Float64s  # Their log likelihood ratios.

    @property
    def tail(self) -> tuple[float, float]:
        """The evidence at the lower of TAIL_RANKS, and how much more makes it e times as rare."""
        high, low = TAIL_RANKS
        top = np.sort(np.append(self.evidence, np.zeros(low)))
        # The median of the k-th highest is exceeded k - 1/3 times on average.
        return float(top[-low]), float((top[-high] - top[-low]) / np.log(low / (high - 1 / 3)))


def like_days(today: Traffic, earlier: Sequence[Traffic]) -> list[Traffic]:
    """Choose by the city's own rhythm, which knows weekends and holidays without a calendar."""
    number, rides = today.day.number, today.day.ride_count
    earlier = [
        other
        for other in earlier
        if number - other.day.number <= HISTORY_DAYS and other.day.ride_count * 5 > rides
    ]
    if len(earlier) < FIRST_DAYS:
        return []
    profiles = np.array([each.totals[:, 0] for each in (today, *earlier)], float)
    profiles /= np.maximum(profiles.sum(axis=1, keepdims=True), 1)
    ages = number - np.array([other.day.number for other in earlier])
    distance = np.abs(profiles[1:] - profiles[0]).sum(axis=1) / 2
    if ages.max() < 7 and distance.min() > UNLIKE:  # The first weekend.
        return []
    distance += SAME_WEEKDAY_BONUS * (ages % 7 > 0)
    nearest = np.argsort(distance, kind="stable")[:MOST_LIKE_DAYS]
    return [earlier[i] for i in nearest if distance[i] <= distance.min() + LIKE_MARGIN]


def scan_day(today: Traffic, like: Sequence[Traffic]) -> Scan:
    counts = today.counts()
    usual = np.zeros(counts.shape, np.uint32)
    for other in like:
        usual += other.counts_like(today)
    usual_totals = sum(other.totals for other in like)
    # An hour that was all but empty on those days takes the whole day's scale.
    whole = today.totals.sum() / max(float(np.sum(usual_totals)), 1)
    scale = (today.totals + whole * 20) / (usual_totals + 20)
    scale = np.minimum(scale, BUSIEST_HOUR * whole)  # Else a small city's crowd would hide itself.
    cells = np.flatnonzero(counts >= SMALLEST_SHOWN_COUNT)

    def excess(cells: Int64s) -> Float64s:
        return counts.take(cells) - usual.take(cells) * scale.take(cells % scale.size)

    # People who only change vehicles swell both sides, and are no crowd.
    cells = cells[excess(cells) > 2 * np.maximum(excess(cells ^ 1), 0)]
    now, then = counts.take(cells).astype(float), usual.take(cells).astype(float)
    ratio = scale.take(cells % scale.size)
    pooled = (now + then) / (1 + ratio)
    evidence = now * np.log(now / (pooled * ratio)) + then * np.log(np.maximum(then, 1) / pooled)
    evidence /= 1 + DAY_TO_DAY_SPREAD**2 * then * ratio
    return Scan(today, counts, usual, scale, cells, evidence)


def threshold_from(tails: Sequence[Sequence[float]], budget: float) -> float:
    """Extend recent days' tails, today's last, to the budget. A day that fits badly raises it."""
    floor, slope = np.median(tails[-HISTORY_DAYS:], axis=0)
    usual = floor + HEAVIER * slope * np.log(TAIL_RANKS[1] / budget)
    usual = max(usual, np.log(FEWEST_CHANCES / budget))
    return float(usual * max(1, (tails[-1][0] + 1) / (floor + 1) / 1.2))
