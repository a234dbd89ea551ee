"""A picture of a Kohonen map: its clusters, and each column across its cells."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
lazy from matplotlib.colors import ListedColormap

from tapmine.casework.clusters import Clusters
from tapmine.casework.encoding import Column, Figures
from tapmine.tables.pictures import drawing
from tapmine_kernels.jit import Float64s

MOST_COLUMNS = 12
MOST_LABELS = 9


def plot_map(found: Clusters, columns: Sequence[Column], path: Path) -> None:
    columns = columns[:MOST_COLUMNS]
    down = min(len(columns), 3)
    across = math.ceil(len(columns) / down)
    with drawing(path, 7 + 3.3 * across, 7) as figure:
        left, right = figure.subfigures(1, 2, width_ratios=[7, 3.3 * across])
        figure.get_layout_engine().set(rect=(0, 0, 0.98, 1))
        _draw_clusters(left.subplots(), found)
        for index, column in enumerate(columns, 1):
            _draw_column(right.add_subplot(down, across, index), found, column)


def _grid(found: Clusters, values: Float64s, statistic: pl.Expr) -> Float64s:
    """Return a statistic of the `value`s in each cell, or NaN."""
    rows = found.table.with_columns(value=values).fill_nan(None).drop_nulls()
    cells = rows.group_by("cell_y", "cell_x").agg(statistic)
    grid = np.full((found.side, found.side), np.nan)
    grid[cells["cell_y"], cells["cell_x"]] = cells["value"]
    return grid


def _draw_clusters(axes: Any, found: Clusters) -> None:
    clusters = found.table["cluster"].cast(pl.Float64).to_numpy()
    usual = _grid(found, clusters, pl.col("value").mode().min())
    rows = _grid(found, clusters, pl.col("value").len())
    y, x = np.nonzero(rows > 0)
    full = (400 / found.side) ** 2
    areas = full * (0.25 + 0.75 * rows[y, x] / rows[y, x].max(initial=1))
    colours = (usual[y, x] - 1) % 10 * 2 + (usual[y, x] - 1) // 10 % 2
    axes.scatter(x, y, areas, colours, marker="s", cmap="tab20", vmin=-0.5, vmax=19.5, alpha=0.75)
    for at in zip(x, y, strict=True):
        size = min(130 / found.side, 12)
        axes.text(*at, f"{usual[at[::-1]]:.0f}", ha="center", va="center", fontsize=size)
    limits, ticks = (-0.6, found.side - 0.4), range(0, found.side, found.side // 12 + 1)
    axes.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks, xlabel="cell_x", ylabel="cell_y")
    axes.set(
        aspect="equal", title="The commonest cluster in each cell; larger cells hold more rows"
    )


def _draw_column(axes: Any, found: Clusters, column: Column) -> None:
    axes.set(title=column.name[:30], xticks=[], yticks=[])
    axes.spines[:].set(visible=True, color="#bbb")
    if isinstance(column, Figures):
        image = axes.imshow(_grid(found, column.values, pl.col("value").median()), origin="lower")
        axes.figure.colorbar(image, cax=axes.inset_axes([1.05, 0, 0.06, 1]))
        return
    ranked = np.argsort(-np.nansum(column.encoded(), axis=0), kind="stable")
    labels = [column.labels[index][:14] for index in ranked[:MOST_LABELS]]
    labels += ["other"] * (column.width > MOST_LABELS)
    ranks = np.argsort(ranked).clip(max=MOST_LABELS)[column.shares.argmax(axis=1)]
    values = np.where(column.is_known, ranks[column.spellings], np.nan)
    grid = _grid(found, values, pl.col("value").mode().min())
    colours = ListedColormap([f"C{index}" for index in range(len(labels))])
    image = axes.imshow(grid, origin="lower", cmap=colours, vmin=-0.5, vmax=len(labels) - 0.5)
    bar = axes.figure.colorbar(image, cax=axes.inset_axes([1.05, 0, 0.06, 1]))
    bar.set_ticks(range(len(labels)), labels=labels, fontsize="small")
