"""Page charts on daily counts at many places, each against its own week."""

from dataclasses import dataclass

import numpy as np

from tapmine_kernels.baselines import FARTHEST_SDS
from tapmine_kernels.charts import PAGE, advance_charts
from tapmine_kernels.jit import Bools, Float32s, Float64s, Int64s

FIRST_DAYS = 10
GUARD_DAYS = 3  # The latest days stay out of the baseline, or a wave would hide itself.
FADING = 1 - 1 / 56
# Weights of what is presumed, in counts: of any place, of a flat week, and of the city's week and
# spread at one place.
UNSEEN, FLAT_WEEK, CITY_WEEK, CITY_SPREAD = 0.5, 20, 10, 10
FRESH_STARTS = 0.35  # A busy chart alarms falsely at about this share of e^-limit a day.
LOWEST_LIMIT = 2.0
STEADIEST = 0.8
LARGEST_RATIO = 6  # Of a wave to the usual count, where counts are rare.


@dataclass(frozen=True)
class Watched:
    """All but `limits` are `[day, place]`. Statistics and limits are log likelihood ratios."""

    expected: Float32s
    statistic: Float32s
    alarms: Bools
    limits: Float64s


def _expected(seen: Float64s, exposed: Float64s, weekday: int) -> Float64s:
    """Return each place's count for a unit of exposure, from its counts by weekday."""
    totals = seen.sum(axis=1)
    week = (totals + FLAT_WEEK) / (totals.sum() / exposed.sum() * exposed + FLAT_WEEK)
    rate = (seen.sum(axis=0) + UNSEEN) / (exposed @ week) * week[weekday]
    return rate * (seen[weekday] + CITY_WEEK) / (rate * exposed[weekday] + CITY_WEEK)  # type: ignore[no-any-return]


def watch_counts(days: Int64s, counts: Float32s, exposure: Float64s, budget: float) -> Watched:
    """Chart `counts[day, place]`, which grow with `exposure[day]`, for `budget` alarms a day.

    A day's result depends on no later day, nor on places that are still unseen.
    """
    found = Watched(
        np.zeros_like(counts),
        np.zeros_like(counts),
        np.zeros(counts.shape, bool),
        np.zeros(len(days)),
    )
    places = counts.shape[1]
    seen, exposed = np.zeros((7, places)), np.zeros(7)
    squares, means, state = np.zeros(places), np.zeros(places), np.zeros((1, places), np.float32)
    spread = np.ones(places)
    for today in range(GUARD_DAYS, len(days)):
        old = today - GUARD_DAYS
        for ledger in (seen, exposed, squares, means):
            ledger *= FADING
        seen[days[old] % 7] += counts[old]
        exposed[days[old] % 7] += exposure[old]
        history = seen.sum(axis=0)
        is_known = history > 0
        if old < FIRST_DAYS // 2 or not is_known.any():
            continue
        mean = exposure[today] * _expected(seen, exposed, days[today] % 7)
        found.expected[today] = mean
        old_mean = found.expected[old] * is_known
        errors = (counts[old] - old_mean) ** 2 * (old_mean > 0)
        squares += np.minimum(errors, FARTHEST_SDS**2 * spread * (old_mean + 1))
        means += old_mean
        # Each place counts for no more than a fairly busy one.
        weights = (1 / (1 + means / CITY_SPREAD))[is_known]
        city = (squares[is_known] @ weights + CITY_SPREAD) / (
            means[is_known] @ weights + CITY_SPREAD
        )
        spread = np.maximum(
            1, (squares + CITY_SPREAD * max(float(city), 1)) / (means + CITY_SPREAD)
        )
        if today < FIRST_DAYS:
            continue

        # A negative binomial count, whose variance is `spread` times its mean.
        spread = np.maximum(spread, 1 + mean / (history + UNSEEN))
        ratio = np.minimum(LARGEST_RATIO, 1 + 2 * np.sqrt(spread / mean))
        widening = np.log1p((ratio - 1) * (1 - 1 / spread))
        evidence = np.array([np.log(ratio) - widening, -mean / (spread - 1) * widening])
        # Regulars make counts steadier than chance, and a rise in those says more.
        slope, offset = (evidence / np.clip(city, STEADIEST, 1)).astype(np.float32)[:, None]
        starts = FRESH_STARTS * -np.expm1(-3 * (mean / spread)[is_known]).sum()
        limit = found.limits[today] = max(np.log(starts / budget), LOWEST_LIMIT)
        found.statistic[today] = np.maximum(0, state + slope * counts[today] + offset)
        step = slice(today, today + 1)
        advance_charts(
            counts[step], slope, offset, PAGE, limit, state, 0, places, found.alarms[step]
        )
    return found
