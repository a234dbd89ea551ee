"""Split the labels by card and by time, try every method, and measure it."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from tapmine.database.results import Results
from tapmine.detect.card_days import CardDays, Span
from tapmine.detect.evaluation.methods import METHOD_COUNT, Judged, Trial
from tapmine.detect.evaluation.metrics import measure, percentiles
from tapmine.detect.two_step import pool_size, thieves_days
from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.progress import Log
from tapmine_kernels.jit import Bools, Int64s, Uint64s

FEWEST_THIEVES = 6
FEWEST_OTHERS = 30
Evaluation = dict[str, Any]


@dataclass(frozen=True)
class Split:
    """A fold's cards are tested on the later days, by models of the other folds' earlier days."""

    earlier: Span
    later: Span
    labels: pl.DataFrame
    pool: CardDays  # Earlier days of a sample of the cards that are not known thieves.
    test: CardDays  # Later days of every known thief, and of a sample of the rest.
    thieves: Uint64s  # Those that are tested.
    weight: float  # The cards that each of the rest stands for.
    job: Job

    def fold_of(self, cards: Uint64s) -> Int64s:
        """Keys are hashes, so remainders are even; thieves are few, so they are dealt in turn."""
        folds, rng = self.job.evaluate.folds, np.random.default_rng(self.job.seed)
        fold = (cards // np.uint64(1 + rng.integers(2**16)) % np.uint64(folds)).astype(np.int64)
        is_dealt = np.isin(cards, self.thieves)
        turns = rng.permutation(len(self.thieves)) % folds
        fold[is_dealt] = turns[np.searchsorted(self.thieves, cards[is_dealt])]
        return fold

    def trial(self, fold: int) -> Trial:
        job = self.job
        labels = self.labels.filter(self.fold_of(self.labels["card_key"].to_numpy()) != fold)
        return Trial(
            job,
            self.earlier,
            self.later,
            labels,
            self.pool[self.fold_of(self.pool.keys) != fold],
            thieves_days(self.earlier, labels, job.paper, job.seed).rows,
            self.test[self.fold_of(self.test.keys) == fold],
        )


def split_cards(job: Job, results: Results, labels: pl.DataFrame) -> Split:
    days = results.window(job.leads.window_days)
    cut = min(max(round(len(days) * (1 - job.evaluate.test_share)), 1), len(days) - 1)
    earlier, later = Span(results, days[:cut] or days), Span(results, days[cut:])
    known = np.unique(labels.filter("is_thief")["card_key"].to_numpy())
    of_thieves, drawn = later.of(known), later.some(job.evaluate.card_days, job.seed)
    thieves, rest = np.unique(of_thieves.keys), drawn[~np.isin(drawn.keys, known)]
    trained = len(np.unique(earlier.of(known).keys))
    if min(len(thieves), trained) < (fewest := max(FEWEST_THIEVES, job.evaluate.folds)):
        raise InputError(
            f"Too few labels to evaluate. Of {len(known):,} cards labelled as thieves, {trained:,} "
            f"rode on the training days and {len(thieves):,} on the test days, and each side needs "
            f"{fewest}. Add labels with `labels` or `tapmine verdict`, or raise leads.window_days."
        )
    pool = earlier.some(pool_size(job.paper), job.seed)
    pool = pool[~np.isin(pool.keys, known)]
    if min(len(np.unique(side.keys)) for side in (pool, rest)) < FEWEST_OTHERS * job.evaluate.folds:
        raise InputError(
            f"Too few cards to evaluate. Each side needs {FEWEST_OTHERS * job.evaluate.folds} "
            "that are not labelled as thieves. Add records, or raise evaluate.card_days."
        )
    test = CardDays.joined(of_thieves, rest)
    return Split(
        earlier, later, labels, pool, test, thieves, 1 / later.share(job.evaluate.card_days), job
    )


def compare_methods(job: Job, results: Results, labels: pl.DataFrame, log: Log) -> Evaluation:
    """Return the comparison as JSON-ready data, in which no card is named."""
    split = split_cards(job, results, labels)
    judged: dict[str, list[Judged]] = defaultdict(list)
    truths: list[Bools] = []
    with log.task("evaluate", job.evaluate.folds * METHOD_COUNT, "fits") as advance:
        for trial in map(split.trial, range(job.evaluate.folds)):
            truths.append(np.isin(trial.cards, split.thieves))
            weights = np.where(truths[-1], 1, split.weight)
            for each in trial.judge_all():
                judged[each.method].append(replace(each, scores=percentiles(each.scores, weights)))
                advance(1, 1)
    is_thief = np.concatenate(truths)
    weights = np.where(is_thief, 1, split.weight)

    def row(method: str, folds: list[Judged]) -> dict[str, Any]:
        scores = np.concatenate([fold.scores for fold in folds])
        flagged = np.concatenate([fold.flagged for fold in folds])
        seconds = round(sum(fold.seconds for fold in folds) / len(folds), 3)
        measures = measure(scores, flagged, is_thief, weights, job.evaluate.capacity, job.seed)
        return {"method": method, **measures, "seconds": seconds}

    return {
        "training_days": [str(split.earlier.days[end].date) for end in (0, -1)],
        "test_days": [str(split.later.days[end].date) for end in (0, -1)],
        "folds": job.evaluate.folds,
        "thieves": len(split.thieves),
        "cards": round(weights.sum()),
        "cards_scored": len(weights),
        "prevalence": len(split.thieves) / float(weights.sum()),
        "capacity": job.evaluate.capacity,
        "methods": [row(method, folds) for method, folds in judged.items()],
    }
