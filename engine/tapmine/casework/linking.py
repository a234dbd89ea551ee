"""Join the cells of a map of descriptions into series, wherever one offender is the likelier story.

An offender has one true value of each trait. A witness gives it, roughly, or else makes a slip and
gives anyone's. A trait's `fit` is [reports, true values]: how much likelier a report is given
that value than given a stranger. It is 1 throughout for a gap, which so counts for nothing.
The prior is Ewens's: a report joins a series in proportion to its size, or a new one to `novelty`.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from tapmine.casework.encoding import Column, Figures
from tapmine_kernels.jit import Bools, Float64s, Int32s, Int64s

TRUE_FIGURES = 20
# Weight of a value that no report gives, so that a few reports that all agree count as agreeing.
UNSEEN_REPORTS = 4
USUAL_SLIPS = 0.15
SLIP_RATES = (0.04, 0.08, USUAL_SLIPS, 0.25, 0.4, 0.6, 0.8, 0.97)
ERROR_SCALES = (0.6, 1.0, 1.6)
LEAST_NOVELTY = 3.0
MOST_NOVELTY_A_REPORT = 0.12
ROUNDS = 3
# A report stays alone unless it is at least this likely to belong to one series.
LEAST_BELONGING = 0.4
# Evidence against a value stops here, so the pull of large series on each other must stop sooner.
MOST_LOG_ODDS = 100
MOST_GROUPS = 1_200
BLOCK_REPORTS = 256
LEARNING_REPORTS = 500


class _Trait:
    def __init__(self, column: Column) -> None:
        if isinstance(column, Figures):
            shares = (np.arange(TRUE_FIGURES) + 0.5) / TRUE_FIGURES
            usual = np.nanquantile(column.values, shares, method="nearest")
            truths, repeats = np.unique(usual, return_counts=True)
            counts = repeats * column.is_known.sum() / TRUE_FIGURES
            apart = (column.values[:, None] - truths) / column.errors[:, None]
            nears = [np.exp(-0.5 * (apart / scale).clip(-30, 30) ** 2) for scale in ERROR_SCALES]
        else:
            nears = [column.encoded()]
            counts = np.nansum(nears[0], axis=0, dtype=np.float64) + 0.5
        self.prior = _normalised(np.append(counts, UNSEEN_REPORTS))
        # What `fit` would be if no witness slipped, for each size of error.
        self._ratios = [
            np.nan_to_num(near / (near @ self.prior)[:, None], nan=1.0)
            for near in (np.pad(near, ((0, 0), (0, 1))) for near in nears)
        ]
        self.fit = _with_slips(self._ratios[len(nears) // 2], USUAL_SLIPS)

    def _weigh(self, fit: Float64s, groups: Int64s) -> tuple[Float64s, float]:
        cells = groups[:, None] * len(self.prior) + np.arange(len(self.prior))
        sums = np.bincount(cells.ravel(), np.log(fit).ravel()).reshape(-1, len(self.prior))
        top = sums.max(axis=1, keepdims=True)
        weights = np.exp((sums - top).clip(-MOST_LOG_ODDS)) * self.prior
        return weights, top.sum() + np.log(weights.sum(axis=1)).sum()

    def beliefs(self, groups: Int64s) -> Float64s:
        """Return the probability of each true value, for each group of reports."""
        return _normalised(self._weigh(self.fit, groups)[0])

    def learn(self, rows: Int64s, groups: Int64s) -> None:
        """Trust this trait as far as the reports of a group agree on it."""
        best = max(
            product(self._ratios, SLIP_RATES),
            key=lambda option: self._weigh(_with_slips(option[0][rows], option[1]), groups)[1],
        )
        self.fit = _with_slips(*best)


def _with_slips(ratios: Float64s, slips: float) -> Float64s:
    return (1 - slips) * ratios + slips


def _normalised(weights: Float64s) -> Float64s:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _renumbered(groups: Int32s | Int64s) -> Int64s:
    return np.unique(groups, return_inverse=True)[1]


def link_reports(columns: Sequence[Column], cells: Int32s) -> Int64s:
    """Return a series number for each report, starting from its cell of the map."""
    traits = [_Trait(column) for column in columns if column.is_known.any()]
    groups = _renumbered(cells)
    novelty = max(len(groups) / 8, LEAST_NOVELTY)
    for _ in range(ROUNDS):
        groups = _merged(traits, groups, novelty)
        best, _, is_new = _best_groups(traits, groups, novelty)
        is_new &= is_new.cumsum() <= MOST_GROUPS - groups.max()
        groups = _renumbered(np.where(is_new, -1 - np.arange(len(best)), best))
        novelty = _novelty(len(groups), int(groups.max()) + 1)
        # Whole groups, spread over all of them.
        sample = np.flatnonzero(groups % (len(groups) // LEARNING_REPORTS + 1) == 0)
        for trait in traits:
            trait.learn(sample, _renumbered(groups[sample]))
    best, belonging, is_new = _best_groups(traits, _merged(traits, groups, novelty), novelty)
    is_alone = is_new | (belonging < LEAST_BELONGING)
    return _renumbered(np.where(is_alone, -1 - np.arange(len(best)), best))


def _novelty(reports: int, series: int) -> float:
    """Return the `novelty` at which so many reports are expected to make so many series."""
    options = np.geomspace(LEAST_NOVELTY, max(reports * MOST_NOVELTY_A_REPORT, LEAST_NOVELTY), 50)
    # Slips split off reports that are no new offender, so the count of series runs high.
    return float(np.interp(0.8 * series, options * np.log1p(reports / options), options))


def _merged(traits: Sequence[_Trait], groups: Int64s, novelty: float) -> Int64s:
    """Join the two groups most likely to be one offender, while that is likelier than not."""
    beliefs = [trait.beliefs(groups) for trait in traits]
    sizes = np.bincount(groups)
    log_gamma = np.append([0, 0], np.log(np.arange(1, 2 * len(groups))).cumsum())

    def log_odds(some: Int64s) -> Float64s:
        ratios = np.ones((len(some), len(sizes)))
        for trait, belief in zip(traits, beliefs, strict=True):
            ratios *= belief[some] / trait.prior @ belief.T
        ways = log_gamma[sizes[some, None] + sizes] - log_gamma[sizes[some, None]]
        prior = np.minimum(ways - log_gamma[sizes], MOST_LOG_ODDS / 2)
        odds: Float64s = np.log(ratios.clip(1e-300) / novelty) + prior
        odds[:, sizes == 0] = odds[np.arange(len(some)), some] = -np.inf
        return odds

    joined = np.arange(len(sizes))
    odds = log_odds(joined)
    # Pairs that are each other's best choice have no part in other such pairs, so join all at once.
    while odds.max() > 0:
        best, each = odds.argmax(axis=1), np.arange(len(sizes))
        kept = np.flatnonzero((best[best] == each) & (each < best) & (odds[each, best] > 0))
        gone = best[kept]
        for trait, belief in zip(traits, beliefs, strict=True):
            belief[kept] = _normalised((belief[kept] * belief[gone] / trait.prior).clip(1e-90))
        sizes[kept], sizes[gone] = sizes[kept] + sizes[gone], 0
        each[gone] = kept
        joined = each[joined]
        odds[gone] = odds[:, gone] = -np.inf
        odds[kept] = log_odds(kept)
        odds[:, kept] = odds[kept].T
        if not len(kept):  # Rounding can leave a ring of choices among groups that tie.
            odds = np.minimum(odds, odds.T)
    return _renumbered(joined[groups])


def _best_groups(
    traits: Sequence[_Trait], groups: Int64s, novelty: float
) -> tuple[Int64s, Float64s, Bools]:
    """Return the group that, leaving a report itself aside, predicts it best; how likely it is to
    belong there; and whether a new series is likelier."""
    beliefs = [trait.beliefs(groups) for trait in traits]
    sizes = np.bincount(groups)
    best, top, total = groups.copy(), np.zeros(len(groups)), np.zeros(len(groups))
    for rows in np.array_split(np.arange(len(groups)), len(groups) // BLOCK_REPORTS + 1):
        odds, own_odds = (
            np.tile(sizes / novelty, (len(rows), 1)),
            (sizes[groups[rows]] - 1) / novelty,
        )
        for trait, belief in zip(traits, beliefs, strict=True):
            odds *= trait.fit[rows] @ belief.T
            own_odds /= (belief[groups[rows]] / trait.fit[rows]).sum(axis=1)
        odds[np.arange(len(rows)), groups[rows]] = own_odds
        best[rows], top[rows], total[rows] = odds.argmax(axis=1), odds.max(axis=1), odds.sum(axis=1)
    return best, top / (1 + total), top < 1
