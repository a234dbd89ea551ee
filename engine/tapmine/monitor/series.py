"""Chart many series, each with the model that is given or else learned from its own past."""

from dataclasses import dataclass, replace

import numpy as np

from tapmine.monitor.models import METHODS, Model, log_ratio, natural_shift, own_sd
from tapmine.monitor.run_lengths import threshold_for
from tapmine_kernels.baselines import FIRST_CYCLES, cycle_strength, learn_baselines
from tapmine_kernels.charts import chart_series
from tapmine_kernels.jit import Bools, Float64s, Int64s

FAMILIES = ("bernoulli", "poisson", "normal")
# Of quarters, working days, days, months and weeks; then the days and weeks of finer clocks.
USUAL_PERIODS = (4, 5, 7, 12, 24, 48, 52, 96, 168, 288, 336, 672, 2016)
LARGEST_SMALL_COUNT = 30
USUAL_QUIET_ROWS = 1000
ROUNDING = 1e-12  # Sums of logs must not miss a threshold that the product meets exactly.


@dataclass(frozen=True)
class Series:
    """Series `s` owns rows `offsets[s]:offsets[s + 1]`: at least one, finite, in time order."""

    offsets: Int64s
    values: Float64s
    ticks: Int64s  # Steps of the clock, which count the rows that are absent too.

    def each_row(self, by_series: np.ndarray) -> np.ndarray:
        return np.repeat(by_series, np.diff(self.offsets))

    def all_rows(self, holds: Bools) -> np.ndarray:
        return np.logical_and.reduceat(holds, self.offsets[:-1])


@dataclass(frozen=True)
class Charted:
    expected: Float64s
    statistic: Float64s
    alarm: Bools
    threshold: float
    families: Int64s  # For each series, its place in FAMILIES.
    periods: Int64s


def _families(series: Series, model: Model, is_whole: Bools) -> Int64s:
    means = [mean for mean in (model.before, model.after) if mean is not None]
    if model.family or model.sd or min(means, default=1) <= 0:
        return np.full(len(is_whole), FAMILIES.index(model.family or "normal"))
    is_count = is_whole & series.all_rows(series.values >= 0)
    is_binary = is_count & series.all_rows(series.values <= 1) & (max(means, default=0) < 1)
    level = np.add.reduceat(series.values, series.offsets[:-1]) / np.diff(series.offsets)
    return np.select([is_binary, is_count & (level <= LARGEST_SMALL_COUNT)], [0, 1], 2)


def _cycles(series: Series, period: int | None) -> tuple[Int64s, Int64s]:
    """Return each series' period and each row's phase, by the clock or by counting rows.

    Counting rows suits a series that skips the same times in every cycle, such as weekends.
    A given period may be a day, so its week is tried too.
    """
    lengths = np.diff(series.offsets)
    rows = np.arange(len(series.values)) - series.each_row(series.offsets[:-1])
    clocks = [series.ticks] if np.array_equal(series.ticks, rows) else [series.ticks, rows]
    periods, phases = np.ones_like(lengths), np.zeros_like(rows)
    best, strength = np.zeros((2, len(lengths)))
    for candidate in (period, 7 * period)[: 1 + (period > 1)] if period else USUAL_PERIODS:
        # A cycle that nobody named has to stand well clear of chance.
        chance = (20 + 6 * np.sqrt(candidate)) / (lengths + 30) + 0.02
        fits = lengths >= candidate * FIRST_CYCLES
        for clock in clocks if fits.any() else ():
            cycle_strength(series.offsets, series.values, clock, candidate, strength)
            better = fits & (strength > best + (1 - best) * chance)
            if candidate == period:
                better = fits & ((periods == 1) | (strength > best))
            if better.any():
                best[better], periods[better] = strength[better], candidate
                phases = np.where(series.each_row(better), clock % candidate, phases)
    return periods, phases


