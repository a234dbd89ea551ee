"""One run's results as the pages need them. Each table is read once, and no day is scanned."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlencode

import polars as pl

from tapmine.database.results import Results
from tapmine.features.day import Day
from tapmine.job.schema import Job
from tapmine.network.model import OWN_REGION
from tapmine.network.regions import H3_CELL
from tapmine.present.maps import Ground, Map
from tapmine.present.tables import Tables
from tapmine.store.desk import Desk
from tapmine.store.pseudonyms import Pseudonyms

Query = Mapping[str, str]
View = dict[str, Any]  # What a page's template is given.


def chosen(query: Query, name: str, allowed: range, default: int) -> int:
    """Return a number from the address. A stale or mistyped one gives the default."""
    given = query.get(name, "")
    is_number = given.isdecimal() and len(given) < 10
    return int(given) if is_number and int(given) in allowed else default


def links(addresses: Iterable[str | None]) -> pl.Series:
    """Return the column that tells where each row of a table leads."""
    return pl.Series("link", list(addresses), pl.String)


class Pager(NamedTuple):
    page: int
    page_count: int


class Board:
    def __init__(self, results: Results, job: Job, is_report: bool = False) -> None:
        self.results, self.job, self.is_report = results, job, is_report
        self.scope: str = results.catalog["scope"]
        self.pseudonyms = Pseudonyms(results.workspace.secret())
        self.desk = Desk(results.workspace)
        self.named = Tables(results, self.pseudonyms, job.resources).named
        self._tables: dict[str, pl.DataFrame | None] = {}

    def table(self, name: str) -> pl.DataFrame | None:
        """Return a stored table, if there is one. Its cards are still keys."""
        if name not in self._tables:
            stored = self.results.table(name)
            self._tables[name] = None if stored is None else stored.collect()
        return self._tables[name]

    def link(self, page: str, /, **query: object) -> str | None:
        """Return a page's address, or None in the report, which stands alone."""
        given = urlencode({name: value for name, value in query.items() if value is not None})
        return None if self.is_report else f"/{page}{'?' * bool(given)}{given}"

    def paged(
        self, table: pl.DataFrame, query: Query, shown_rows: int, printed_rows: int
    ) -> tuple[pl.DataFrame, Pager]:
        size = printed_rows if self.is_report else shown_rows
        page_count = -(-table.height // size)
        page = chosen(query, "page", range(1, page_count + 1), 1)
        return table.slice((page - 1) * size, size), Pager(page, page_count)

    def verdicts(self) -> dict[str, str]:
        """Return each reviewed card's latest verdict. These change between runs."""
        return {row["card"]: row["verdict"] for row in self.desk.rows("verdicts")}

    @cached_property
    def warnings(self) -> list[str]:
        stages = self.results.catalog["stages"].values()
        return [
            line.removesuffix(" See `quality`.") for stage in stages for line in stage["warnings"]
        ]

    @cached_property
    def days(self) -> list[Day]:
        return self.results.window(self.job.leads.window_days)

    @cached_property
    def stops(self) -> pl.DataFrame:
        """Each `stop_id` with a `label` for people to read."""
        places = self.table("places")
        assert places is not None
        return places.with_columns(label=pl.coalesce("name", "stop_id"))

    @cached_property
    def regions(self) -> pl.DataFrame:
        """Each `region` at the middle of its stops, with a `label` that names the busiest."""
        region, name = pl.col("region"), pl.col("name")
        label = (
            pl.when(region == OWN_REGION)
            .then(pl.coalesce(name, region))
            .when(region.str.contains(H3_CELL))
            .then("Near " + name)
            .when(region != name)
            .then(region + " · " + name)
        )
        busiest_first = self.stops.sort("boardings", descending=True, nulls_last=True)
        return (
            busiest_first.with_columns(pl.col("lat", "lon").mean().over("region"))
            .unique("region", keep="first")
            .select("region", "function", "lat", "lon", label=pl.coalesce(label, region))
        )

    def locate(self, table: pl.DataFrame, column: str, prefix: str = "") -> pl.DataFrame:
        """Add `label`, `lat` and `lon`, named with `prefix`, for a column of regions."""
        return _located(table, column, self.regions, "region", prefix)

    def locate_stops(self, table: pl.DataFrame, column: str, prefix: str = "") -> pl.DataFrame:
        return _located(table, column, self.stops, "stop_id", prefix)

    @cached_property
    def ground(self) -> Ground:
        stops, patterns = self.stops.drop_nulls(["lat", "lon"]), self.table("patterns")
        assert patterns is not None
        stations = stops.unique("station", keep="first").select("station", "lat", "lon")
        lines = patterns.join(stations, on="station", maintain_order="left")
        return Ground(stops.select("lat", "lon"), lines.select("pattern", "lat", "lon"))

    def map(self, title: str, shown: pl.DataFrame, fewest: int = 10) -> Map | None:
        """Return a map of `shown`, or of the city if that has too few points, or else None."""
        shown = shown.drop_nulls(["lat", "lon"])
        if shown.height < fewest:
            shown = self.ground.stops
        return Map(title, self.ground, shown) if shown.height else None


def _located(
    table: pl.DataFrame, column: str, known: pl.DataFrame, name: str, prefix: str
) -> pl.DataFrame:
    known = known.select(
        pl.col(name).alias(column), pl.col("label", "lat", "lon").name.prefix(prefix)
    )
    found = table.join(known, on=column, how="left", maintain_order="left")
    return found.with_columns(pl.col(f"{prefix}label").fill_null(pl.col(column)))
