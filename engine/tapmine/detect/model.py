"""The default ranker: log odds as a sum of one broken line for each sign.

Without labels the lines are those of `signs.py`. Labels bend them, the further the more there are.
An unlabelled card may be a thief who has not been caught.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from tapmine.detect.signs import SIGNS, Sign
from tapmine_kernels.evidence import MARKS, OF_THE_DAY
from tapmine_kernels.jit import Bools, Float32s, Float64s, frozen
from tapmine_kernels.lines import climb

STARTS = np.cumsum([1, *(len(sign.knots) - 1 for sign in SIGNS)])
PRIOR = np.concatenate([[-14.5], *(np.broadcast_to(s.rises, len(s.knots) - 1) for s in SIGNS)])
MAY_ONLY_RISE = np.repeat([False, *(sign.only_rises for sign in SIGNS)], np.diff([0, *STARTS]))
LOWEST_BUSY_SCORE = -16.0
# How far labels may move the base, and each rise; and how alike neighbouring rises move.
BASE_DEVIATION, RISE_DEVIATION, SMOOTHNESS = 3.0, 1.1, 0.3
# Of all cards, thieves are taken to be this share, or else this many more than are labelled.
THIEF_SHARE, FEWEST_UNCAUGHT, MOST_CAUGHT = 1 / 800, 20, 0.6
# For each labelled thief, this many labels are expected on cards whose rides do not show why.
# It is generous, so that a few labels on ordinary riders teach nothing.
STRAY_LABELS = 0.6
HALF_TRUST_LABELS = 5
MOST_STEPS, SETTLED, NEGLIGIBLE_INFORMATION = 30, 0.05, 1e-4


def _values(profiles: pl.DataFrame, sign: Sign) -> Float32s:
    values = profiles[sign.name].to_numpy()
    return values * profiles["trust"].to_numpy() if sign.name in MARKS[OF_THE_DAY:] else values


@dataclass(frozen=True)
class Model:
    weights: Float64s  # The base, then each sign's rises.

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        return cls(np.concatenate([[data["base"]], *(data[s.name]["rises"] for s in SIGNS)]))

    def to_data(self) -> dict[str, Any]:
        lines = zip(SIGNS, np.split(self.weights, STARTS)[1:-1], strict=True)
        signs = {sign.name: {"knots": sign.knots, "rises": rises.tolist()} for sign, rises in lines}
        return {"base": self.weights[0], **signs}

    def parts(self, profiles: pl.DataFrame) -> Iterator[Float64s]:
        """Yield each sign's part of the cards' scores."""
        for sign, (first, end) in zip(SIGNS, pairwise(STARTS), strict=True):
            values = frozen(_values(profiles, sign).astype(np.float32, copy=False))
            yield climb(values, np.array(sign.knots, np.float64), self.weights[first:end])

    def score(self, profiles: pl.DataFrame) -> Float64s:
        """Return each card's log odds, eased so that they stay above LOWEST_BUSY_SCORE."""
        total = sum(self.parts(profiles), self.weights[0])
        return np.logaddexp(total, LOWEST_BUSY_SCORE)


UNTAUGHT = Model(PRIOR)


def _ramps(profiles: pl.DataFrame) -> Float32s:
    """Return `[card, weight]`: how much of each rise each card has climbed."""
    ramps = np.ones((len(PRIOR), profiles.height), np.float32)
    for sign, (first, end) in zip(SIGNS, pairwise(STARTS), strict=True):
        knots = np.array(sign.knots, np.float32)[:, None]
        ramps[first:end] = (_values(profiles, sign) - knots[:-1]) / np.diff(knots, axis=0)
    return np.ascontiguousarray(ramps.clip(0, 1).T)


@cache
def _stiffness() -> Float64s:
    """Return the inverse covariance of the weights about PRIOR."""
    sign_of = np.repeat(np.arange(len(STARTS)), np.diff([0, *STARTS]))
    apart = abs(np.subtract.outer(np.arange(len(PRIOR)), np.arange(len(PRIOR))))
    covariance = RISE_DEVIATION**2 * SMOOTHNESS**apart * np.equal.outer(sign_of, sign_of)
    covariance[0, 0] = BASE_DEVIATION**2
    return np.asarray(np.linalg.inv(covariance), np.float64)


@dataclass(frozen=True)
class Lesson:
    """Profiles to learn from. An unlabelled one may stand for several cards."""

    ramps: Float32s
    is_thief: Bools
    is_cleared: Bools
    stands_for: Float64s
    cards: float  # In the whole city.

    @classmethod
    def of(cls, profiles: pl.DataFrame, cards: float) -> Self:
        """`profiles` also has `is_thief`, which is null without a label, and `stands_for`."""
        is_thief = profiles["is_thief"]
        thieves, cleared = (flag.fill_null(False).to_numpy() for flag in (is_thief, ~is_thief))
        return cls(_ramps(profiles), thieves, cleared, profiles["stands_for"].to_numpy(), cards)

    def fit(self, hidden: Bools) -> Model:
        """Find the likeliest lines by Fisher scoring, as if `hidden` rows had no label."""
        is_thief, is_cleared = self.is_thief & ~hidden, self.is_cleared & ~hidden
        if not (is_thief.any() or is_cleared.any()):
            return UNTAUGHT
        # A thief has a label with chance `caught`, and any card with chance `stray`.
        known = float(self.stands_for @ is_thief)
        share = min(known / max(self.cards * THIEF_SHARE, known + FEWEST_UNCAUGHT), MOST_CAUGHT)
        stray = STRAY_LABELS * known / max(float(self.stands_for.sum()), 10 * known) + 1e-12
        # A review finds nearly every thief, so a cleared card says more than an unlabelled one.
        caught = np.where(is_cleared, 0.95, share)
        stiffness = _stiffness() * (1 + HALF_TRUST_LABELS / (known + self.stands_for @ is_cleared))

        def judge(weights: Float64s) -> tuple[float, Float64s, Float64s]:
            thief = 0.5 + 0.5 * np.tanh((self.ramps @ weights.astype(np.float32)) / np.float64(2))
            labelled = stray + caught * thief
            loss = -self.stands_for @ np.log(np.where(is_thief, labelled, 1 - labelled))
            return loss + (weights - PRIOR) @ stiffness @ (weights - PRIOR) / 2, thief, labelled

        weights = PRIOR
        loss, thief, labelled = judge(weights)
        for _ in range(MOST_STEPS):
            slope = caught * thief * (1 - thief)
            worth = self.stands_for * slope / (labelled * (1 - labelled))
            pull = (worth * (is_thief - labelled)).astype(np.float32) @ self.ramps
            pull = pull - stiffness @ (weights - PRIOR)
            # Cards that are plainly ordinary would not change the step's direction.
            rows = np.flatnonzero(worth * slope > NEGLIGIBLE_INFORMATION)
            scaled = self.ramps[rows] * np.sqrt(worth * slope)[rows, None].astype(np.float32)
            free = np.flatnonzero(~MAY_ONLY_RISE | (weights > 0) | (pull > 0))
            step = np.zeros(len(weights))
            step[free] = np.linalg.solve((scaled.T @ scaled + stiffness)[free][:, free], pull[free])
            for size in 0.5 ** np.arange(12):
                moved = weights + size * step
                moved[MAY_ONLY_RISE & (moved < 0)] = 0
                if (found := judge(moved))[0] < loss:
                    break
            else:
                break
            gain, weights, (loss, thief, labelled) = loss - found[0], moved, found
            if gain < SETTLED:
                break
        return Model(weights)
