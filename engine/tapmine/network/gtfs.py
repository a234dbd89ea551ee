"""Stops and routes from a GTFS feed."""

import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePath

import polars as pl

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.network.plain import (
    merge_repeats,
    with_degrees,
    with_labels,
    with_numbers,
)
from tapmine.tables.faults import refuse_rows
from tapmine.tables.files import File
from tapmine.tables.read import read_file_roles

SETTING = "network.gtfs"
MAX_FILE_BYTES = 4 * 10**9


@dataclass(frozen=True)
class Feed:
    stops: pl.DataFrame  # As from `read_stops`.
    parents: pl.DataFrame  # `stop_id` and `parent`, for platforms and entrances.
    patterns: pl.DataFrame  # As from `read_routes`.
    notes: list[str]


def _feed_files(path: str) -> dict[str, File]:
    """Return the files that lie beside the feed's topmost stops.txt, by name."""
    try:
        if os.path.isdir(path):
            found = [*Path(path).glob("*.txt"), *Path(path).glob("*/*.txt")]
            files = [File(str(file), file.stat().st_size, 0) for file in found]
        else:
            with zipfile.ZipFile(path) as archive:
                members = archive.infolist()
            files = [File(f"{path}/{m.filename}", m.file_size, 0, archive=path) for m in members]
    except (OSError, zipfile.BadZipFile, NotImplementedError) as error:
        cause = getattr(error, "strerror", "not a whole zip file")
        raise InputError(f"{SETTING}: {path}: {cause}. Name the feed's zip or folder.") from None
    by_path = {PurePath(file.path): file for file in files}
    folders = sorted(name.parent for name in by_path if name.name.lower() == "stops.txt")
    if len(folders) > 1 and folders[0] not in folders[1].parents:
        raise InputError(f"{SETTING}: {path} holds several feeds. Unpack it and name one.")
    return {name.name.lower(): file for name, file in by_path.items() if name.parent in folders[:1]}


def read_feed(path: str) -> Feed:
    try:
        return _read_feed(path)
    except InputError as error:
        if f"{SETTING}." not in str(error):
            raise
        # The table reader offers settings that a feed, which follows a standard, does not have.
        fault = re.split(r"\. (?:Set|Swap) ", str(error))[0]
        raise InputError(
            f"{fault}. A GTFS feed is UTF-8, with the standard's columns and places in degrees. "
            "Mend the file, or use network.stops and network.routes instead."
        ) from None


def _read_feed(path: str) -> Feed:
    files = _feed_files(path)

    def read(name: str, required: list[str], optional: list[str]) -> pl.DataFrame:
        if name not in files:
            raise InputError(f"{SETTING}: {path} has no {name}. Name a whole GTFS feed.")
        if files[name].size > MAX_FILE_BYTES:
            raise InputError(f"{files[name].path}: over 4 GB. Cut the feed down to the city.")
        return read_file_roles(files[name], Table(path=(path,)), required, optional, SETTING)

    stops = read("stops.txt", ["stop_id"], ["stop_name", "stop_lat", "stop_lon", "parent_station"])
    stops = stops.rename(
        {"stop_name": "name", "stop_lat": "lat", "stop_lon": "lon", "parent_station": "parent"},
        strict=False,
    )
    stops = with_labels(stops, ["stop_id", "name", "parent", "region", "function"], SETTING)
    stops = with_degrees(stops, None, SETTING)
    names = _route_names(read("routes.txt", ["route_id"], ["route_short_name", "route_long_name"]))
    trips = with_labels(read("trips.txt", ["route_id", "trip_id"], []), ["route_id"], SETTING)
    calls = read("stop_times.txt", ["trip_id", "stop_sequence", "stop_id"], [])
    patterns = _patterns(trips, calls).join(names, on="route_id").select("route", "stop_id")
    merged, notes = merge_repeats(stops)
    return Feed(merged, _parents(stops), patterns, notes)


def _parents(stops: pl.DataFrame) -> pl.DataFrame:
    """A boarding area's parent is a platform, whose own parent is the station."""
    parents = stops.select("stop_id", "parent").drop_nulls().sort(pl.all())
    parents = parents.unique("stop_id", keep="first")
    return parents.with_columns(pl.col("parent").replace(parents["stop_id"], parents["parent"]))


def _route_names(routes: pl.DataFrame) -> pl.DataFrame:
    """Return `route_id` with each `route` that records may call it. An id beats another's name."""
    routes = with_labels(routes, ["route_id", "route_short_name", "route_long_name"], SETTING)
    names = routes.select("route_id", route=pl.coalesce("route_short_name", "route_long_name"))
    ids = routes.select("route_id", route="route_id")
    return pl.concat([ids, names.join(ids, on="route", how="anti")]).drop_nulls().unique()


def _patterns(trips: pl.DataFrame, calls: pl.DataFrame) -> pl.DataFrame:
    """Return each distinct list of stops that a route's trips call at."""
    calls = with_numbers(calls.drop_nulls("stop_id"), "stop_sequence", SETTING)
    refuse_rows(calls.filter(pl.col("stop_sequence").is_null()), "no stop_sequence. Fill it.")
    trip = pl.col("trip_id").str.strip_chars()
    # Trips outnumber patterns by far, so labels are tidied only after the repeats have gone.
    runs = calls.group_by(trip).agg(pl.col("stop_id").sort_by("stop_sequence", "stop_id"))
    patterns = runs.join(trips.select(trip, "route_id"), on="trip_id").drop("trip_id").unique()
    visits = with_labels(patterns.with_row_index().explode("stop_id"), ["stop_id"], SETTING)
    return visits.group_by("index", "route_id").agg(pl.col("stop_id").drop_nulls())
