"""Stops and routes from plain tables."""

import numpy as np
import polars as pl

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.network.geography import DEGREE_M, to_degrees
from tapmine.tables.faults import describe_rows, refuse_rows
from tapmine.tables.ids import id_labels
from tapmine.tables.numbers import is_empty, parse_numbers
from tapmine.tables.read import read_roles

# Rows of one stop may be its platforms or entrances, which lie this far apart at most.
WIDEST_STOP_M = 1000


def with_labels(given: pl.DataFrame, roles: list[str], setting: str) -> pl.DataFrame:
    """Make each role an exact label, or null where the table lacks it."""
    return given.with_columns(
        id_labels(given[role], f"{setting}: {role}")
        if role in given.columns
        else pl.lit(None, pl.String).alias(role)
        for role in roles
    )


def with_numbers(given: pl.DataFrame, role: str, setting: str) -> pl.DataFrame:
    numbers = parse_numbers(given[role], f"{setting}: {role}")
    unreadable = given.filter(numbers.is_null() & ~is_empty(given[role]))
    refuse_rows(unreadable, f"{role} is {{{role}!r:.40}}, which is not a number. Mend the cell.")
    return given.with_columns(numbers)


def with_degrees(given: pl.DataFrame, crs: str | None, setting: str) -> pl.DataFrame:
    """Make `lat` and `lon` degrees. A point that lacks either has neither."""
    absent = [role for role in ("lat", "lon") if role not in given.columns]
    if len(absent) == 1 or (absent and crs):
        raise InputError(f"{setting}: no column {absent[0]!r}. Set {setting}.columns.{absent[0]}.")
    if absent:
        return given.with_columns(lat=pl.lit(None, pl.Float64), lon=pl.lit(None, pl.Float64))
    given = with_numbers(with_numbers(given, "lat", setting), "lon", setting)
    y, x = given["lat"].to_numpy(), given["lon"].to_numpy()
    lat, lon = to_degrees(y, x, crs, f"{setting}.crs")
    is_zero = (y == 0) & (x == 0)
    refuse_rows(
        given.filter(np.isnan(lat) & ~np.isnan(y + x) & ~is_zero),
        "lat {lat}, lon {lon} is not on Earth. Swap them if need be; if they are projected, "
        f"set {setting}.crs, such as EPSG:3414.",
    )
    # Exports write 0, 0 for an unknown place, though a made-up city may start there.
    if not ((np.abs(lat) + np.abs(lon) < 1) & ~is_zero).any():
        lat[is_zero] = lon[is_zero] = np.nan
    return given.with_columns(lat=pl.Series(lat).fill_nan(None), lon=pl.Series(lon).fill_nan(None))


def read_stops(table: Table) -> tuple[pl.DataFrame, list[str]]:
    """Return a row a stop, as from `merge_repeats`, and notes on the rows that were of no use."""
    setting, labels = "network.stops", ["stop_id", "name", "region", "function"]
    given = read_roles(table, ["stop_id"], [*labels[1:], "lat", "lon"], setting)
    given = with_degrees(with_labels(given, labels, setting), table.crs, setting)
    return merge_repeats(given.with_columns(pl.col("function").str.to_lowercase()))


def merge_repeats(stops: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Return one `stop_id`, `name`, `lat`, `lon`, `region` and `function` for each stop.

    An interchange is often listed once a line. Published lists also have rows with no id, and
    ids given to two places: these are noted, and stop nothing.
    """
    notes = describe_rows(stops.filter(pl.col("stop_id").is_null()), "no stop_id, so left out.")
    stops = stops.drop_nulls("stop_id")

    def first(role: str) -> pl.Expr:
        return pl.col(role).drop_nulls().first().over("stop_id")

    for role in ("region", "function"):
        refuse_rows(
            stops.filter(pl.col(role) != first(role)),
            f"stop {{stop_id}} is listed before with another {role}. Keep one.",
        )
    north, east = pl.col("lat") - first("lat"), pl.col("lon") - first("lon")
    apart_m = (north**2 + (east * pl.col("lat").radians().cos()) ** 2).sqrt() * DEGREE_M
    torn = stops.filter(apart_m > WIDEST_STOP_M)
    notes += describe_rows(
        torn, "stop {stop_id} is listed before, over 1 km away, so it gets no place. Keep one."
    )
    is_placed = ~pl.col("stop_id").is_in(torn["stop_id"].implode())
    place = pl.when(is_placed).then(pl.col("lat", "lon"))
    ordered = stops.select("stop_id", "name", place, "region", "function").sort(pl.all())
    return ordered.group_by("stop_id").agg(pl.all().drop_nulls().first()), notes


def read_routes(table: Table) -> pl.DataFrame:
    """Return a row a pattern: its `route`, and the list `stop_id` in the order of travel."""
    setting, pattern = "network.routes", ["route", "direction"]
    given = read_roles(table, ["route", "seq", "stop_id"], ["direction"], setting)
    given = with_numbers(with_labels(given, [*pattern, "stop_id"], setting), "seq", setting)
    for role in ("route", "seq", "stop_id"):
        refuse_rows(given.filter(pl.col(role).is_null()), f"no {role}. Fill it or delete the row.")
    given = given.unique([*pattern, "seq", "stop_id"], keep="first", maintain_order=True)
    refuse_rows(
        given.filter(~pl.struct(*pattern, "seq").is_first_distinct()),
        "route {route} has two stops at seq {seq:g}. Renumber them, or set "
        f"{setting}.columns.direction to the column that tells directions or branches apart.",
    )
    return given.group_by(pattern).agg(pl.col("stop_id").sort_by("seq")).drop("direction")
