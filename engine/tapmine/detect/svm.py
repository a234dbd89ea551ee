"""RBF support vector machines as plain data: fitted by scikit-learn, scored by our kernel."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy from sklearn.cluster import KMeans
lazy from sklearn.svm import SVC, OneClassSVM

from tapmine_kernels.jit import Bools, Float32s, Float64s, Int64s
from tapmine_kernels.rbf import LANES, gaussian_sums

Rows = Float32s | Float64s

# Gaussians in each of the screen's lower bounds, from the cheapest to the tightest.
BOUND_SIZES = (16, 64)
# A bound must clear the boundary by more than float32 could have moved either.
BOUND_MARGIN = 1e-4
CLUSTER_ROUNDS = 8
CACHE_MB = 50  # The solver's, within the smallest memory budget.


@dataclass(frozen=True)
class Scaler:
    """Standardises columns. A constant column keeps its units."""

    mean: Float64s
    scale: Float64s

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        varies = rows.min(axis=0) < rows.max(axis=0)
        deviation = rows.std(axis=0, dtype=np.float64)
        mean = np.where(varies, rows.mean(axis=0, dtype=np.float64), rows[0])
        return cls(mean, np.where(varies & (deviation > 0), deviation, 1.0))

    @classmethod
    def identity(cls, features: int) -> Self:
        return cls(np.zeros(features), np.ones(features))

    def __call__(self, rows: Rows) -> Float64s:
        return (rows - self.mean) / self.scale


@dataclass(frozen=True)
class Svm:
    """decision(x) = sum(weights * exp(-gamma * |scaler(x) - vectors|^2)) + intercept."""

    scaler: Scaler
    vectors: Float64s
    weights: Float64s
    gamma: float
    intercept: float

    @classmethod
    def from_sklearn(cls, fitted: Any, scaler: Scaler) -> Self:
        """Take a `OneClassSVM` or two-class `SVC` with a numeric gamma, fitted on scaled rows."""
        intercept = float(fitted.intercept_[0])
        return cls(scaler, fitted.support_vectors_, fitted.dual_coef_[0], fitted.gamma, intercept)

    def to_data(self) -> dict[str, Any]:
        """Return lists and numbers that JSON can hold."""
        fields = {
            name: getattr(self, name) for name in ("vectors", "weights", "gamma", "intercept")
        }
        return {k: np.asarray(v).tolist() for k, v in {**vars(self.scaler), **fields}.items()}

    def similarity(self, rows: Rows) -> Float64s:
        """Return the decision less its intercept, for finite rows in their own units."""
        return self._sums(rows, self._exact, 0.0).astype(np.float64)

    def decision(self, rows: Rows) -> Float64s:
        return self.similarity(rows) + self.intercept

    def screen(self, rows: Rows) -> Bools:
        """Return `decision(rows) < 0` for a one-class model, scoring few of the rows in full."""
        boundary = -self.intercept
        return self._sums(rows, self._bounded, boundary * (1 + BOUND_MARGIN)) < np.float64(boundary)

    def _sums(self, rows: Rows, levels: tuple[Float32s, Int64s], enough: float) -> Float32s:
        if rows.shape[1:] != self.scaler.mean.shape:  # The kernel checks no bounds.
            raise ValueError(f"rows of shape {rows.shape} for {len(self.scaler.mean)} features")
        sums = np.empty(len(rows), dtype=np.float32)
        gaussian_sums(
            np.require(rows, np.float32, ("C", "W")),
            self.scaler.mean.astype(np.float32),
            (1 / self.scaler.scale).astype(np.float32),
            *levels,
            enough,
            sums,
        )
        return sums

    @cached_property
    def _exact(self) -> tuple[Float32s, Int64s]:
        return _pack([(self.vectors, self.weights)], self.gamma)

    @cached_property
    def _bounded(self) -> tuple[Float32s, Int64s]:
        if (self.weights < 0).any():
            raise ValueError("only a one-class model can screen")
        sizes = [size for size in BOUND_SIZES if 2 * size <= len(self.vectors)]
        bounds = [_lower_bound(self.vectors, self.weights, self.gamma, size) for size in sizes]
        return _pack([*bounds, (self.vectors, self.weights)], self.gamma)


def fit_one_class(rows: Rows, scaler: Scaler, nu: float, gamma: float) -> Svm:
    """Fit a boundary that leaves about `nu` of `rows` outside."""
    return Svm.from_sklearn(
        OneClassSVM(nu=nu, gamma=gamma, cache_size=CACHE_MB).fit(scaler(rows)), scaler
    )


def fit_two_class(rows: Rows, is_thief: Bools, scaler: Scaler, cost: float, gamma: float) -> Svm:
    """Fit a classifier in which the two classes weigh the same. Thieves score above 0."""
    model = SVC(C=cost, gamma=gamma, class_weight="balanced", cache_size=CACHE_MB)
    return Svm.from_sklearn(model.fit(scaler(rows), is_thief), scaler)


def _pack(levels: list[tuple[Float64s, Float64s]], gamma: float) -> tuple[Float32s, Int64s]:
    """Lay out each level's centres and weights as the kernel's mixture."""
    rate = gamma * np.log2(np.e)
    groups = []
    for centres, weights in levels:
        lengths = (centres**2).sum(axis=1)
        lines = np.column_stack(
            [2 * rate * centres, -rate * lengths, np.full_like(lengths, -rate), weights]
        )
        lines = np.pad(lines, ((0, -len(lines) % LANES), (0, 0)))
        groups.append(lines.reshape(-1, LANES, lines.shape[1]).transpose(0, 2, 1))
    mixture = np.ascontiguousarray(np.concatenate(groups), dtype=np.float32)
    return mixture, np.cumsum([0, *map(len, groups)])


def _lower_bound(
    vectors: Float64s, weights: Float64s, gamma: float, size: int
) -> tuple[Float64s, Float64s]:
    """Return `size` Gaussians whose sum is nowhere above that of the support vectors.

    By Jensen's inequality, vectors `s` of weight `w` sum to at least one Gaussian at their mean
    `m` under any shares `q`, of weight exp(sum(q * (log(w / q) - gamma * |s - m|^2))). Shares in
    proportion to each vector's pull on the average row make that exact there, where most rows are.
    """
    log_pull = np.log(weights) - gamma * (vectors**2).sum(axis=1)
    cluster = _clusters(vectors, np.exp(np.maximum(log_pull, -600)), size)
    centres, heights = [], []
    for members in (cluster == number for number in np.unique(cluster)):
        log_share = log_pull[members] - np.logaddexp.reduce(log_pull[members])
        share = np.exp(log_share)
        centres.append(share @ vectors[members])
        spread = ((vectors[members] - centres[-1]) ** 2).sum(axis=1)
        heights.append(np.exp(share @ (np.log(weights[members]) - log_share - gamma * spread)))
    return np.array(centres), np.array(heights)


def _clusters(vectors: Float64s, pull: Float64s, size: int) -> Int64s:
    """Group vectors by weighted k-means. Any grouping gives a true bound."""
    size = min(size, len(np.unique(vectors, axis=0)))
    model = KMeans(size, n_init=1, max_iter=CLUSTER_ROUNDS, random_state=0)
    return np.asarray(model.fit_predict(vectors, sample_weight=pull))
