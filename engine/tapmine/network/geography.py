"""Coordinates: reading them, and finding the nearest stop."""

from functools import cache
from typing import Any

import numpy as np
import polars as pl
lazy import pyproj
lazy from scipy.spatial import KDTree

from tapmine.errors import InputError
from tapmine_kernels.jit import Float64s, Int64s

EARTH_RADIUS_M = 6_371_000.0
DEGREE_M = EARTH_RADIUS_M * np.pi / 180


@cache
def _transformer(crs: str, setting: str) -> Any:
    pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
    try:
        return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"{setting} is {crs!r}, which is not a known projection. Write one such as EPSG:3414."
        ) from None


def to_degrees(
    lat: Float64s, lon: Float64s, crs: str | None, setting: str
) -> tuple[Float64s, Float64s]:
    """Return latitudes and longitudes, with NaN in both where a point is not on Earth."""
    if crs:
        is_unset = (lat == 0) & (lon == 0)
        lon, lat = _transformer(crs, setting).transform(np.where(is_unset, np.nan, lon), lat)
    on_earth = (np.abs(lat) <= 90) & (np.abs(lon) <= 180)
    return np.where(on_earth, lat, np.nan), np.where(on_earth, lon, np.nan)


def in_space(lat: Float64s, lon: Float64s) -> Float64s:
    """Return (x, y, z) in metres. Within a city, a straight line is as long as the surface's."""
    lat, lon = np.radians(lat), np.radians(lon)
    axes = (np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat))
    return np.asarray(EARTH_RADIUS_M * np.column_stack(axes))


class StopFinder:
    """Finds the nearest of the stops that have coordinates."""

    def __init__(self, stops: pl.DataFrame) -> None:
        located = stops.select("lat", "lon").with_row_index("row").drop_nulls()
        located = located.unique(["lat", "lon"], keep="first", maintain_order=True)
        self._tree = KDTree(in_space(located["lat"].to_numpy(), located["lon"].to_numpy()))
        self._rows = np.append(located["row"].to_numpy().astype(np.int64), -1)

    def nearest(self, lat: Float64s, lon: Float64s, limit_m: float) -> Int64s:
        """Return the row of the stop nearest each point, or -1 where none is within the limit."""
        _, found = self._tree.query(in_space(lat, lon), distance_upper_bound=limit_m + 1)
        return np.asarray(self._rows[found])
