"""The local outlier factor (Breunig et al., 2000), made safe for piles of equal rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
lazy from sklearn.neighbors import NearestNeighbors
lazy from threadpoolctl import ThreadpoolController

from tapmine.detect.blocks import in_blocks, sample_rows
from tapmine.detect.svm import Scaler
from tapmine.job.outliers import Outliers
from tapmine_kernels.jit import Bools, Float64s, Int64s

USUAL_THRESHOLD = 1.5
# Rows are compared with all the others up to 50,000 rows, and then with a shrinking sample.
PAIRS = 50_000**2
FEWEST_FIT_ROWS = 5000
TREE_COLUMNS = 6  # With more, trying every pair beats a tree.
WIDEST_PILE = 1.0  # In standard deviations.
NEIGHBOUR = np.dtype([("point", int), ("distance", float), ("rows", int)])


@dataclass(frozen=True)
class Lof:
    """Equal rows are one point with a count.

    A pile of more than `neighbours` rows would be infinitely dense and make outliers of the rows
    beside it. It takes the radius that it would have as a single row, up to `WIDEST_PILE`.
    """

    scaler: Scaler
    points: Float64s
    counts: Int64s
    index: Any
    neighbours: int
    threshold: float
    radii: Float64s
    densities: Float64s

    @classmethod
    def fit(cls, rows: Float64s, settings: Outliers, seed: int, threads: int) -> Self:
        scaler = Scaler.fit(rows)
        sample = scaler(sample_rows(rows, max(FEWEST_FIT_ROWS, PAIRS // len(rows)), seed))
        points, counts = np.unique(sample, axis=0, return_counts=True)
        index = NearestNeighbors(
            n_neighbors=min(settings.neighbours + 1, len(points)),
            algorithm="kd_tree" if rows.shape[1] <= TREE_COLUMNS else "brute",
        ).fit(points)
        threshold = USUAL_THRESHOLD if settings.threshold is None else settings.threshold
        ones = np.ones(len(points))
        model = cls(scaler, points, counts, index, settings.neighbours, threshold, ones, ones)
        if len(points) == 1:
            return replace(model, radii=WIDEST_PILE * ones)
        near = _serially(model._neighbourhoods, points, threads)
        radii = (near["distance"] * (near["rows"] > 0)).max(axis=1)
        widths = np.minimum(near["distance"][:, -1], WIDEST_PILE)
        model = replace(model, radii=np.where(radii > 0, radii, widths))
        return replace(model, densities=model._densities(near))

    def judge(self, rows: Float64s, threads: int) -> tuple[Float64s, Bools]:
        scores = _serially(self._score, rows, threads)
        return scores, scores > self.threshold

    def _score(self, rows: Float64s) -> Float64s:
        near = self._neighbourhoods(self.scaler(rows))
        around = np.average(self.densities[near["point"]], axis=1, weights=near["rows"])
        return np.asarray(around / self._densities(near))

    def _neighbourhoods(self, queries: Float64s) -> Any:
        """Return the nearest points, and how many of each query's neighbours lie at each."""
        distances, points = self.index.kneighbors(queries)
        is_itself = (self.points[points[:, 0]] == queries).all(axis=1)
        distances[is_itself, 0] = 0
        counts = self.counts[points]
        counts[:, 0] -= is_itself & (self.counts.sum() > 1)
        rows = np.diff(np.minimum(counts.cumsum(axis=1), self.neighbours), axis=1, prepend=0)
        return np.rec.fromarrays([points, distances, rows], NEIGHBOUR)

    def _densities(self, near: Any) -> Float64s:
        reach = np.maximum(near["distance"], self.radii[near["point"]])
        return np.asarray(1 / (np.average(reach, axis=1, weights=near["rows"]) + 1e-10))


def _serially(score: Any, rows: Float64s, threads: int) -> Any:
    """Give each block one thread: scikit-learn's own would decide ties between neighbours."""
    pools = ThreadpoolController()
    with pools.limit(limits=1):
        return in_blocks(pools.wrap(limits=1)(score), rows, threads)