def _evidence(
    model: Model, family: str, values: Float64s, expected: Float64s, sd: Float64s, sign: int
) -> np.ndarray:
    if model.method != "shewhart":
        shift = natural_shift(family, expected, model.after, sd, sign)
        return np.asarray(log_ratio(family, values, expected, shift, sd))
    if family == "normal" or model.before is not None:
        return sign * (values - expected) / sd
    # Anscombe's root gives small counts the tails that a limit of 3 presumes.
    gap = 2 * (np.sqrt(values + 3 / 8) - np.sqrt(expected + 3 / 8))
    return np.asarray(sign * gap * own_sd(family, expected) / sd)


def _default_threshold(model: Model, quiet_rows: float | None) -> float:
    if model.method == "shewhart" and quiet_rows is None:
        return 3.0
    is_whole = model.before is not None and (model.sd or model.family in FAMILIES[:2])
    sides = "both" if len(model.signs) == 2 else "up"
    # A learned chart looks for a shift of one deviation, whatever the family.
    watched = model if is_whole else Model(model.method, direction=sides)
    return threshold_for(watched, USUAL_QUIET_ROWS if quiet_rows is None else quiet_rows)


def chart(
    series: Series,
    model: Model,
    threshold: float | None = None,
    period: int | None = None,
    quiet_rows: float | None = None,
) -> Charted:
    """Chart each series. Without a `threshold`, false alarms come once in `quiet_rows`."""
    values = series.values
    is_whole = series.all_rows(values == np.rint(values))
    families = _families(series, model, is_whole)
    if len(set(families)) == 1:
        model = replace(model, family=FAMILIES[families[0]])
    threshold = _default_threshold(model, quiet_rows) if threshold is None else threshold
    limit = model.limit(threshold) - ROUNDING
    periods, phases = _cycles(series, period if model.before is None else period or 1)

    first = np.abs(values[series.offsets[:-1]])
    # Whole numbers hide a spread of under about one unit.
    least_sd = np.where(is_whole, 0.7, np.maximum(first * 1e-9, 1e-50))
    least_sd = np.where(families == 2, model.sd or least_sd, 1.0)
    expected, sd, persistence = np.zeros((3, len(values)))
    settled = 12.0 if model.method == "shewhart" else max(12.0, 2 * limit)
    learn_baselines(
        *(series.offsets, values, phases, periods, families < 2, least_sd, settled),
        *(expected, sd, persistence),
    )
    # Errors that persist from row to row carry less news than independent ones.
    # Shewhart's chart does not add them up, and takes half the allowance.
    sd *= ((1 + persistence) / (1 - persistence)) ** (0.25 if model.method == "shewhart" else 0.5)
    if model.before is not None:
        expected[:] = model.before

    evidence = np.zeros((len(model.signs), len(values)))
    for number in np.unique(families):
        family, rows = FAMILIES[number], series.each_row(families == number)
        if family == "bernoulli" and model.before is None:
            seen = np.arange(len(values)) - series.each_row(series.offsets[:-1])
            expected[rows] = np.minimum(expected, 1 - 0.5 / np.clip(seen, 10, 300))[rows]
        if model.sd:
            sd[rows] = model.sd
        elif family == "bernoulli" or (family == "poisson" and model.before is not None):
            sd[rows] = own_sd(family, expected[rows])
        for side, sign in enumerate(model.signs):
            found = _evidence(model, family, values[rows], expected[rows], sd[rows], sign)
            evidence[side, rows] = np.nan_to_num(found)

    statistic = np.zeros(len(values))
    chart_series(series.offsets, evidence, METHODS[model.method], limit, statistic)
    alarm = statistic >= limit
    if model.method != "shewhart":
        statistic = np.exp(np.minimum(statistic, 700))
    statistic[alarm] = np.maximum(statistic[alarm], threshold)
    return Charted(expected, statistic, alarm, threshold, families, periods)


def describe(charted: Charted) -> str:
    families = " or ".join(FAMILIES[number] for number in np.unique(charted.families))
    cycles = " or ".join(str(period) for period in np.unique(charted.periods) if period > 1)
    return (
        f"Model: {len(charted.periods):,} series, {families or 'no data'}, "
        f"{f'a cycle of {cycles}' if cycles else 'no cycle'}, threshold {charted.threshold:.4g}."
    )
