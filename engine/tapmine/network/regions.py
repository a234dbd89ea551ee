"""Ways to cut a city into regions: H3 cells, given polygons, or the areas that roads enclose."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl
lazy import h3
lazy import shapely

from tapmine.errors import InputError, suggest
from tapmine.job.base import Table
from tapmine.job.network import NetworkSettings
from tapmine.network.geography import DEGREE_M
from tapmine.network.geojson import read_shapes
from tapmine.tables.header import fold_name
from tapmine.tables.ids import canonical

REGION_RESOLUTION = 8
H3_CELL = "^8[0-9a-f]{13}f$"
# A narrower area lies between two carriageways or inside a junction.
NARROWEST_BLOCK_M = 25.0


class Regions(Protocol):
    def at(self, lat: pl.Series, lon: pl.Series) -> pl.Series:
        """Name the region of each point, or give null for a point that is in none."""


@dataclass(frozen=True)
class Cells:
    resolution: int = REGION_RESOLUTION

    def at(self, lat: pl.Series, lon: pl.Series) -> pl.Series:
        points = zip(lat.to_list(), lon.to_list(), strict=True)
        cells = [None if y is None else h3.latlng_to_cell(y, x, self.resolution) for y, x in points]
        return pl.Series("region", cells, pl.String)


def cell_centres(labels: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the latitude and longitude of each label that is an H3 cell, and null for others."""
    centres = np.full((len(labels), 2), np.nan)
    rows = labels.str.contains(H3_CELL).arg_true()
    if len(rows):
        for row, label in zip(rows, labels[rows], strict=True):
            if h3.is_valid_cell(label):
                centres[row] = h3.cell_to_latlng(label)
    lat, lon = pl.DataFrame(centres, ["lat", "lon"], orient="row").fill_nan(None)
    return lat, lon


@dataclass(frozen=True)
class Polygons:
    """A point in several polygons belongs to the first; one just outside, to the nearest."""

    names: pl.Series
    shapes: Any
    margin_m: float = 0.0

    def at(self, lat: pl.Series, lon: pl.Series) -> pl.Series:
        points = shapely.points(lon.to_numpy(), lat.to_numpy())
        points[lat.is_null().to_numpy()] = None
        none = len(self.shapes)
        found = np.full(len(points), none)
        shape, point = shapely.STRtree(points).query(self.shapes, predicate="intersects")
        np.minimum.at(found, point, shape)
        if self.margin_m:
            outside = np.flatnonzero(found == none)
            tree = shapely.STRtree(self.shapes)
            point, shape = tree.query_nearest(points[outside], self.margin_m / DEGREE_M)
            np.minimum.at(found, outside[point], shape)
        return self.names.gather(found, null_on_oob=True).alias("region")


def load_regions(settings: NetworkSettings) -> Regions:
    if settings.regions:
        return _given_polygons(settings.regions)
    if settings.roads:
        return _enclosed_by_roads(settings.roads)
    return Cells(settings.h3_resolution or REGION_RESOLUTION)


def _given_polygons(table: Table) -> Polygons:
    shapes, properties = read_shapes(table, "network.regions", dimensions=2)
    names = _polygon_names(properties, table)
    # The smallest first, so that a district wins over the city round it.
    ranked = pl.DataFrame({"area": shapely.area(shapes), "name": names})
    order = ranked.select(pl.arg_sort_by("area", "name")).to_series()
    return Polygons(names.gather(order), shapes[order.to_numpy()])


def _polygon_names(properties: list[dict[str, Any]], table: Table) -> pl.Series:
    """Use the property that the job names, or `region`, or else one that tells them all apart."""
    keys = {fold_name(key): key for feature in properties for key in feature}

    def values(key: str) -> pl.Series:
        cells = [None if (value := row.get(key)) is None else str(value) for row in properties]
        return canonical(pl.Series(cells, dtype=pl.String))

    numbered = pl.Series([f"region {number + 1}" for number in range(len(properties))])
    wanted = str(table.columns.get("region", "region"))
    if fold_name(wanted) in keys:
        return values(keys[fold_name(wanted)]).fill_null(numbered)
    if table.columns:
        raise InputError(
            f"{table.path[0]}: no polygon has the property {wanted!r} that "
            f"network.regions.columns.region names. {suggest(wanted, keys.values())}"
        )
    likeliest = sorted(keys, key=lambda key: "name" not in key)[:100]
    columns = (values(keys[key]) for key in likeliest)
    return next((c for c in columns if c.drop_nulls().n_unique() == len(c)), numbered)


def _enclosed_by_roads(table: Table) -> Polygons:
    lines, _ = read_shapes(table, "network.roads", dimensions=1)
    # The union splits roads where they cross; the grid joins ends that miss by centimetres.
    noded = shapely.get_parts(shapely.union_all(lines, grid_size=1e-6))
    blocks = shapely.get_parts(shapely.polygonize(noded))
    width_m = 2 * shapely.area(blocks) / shapely.length(blocks) * DEGREE_M
    blocks = blocks[width_m >= NARROWEST_BLOCK_M]
    if not len(blocks):
        raise InputError(
            f"{table.path[0]}: these roads enclose no area. Export the whole network of main "
            "roads, or remove network.roads."
        )
    inside = shapely.get_coordinates(shapely.point_on_surface(blocks))
    names = pl.Series([f"block {lat:.5f} {lon:.5f}" for lon, lat in inside])
    # Stops stand at the roadside, so some lie just outside the outer road or in a dropped strip.
    return Polygons(names.sort(), blocks[names.arg_sort().to_numpy()], 4 * NARROWEST_BLOCK_M)
