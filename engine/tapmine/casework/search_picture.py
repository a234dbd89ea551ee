"""A picture of the sightings, their likely trail, and where to look."""

from pathlib import Path

import numpy as np
import polars as pl

from tapmine.casework.sighting_table import Search
from tapmine.network.geography import DEGREE_M
from tapmine.tables.pictures import drawing
from tapmine_kernels.jit import Float64s

LIKELY_SHARES = (0.9, 0.5)


def plot_search(found: Search, path: Path) -> None:
    lat, lon = found.likeliest
    km = DEGREE_M / 1000

    def east_km(lons: Float64s) -> Float64s:
        return np.asarray(((lons - lon + 180) % 360 - 180) * np.cos(np.radians(lat)) * km)

    seen = found.sightings.with_columns(
        x=east_km(found.sightings["lon"].to_numpy()), y=(pl.col("lat") - lat) * km
    )
    trail, seen = seen.filter(pl.col("probability") > 0.5), seen.sort("probability")
    grid = east_km(found.lons), (found.lats - lat) * km
    levels = np.unique([*map(found.least_chance, LIKELY_SHARES), found.chances.max() * 1.01])
    with drawing(path, 12, 6) as figure:
        whole, near = figure.subplots(1, 2)
        for axes in (whole, near):
            axes.contourf(*grid, found.chances, levels, colors=["#fdd9a0", "#f39b3d"])
            axes.plot(trail["x"], trail["y"], color="#08519c", linewidth=0.7, label="Likely trail")
            style = {"cmap": "Blues", "vmin": 0, "vmax": 1, "edgecolors": "#777", "linewidths": 0.4}
            dots = axes.scatter(seen["x"], seen["y"], 20, seen["probability"], zorder=3, **style)
            axes.plot(0, 0, "k+", markersize=14, zorder=4, label="Likeliest place")
            axes.set(xlabel="km east", ylabel="km north", aspect="equal")
        whole.set(title="All sightings", adjustable="datalim")
        near.set(xlim=grid[0][[0, -1]], ylim=grid[1][[0, -1]])
        near.set_title("Where to look: 50% (dark) and 90% (light)")
        near.legend()
        figure.colorbar(dots, ax=near, shrink=0.7, label="Probability that a sighting is true")
        figure.suptitle(found.outlook)
