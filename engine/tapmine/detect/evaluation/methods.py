"""The paper's table of detectors. Each is fitted on a fold's training side and judges its test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from time import perf_counter
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np
import polars as pl
lazy from sklearn.ensemble import IsolationForest
lazy from sklearn.exceptions import ConvergenceWarning
lazy from sklearn.linear_model import LogisticRegression
lazy from sklearn.neural_network import MLPClassifier
lazy from sklearn.tree import DecisionTreeClassifier
lazy from sklearn.utils.class_weight import compute_sample_weight

from tapmine.detect import ranker
from tapmine.detect.blocks import in_blocks, sample_rows
from tapmine.detect.card_days import CardDays, Span
from tapmine.detect.outliers.lof import Lof
from tapmine.detect.profiles import profile_cards
from tapmine.detect.svm import Scaler
from tapmine.detect.two_step import (
    examples,
    fit_ranker,
    fit_screen,
    past_margin,
    pool_days,
    pool_size,
)
from tapmine.job.outliers import Outliers
from tapmine.job.schema import Job
from tapmine_kernels.jit import Bools, Float32s, Float64s, Uint64s

# Positive for a card-day that the model flags.
Decide = Callable[[Float32s], Float64s]

SCREENS = ("One-class SVM", "LOF", "Isolation forest")
CLASSIFIERS = ("Logistic regression", "Decision tree", "SVM", "Neural network")
# As in the paper.
PAIRINGS = dict.fromkeys(SCREENS[:2], CLASSIFIERS[:3])
DEFAULT = "tapmine's default"
METHOD_COUNT = len(SCREENS) + len(CLASSIFIERS) + sum(map(len, PAIRINGS.values())) + 1
LEAF_DAYS = 20
HIDDEN_UNITS, EPOCHS = 32, 60


@dataclass(frozen=True)
class Judged:
    """One method's answers for a fold's test cards, in order of key."""

    method: str
    scores: Float64s
    flagged: Bools
    seconds: float


@dataclass(frozen=True)
class Trial:
    """One fold. `labels`, `pool` and `thieves` hold none of the cards in `test`."""

    job: Job
    earlier: Span
    later: Span
    labels: pl.DataFrame
    pool: CardDays  # Earlier days of a sample of the cards that are not known thieves.
    thieves: Float32s
    test: CardDays

    @cached_property
    def cards(self) -> Uint64s:
        return np.unique(self.test.keys)

    def judge_all(self) -> Iterator[Judged]:
        yield from self._judge_by_days()
        yield self._judge_by_default()

    def _judge_by_default(self) -> Judged:
        started, job, labels = perf_counter(), self.job, ranker.card_labels(self.labels)
        drawn, share = np.unique(self.pool.keys), self.earlier.share(pool_size(job.paper))
        taught = profile_cards(job, self.earlier.days, np.union1d(drawn, labels["card_key"]))
        sample = taught.filter(np.isin(taught["card_key"], drawn))
        labelled = taught.join(labels.select("card_key", "is_thief"), on="card_key")
        fitted = ranker.fit(sample, labelled, len(drawn) / share, share, job.seed)
        busy = profile_cards(job, self.later.days, self.cards)
        log_odds = np.full(len(self.cards), -np.inf)
        log_odds[np.searchsorted(self.cards, busy["card_key"])] = fitted.score(busy)
        return Judged(DEFAULT, log_odds, log_odds > 0, perf_counter() - started)

    def _judge_by_days(self) -> Iterator[Judged]:
        """A card is flagged if any of its days is, and is scored by its highest days."""
        everything = np.ones(len(self.test), bool)
        for name in CLASSIFIERS:
            yield self._classify(name, name, self.thieves, self.pool.rows, everything, 0)
        for name in SCREENS:
            started = perf_counter()
            screen = self._fit_screen(name)
            decisions = screen(self.test.rows)
            yield self._by_card(
                name, np.maximum(decisions, 0), decisions > 0, perf_counter() - started
            )
            if name in PAIRINGS:
                # Enough to leave twice the days that the second step takes.
                count = int(2 * self.job.paper.other_days / self.job.paper.nu)
                rows = (self.thieves, sample_rows(self.pool.rows, count, self.job.seed))
                thieves, others = (side[screen(side) > 0] if len(side) else side for side in rows)
                seconds = perf_counter() - started
                for second in PAIRINGS[name]:
                    pair = f"{name} + {second if second.isupper() else second.lower()}"
                    yield self._classify(pair, second, thieves, others, decisions > 0, seconds)

    def _classify(
        self,
        method: str,
        name: str,
        thieves: Float32s,
        others: Float32s,
        odd: Bools,
        spent_s: float,
    ) -> Judged:
        started, decisions = perf_counter(), np.full(len(odd), -np.inf)
        if odd.any() and (known := examples(thieves, others, self.job.paper, self.job.seed)):
            decide = self._fit_classifier(name, *known)
            decisions[odd] = in_blocks(decide, self.test.rows[odd], self.job.resources.thread_count)
        seconds = spent_s + perf_counter() - started
        return self._by_card(method, past_margin(decisions), decisions > 0, seconds)

    def _by_card(self, method: str, evidence: Float64s, flagged: Bools, seconds: float) -> Judged:
        scores = pool_days(self.test.keys, evidence, self.job.paper.pooled_days)
        return Judged(
            method, scores, pool_days(self.test.keys, flagged.astype(float), 1) > 0, seconds
        )

    def _fit_screen(self, name: str) -> Decide:
        """Each screen passes on about the share `nu` of its training days."""
        sample = sample_rows(self.pool.rows, self.job.paper.screen_days, self.job.seed)
        if name == "One-class SVM":
            svm = fit_screen(sample, self.job.paper, self.job.seed)
            return partial(
                in_blocks, lambda rows: -svm.decision(rows), threads=self.job.resources.thread_count
            )
        if name == "LOF":
            lof = Lof.fit(
                sample.astype(np.float64),
                Outliers(),
                self.job.seed,
                self.job.resources.thread_count,
            )

            def oddness(rows: Float32s) -> Float64s:
                return np.log(
                    lof.judge(rows.astype(np.float64), self.job.resources.thread_count)[0]
                )
        else:
            forest = IsolationForest(random_state=self.job.seed).fit(sample)

            def oddness(rows: Float32s) -> Float64s:
                return -in_blocks(forest.score_samples, rows, self.job.resources.thread_count)

        boundary = np.quantile(oddness(sample), 1 - self.job.paper.nu)
        return lambda rows: oddness(rows) - boundary

    def _fit_classifier(self, name: str, rows: Float32s, is_thief: Bools) -> Decide:
        """In each, the two classes weigh the same."""
        if name == "SVM":
            return fit_ranker(rows, is_thief, self.job.paper).decision
        models: dict[str, Any] = {
            "Logistic regression": LogisticRegression(max_iter=300),
            "Decision tree": DecisionTreeClassifier(min_samples_leaf=LEAF_DAYS),
            "Neural network": MLPClassifier([HIDDEN_UNITS], alpha=0.01, max_iter=EPOCHS),
        }
        scaler, model = Scaler.fit(rows), models[name].set_params(random_state=self.job.seed)
        with catch_warnings():
            simplefilter("ignore", ConvergenceWarning)  # Stopping early keeps the network general.
            model.fit(scaler(rows), is_thief, compute_sample_weight("balanced", is_thief))
        # From -1 to 1, like an SVM between its margins.
        return lambda rows: np.asarray(2 * model.predict_proba(scaler(rows))[:, 1] - 1)
