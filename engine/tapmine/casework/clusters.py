"""Train a map on a table's columns, and give each row its cell and cluster."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from tapmine.casework.division import divide_map
from tapmine.casework.encoding import Column
from tapmine.casework.kohonen import shuffled_by_content, train_map
from tapmine.casework.linking import link_reports
from tapmine.errors import InputError
from tapmine_kernels.jit import Float32s, Int64s

MAX_WIDTH = 2_000
MAX_NUMBERS = 200_000_000
MAX_REPORTS = 100_000
MOST_DESCRIBED = 10
LARGEST_SIDE, LARGEST_SIDE_FOR_REPORTS = 16, 28


@dataclass(frozen=True)
class Clusters:
    """`table` has `cell_x`, `cell_y` and `cluster` (from 1, the largest first) for each row.

    A row of nothing but gaps is in no cell, and is a cluster of its own.
    """

    table: pl.DataFrame
    side: int


def find_clusters(
    columns: Sequence[Column],
    *,
    are_reports: bool,
    count: int | None = None,
    side: int | None = None,
    seed: int = 0,
    hints: Sequence[Column] = (),
) -> Clusters:
    """Reports are linked into series. Other rows are divided into `count` clusters, or the best.

    `hints` help to link reports, but have no place on the map.
    """
    rows = encode(columns)
    order = shuffled_by_content(rows, seed)
    order = order[np.any([column.is_known for column in columns], axis=0)[order]]
    is_linked = are_reports and count is None
    if is_linked and len(order) > MAX_REPORTS:
        raise InputError(f"Over {MAX_REPORTS:,} descriptions. Link a shorter period at a time.")
    side = side or map_side(len(order), count, is_linked=is_linked)
    cells, labels = np.full(len(rows), np.nan), len(rows) + np.arange(len(rows))
    if len(rows := rows[order]):
        kohonen = train_map(rows, side)
        cells[order] = nearest = kohonen.visit(rows)[0]
        if is_linked:
            labels[order] = link_reports([c.take(order) for c in (*columns, *hints)], nearest)
        else:
            labels[order] = divide_map(kohonen, rows, count)[nearest]
    cell = pl.Series(cells, nan_to_null=True).cast(pl.Int32)
    table = {"cell_x": cell % side, "cell_y": cell // side, "cluster": by_size(labels)}
    return Clusters(pl.DataFrame(table), side)


def typical_rows(columns: Sequence[Column], clusters: pl.Series, count: int) -> list[str]:
    """Describe clusters 1 to `count` by their median figures and commonest categories."""
    members = clusters.arg_sort().cast(pl.Int64).to_numpy()
    ends = np.bincount(clusters.to_numpy()).cumsum()[: count + 1]
    return [
        ", ".join(
            f"{column.name.replace('_', ' ')} {summary}"
            for column in columns[:MOST_DESCRIBED]
            if (summary := column.summary(members[start:end]))
        )
        for start, end in pairwise(ends)
    ]


def encode(columns: Sequence[Column]) -> Float32s:
    width = sum(column.width for column in columns)
    if width > MAX_WIDTH or width * len(columns[0].is_known) > MAX_NUMBERS:
        raise InputError(
            f"The map takes up to {MAX_WIDTH:,} numeric columns and categories, and "
            f"{MAX_NUMBERS:,} of those times rows. Name fewer columns."
        )
    return np.hstack([column.encoded() for column in columns])


def map_side(rows: int, count: int | None = None, *, is_linked: bool = False) -> int:
    """Series are many and small, so each report is given room for a cell of its own."""
    if is_linked:
        return min(math.isqrt(rows) + 1, LARGEST_SIDE_FOR_REPORTS)
    usual = min(math.ceil(math.sqrt(5 * math.sqrt(rows))), LARGEST_SIDE)
    return max(usual, math.isqrt(4 * (count or 0)) + 1)


def by_size(labels: Int64s) -> Int64s:
    """Number the clusters from 1, the largest first."""
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ranks: Int64s = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.asarray(ranks[clusters] + 1)
