"""A table of sightings in; each one's probability, and where to search, out."""

import datetime as dt
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.casework.sightings import Trail, weigh_sightings, whereabouts
from tapmine.errors import InputError
from tapmine.network.geography import DEGREE_M, in_space
from tapmine.tables.numbers import is_empty, parse_numbers, require_numbers
from tapmine.tables.read import find_column
from tapmine.tables.times import parse_times
from tapmine_kernels.jit import Float64s

MAX_SIGHTINGS = 10_000
NAMES = {
    "time": ("time", "timestamp", "datetime"),
    "lat": ("lat", "latitude"),
    "lon": ("lon", "longitude", "lng", "long"),
    "reliability": ("reliability",),
}
UNSTATED = 0.5
GRADES = {"high": 0.8, "medium": 0.5, "low": 0.2, "unknown": UNSTATED} | dict(
    zip("abcdef", (0.9, 0.75, 0.55, 0.3, 0.1, UNSTATED), strict=True)
)
GRID_STEPS = 121


def read_sightings(table: pl.DataFrame, where: str, time_format: str | None) -> pl.DataFrame:
    """Return `row`, `time`, `lat`, `lon` and `reliability` of the whole sightings, by time."""
    if table.height > MAX_SIGHTINGS:
        raise InputError(f"{where}: over {MAX_SIGHTINGS:,} sightings. Give a shorter period.")
    cells = {}
    for role, names in NAMES.items():
        if name := next(filter(None, (find_column(n, table.columns, where) for n in names)), None):
            cells[role] = table[name].alias(role)
        elif role != "reliability":
            raise InputError(f"{where}: no column {role!r}. Name the columns time, lat and lon.")
    columns = [parse_times(cells["time"], f"{where}: time", time_format, setting="--time-format")]
    _refuse(
        columns[0].is_null() & ~is_empty(cells["time"]), cells["time"], where, "a date and time"
    )
    for role, limit in (("lat", 90), ("lon", 180)):
        columns.append(require_numbers(cells[role], f"{where}: {role}"))
        _refuse(columns[-1].abs() > limit, cells[role], where, f"degrees from -{limit} to {limit}")
    given = cells.get("reliability", pl.Series([None] * table.height))
    columns.append(_reliability(given.alias("reliability"), where))
    sightings = pl.DataFrame(dict(zip(NAMES, columns, strict=True)))
    return sightings.with_row_index("row").drop_nulls().sort(*NAMES)


def _refuse(is_bad: pl.Series, cells: pl.Series, where: str, wanted: str) -> None:
    for row in is_bad.arg_true()[:1]:
        raise InputError(
            f"{where}, data row {row + 1}: {cells.name} is {cells[row]!r:.40}. Give {wanted}."
        )


def _reliability(cells: pl.Series, where: str) -> pl.Series:
    text = cells.cast(pl.String, strict=False).str.strip_chars().str.to_lowercase()
    numbers = parse_numbers(text.str.strip_suffix("%"), f"{where}: reliability")
    is_percent = text.str.ends_with("%") | bool((numbers > 10).any())
    shares = (numbers / 100).zip_with(is_percent, numbers)
    shares = shares.fill_null(text.replace_strict(GRADES, default=None, return_dtype=pl.Float64))
    is_bad = ~shares.is_between(0, 1).fill_null(False) & ~is_empty(text)
    _refuse(is_bad, cells, where, "0 to 1, a percentage, A to F, or high, medium or low")
    return shares.fill_null(UNSTATED)


@dataclass(frozen=True)
class Search:
    """The chance that the person is in each cell of a grid of `lats` by `lons`, at `now`."""

    sightings: pl.DataFrame  # With `probability`.
    now: dt.datetime
    lats: Float64s
    lons: Float64s
    chances: Float64s

    @property
    def likeliest(self) -> tuple[float, float]:
        row, column = np.unravel_index(self.chances.argmax(), self.chances.shape)
        return self.lats[row], (self.lons[column] + 180) % 360 - 180

    @property
    def outlook(self) -> str:
        when, (lat, lon) = f"{self.now:%Y-%m-%d %H:%M %Z}".strip(), self.likeliest
        return (
            f"At {when} the person is likeliest near {lat:.4f}, {lon:.4f}; "
            f"{self.area_km2(0.9):,.2f} square km hold 90% of the chance."
        )

    def least_chance(self, share: float) -> float:
        """Return the chance of the last cell needed for the likeliest to add up to `share`."""
        ranked = np.sort(self.chances, axis=None)[::-1]
        return float(ranked[np.searchsorted(ranked.cumsum(), share)])

    def area_km2(self, share: float) -> float:
        cell_km = (self.lats[1] - self.lats[0]) * DEGREE_M / 1000
        return float((self.chances >= self.least_chance(share)).sum() * cell_km**2)


def search(sightings: pl.DataFrame, top_speed_kmh: float, minutes_later: float) -> Search:
    time_s = sightings["time"].dt.epoch("ms").to_numpy() / 1000
    lat, lon = sightings["lat"].to_numpy(), sightings["lon"].to_numpy()
    points_m, speed_mps = in_space(lat, lon), top_speed_kmh / 3.6
    trail = weigh_sightings(time_s, points_m, sightings["reliability"].to_numpy(), speed_mps)
    reach_m = (time_s[-1] + 60 * minutes_later - time_s) * speed_mps
    centre = int(trail.is_last.argmax())
    steps_m = np.linspace(-1, 1, GRID_STEPS) * _radius_m(trail, points_m, reach_m, centre)
    lats = lat[centre] + steps_m / DEGREE_M
    lons = lon[centre] + steps_m / DEGREE_M / max(np.cos(np.radians(lat[centre])), 0.01)
    places_m = in_space(np.repeat(lats, GRID_STEPS), np.tile(lons, GRID_STEPS))
    density = whereabouts(trail, points_m, reach_m, places_m, (steps_m[1] - steps_m[0]) / 2)
    now = sightings["time"][-1] + dt.timedelta(minutes=minutes_later)
    chances = density.reshape(GRID_STEPS, -1) / density.sum()
    return Search(sightings.with_columns(probability=trail.probability), now, lats, lons, chances)


def _radius_m(trail: Trail, points_m: Float64s, reach_m: Float64s, centre: int) -> float:
    """Return how far the grid must reach to hold nearly all of the chance."""
    is_likely = trail.is_last >= 0.02 * trail.is_last[centre]
    apart_m = np.linalg.norm(points_m - points_m[centre], axis=1)
    return float(min((apart_m + 3 * trail.spread_m(reach_m))[is_likely].max(), 3e6))
