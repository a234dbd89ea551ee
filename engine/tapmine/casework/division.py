"""Divide the cells of a trained map into clusters, by Ward's method."""

import numpy as np

from tapmine.casework.kohonen import KohonenMap
from tapmine_kernels.jit import Float32s, Float64s, Int64s

MOST_CLUSTERS = 30
SILHOUETTE_ROWS = 1_500
# A coarse division scores well merely for leaving far groups apart, so of near-ties the finest
# is taken. Where no division is clear, the coarsest is.
NEAR_TIE, CLEAR_SILHOUETTE = 0.96, 0.5


def divide_map(kohonen: KohonenMap, rows: Float32s, count: int | None) -> Int64s:
    """Return each cell's cluster: `count` of them, or as many as give the best silhouette."""
    cells, sums, counts = kohonen.visit(rows)
    centres = np.divide(sums, counts, out=kohonen.weights.copy(), where=counts > 0)
    sizes = np.bincount(cells, minlength=len(centres)).astype(np.float64)
    divisions = _ward_divisions(centres, sizes)
    if count or len(divisions) == 1:
        return _settled(divisions[min(count or 1, len(divisions)) - 1], centres, sizes)
    sample = rows[:SILHOUETTE_ROWS]
    distances = _distances(np.where(np.isnan(sample), centres[cells[: len(sample)]], sample))
    options = [_settled(division, centres, sizes) for division in divisions[1:MOST_CLUSTERS]]
    scores = np.array([_silhouette(distances, option[cells[: len(sample)]]) for option in options])
    is_near = scores >= scores.max() - (1 - NEAR_TIE) * abs(scores.max())
    return options[int(np.flatnonzero(is_near)[-1 if scores.max() > CLEAR_SILHOUETTE else 0])]


def _squared_distances(points: Float64s, others: Float64s) -> Float64s:
    squares: Float64s = np.add.outer((points**2).sum(axis=1), (others**2).sum(axis=1))
    return (squares - 2 * points @ others.T).clip(0)


def _distances(points: Float64s) -> Float64s:
    return np.sqrt(_squared_distances(points, points))


def _ward_divisions(centres: Float64s, sizes: Float64s) -> list[Int64s]:
    """Return the occupied cells in 1, 2, 3... clusters. SciPy's Ward linkage takes no weights."""
    centres, sizes = centres.copy(), sizes.copy()
    divisions = [np.arange(len(sizes))]

    def costs_of(cell: int) -> Float64s:
        with np.errstate(divide="ignore"):
            shared = 1 / (1 / sizes + 1 / sizes[cell])
        costs = np.where(shared > 0, shared * ((centres - centres[cell]) ** 2).sum(axis=1), np.inf)
        costs[cell] = np.inf
        return costs

    costs = np.array([costs_of(cell) for cell in range(len(sizes))])
    for _ in range(np.count_nonzero(sizes) - 1):
        kept, gone = pair = list(divmod(int(costs.argmin()), len(sizes)))
        centres[kept] = np.average(centres[pair], axis=0, weights=sizes[pair])
        sizes[kept], sizes[gone] = sizes[pair].sum(), 0
        costs[gone] = costs[:, gone] = np.inf
        costs[kept] = costs[:, kept] = costs_of(kept)
        divisions.append(np.where(divisions[-1] == gone, kept, divisions[-1]))
    return divisions[::-1]


def _settled(division: Int64s, centres: Float64s, sizes: Float64s) -> Int64s:
    """Move each cell, the empty ones too, to the cluster whose mean is nearest."""
    for _ in range(3):
        members = np.equal.outer(np.unique(division[sizes > 0]), division) * sizes
        means = members @ centres / members.sum(axis=1, keepdims=True)
        division = _squared_distances(centres, means).argmin(axis=1)
    return division


def _silhouette(distances: Float64s, labels: Int64s) -> float:
    """As scikit-learn's, which takes longer to import than a map takes to train."""
    members = np.equal.outer(labels, np.unique(labels))
    sizes = members.sum(axis=0)
    if len(sizes) < 2:
        return 0.0
    means = distances @ members.astype(np.float64) / np.maximum(sizes - members, 1)
    own, other = means[members], np.where(members, np.inf, means).min(axis=1)
    scores = (other - own) / np.maximum(own, other).clip(1e-12)
    return float((scores * (members @ sizes > 1)).mean())
