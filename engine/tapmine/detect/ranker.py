"""Fit the default ranker to a city's labels, and score cards so that none sees its own label."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tapmine.database.keys import is_among
from tapmine.detect.model import UNTAUGHT, Lesson, Model
from tapmine.detect.signs import SIGNS
from tapmine_kernels.jit import Float64s, Int64s, Uint64s

FOLDS = 5
# Of the unlabelled cards: the highest, about twice as many near them, and some of all the rest.
SURE_ROWS, EVEN_ROWS = 1000, 1000
MOST_LABELLED_ROWS = 3000  # Of each label.


def fold_of(keys: Uint64s) -> Int64s:
    return (keys % np.uint64(FOLDS)).astype(np.int64)


def lots(keys: Uint64s, seed: int) -> Float64s:
    """Draw each card a number from 0 to 1 that depends on nothing but its key and the seed."""
    multiplier = np.random.default_rng(seed).integers(2**64, dtype=np.uint64) | np.uint64(1)
    return (keys * multiplier) / 2.0**64


def card_labels(labels: pl.DataFrame) -> pl.DataFrame:
    """Return a row a card. One that was ever labelled a thief is one."""
    merged = labels.group_by("card_key").agg(
        pl.col("is_thief").any(), reviewed_through=pl.coalesce("reviewed_through", "day").max()
    )
    return merged.sort("card_key")


@dataclass(frozen=True)
class Ranker:
    models: list[Model]  # Without each fold's labels; and last, with all.
    labelled: Uint64s

    @classmethod
    def from_data(cls, data: list[dict[str, Any]], labelled: Uint64s) -> Self:
        return cls([Model.from_data(model) for model in data], labelled)

    def to_data(self) -> list[dict[str, Any]]:
        return [model.to_data() for model in self.models]

    def judges(self, profiles: pl.DataFrame) -> Int64s:
        """Return which of `models` scores each card."""
        is_labelled = profiles.select(is_among(self.labelled)).to_series().to_numpy()
        return np.where(is_labelled, fold_of(profiles["card_key"].to_numpy()), FOLDS)

    def score(self, profiles: pl.DataFrame) -> Float64s:
        scores, judges = self.models[FOLDS].score(profiles), self.judges(profiles)
        for fold in np.unique(judges[judges < FOLDS]):
            rows = np.flatnonzero(judges == fold)
            scores[rows] = self.models[fold].score(profiles[rows])
        return scores

    def contributions(self, profiles: pl.DataFrame, usual: pl.DataFrame) -> Float64s:
        """Return what `[sign, card]` adds to the score of the one profile in `usual`."""
        found, judges = np.empty((len(SIGNS), profiles.height)), self.judges(profiles)
        for judge in np.unique(judges):
            rows, model = np.flatnonzero(judges == judge), self.models[judge]
            found[:, rows] = np.subtract([*model.parts(profiles[rows])], [*model.parts(usual)])
        return found


def _unlabelled_rows(sample: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Keep the cards that look most like thieves, who teach the most, and a few of the rest."""
    scores = UNTAUGHT.score(sample)
    places = np.argsort(np.argsort(-scores, kind="stable")) + 1.0
    chances = np.minimum(1, (SURE_ROWS / places) ** 1.5 + EVEN_ROWS / max(len(places), 1))
    is_kept = lots(sample["card_key"].to_numpy(), seed) < chances
    return sample.with_columns(stands_for=1 / (chances * share)).filter(is_kept)


def fit(
    sample: pl.DataFrame,
    labelled: pl.DataFrame,
    cards: float,
    share: float = 1,
    seed: int = 0,
    spread: Callable[..., Iterable[Model]] = map,
) -> Ranker:
    """Learn from `labelled`: profiles with `is_thief`.

    `sample` has the profiles of an even `share` of the city's `cards`, labelled or not.
    """
    keys = labelled["card_key"].sort().to_numpy()
    if not len(keys):
        return Ranker([UNTAUGHT] * (FOLDS + 1), keys)
    others = _unlabelled_rows(sample, share, seed).join(
        labelled, on="card_key", how="anti", maintain_order="left"
    )
    kept = pl.min_horizontal(1, MOST_LABELLED_ROWS / pl.len().over("is_thief"))
    known = labelled.sort("card_key").with_columns(stands_for=1 / kept)
    known = known.filter(pl.Series(lots(keys, seed)) * pl.col("stands_for") <= 1)
    rows = pl.concat([known, others], how="diagonal")
    lesson, folds = Lesson.of(rows, cards), fold_of(rows["card_key"].to_numpy())
    # Threads in the linear algebra would only spin, and change the last digits.
    with threadpool_limits(1, "blas"):
        return Ranker(list(spread(lesson.fit, (folds == fold for fold in range(FOLDS + 1)))), keys)
