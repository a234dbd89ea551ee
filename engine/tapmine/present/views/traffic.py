"""Passenger flows and active regions, by day and hour. No count under 5 is shown."""

import datetime as dt
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tapmine.database.places import SMALLEST_SHOWN_COUNT, shown
from tapmine.monitor.traffic import Traffic, hour_starts
from tapmine.present.board import Board, Query, View, chosen, links
from tapmine.present.charts import Chart, amounts, clock
from tapmine.present.maps import Map

DRAWN_FLOWS, DRAWN_REGIONS, LISTED, NAMED = 120, 400, 8, 9
LISTED_REGIONS = 14
SIDES = ("boardings", "alightings")
FEWEST_LEADS, MOST_LEADS, CARDS_A_LEAD = 50, 1000, 200
HOTSPOT_DAYS = 7


@dataclass(frozen=True)
class Moment:
    """The day and hour that a page shows. Hours count from the start of the service day."""

    board: Board
    page: str
    traffic: Traffic
    query: Query

    @classmethod
    def of(cls, board: Board, page: str, query: Query) -> Moment | None:
        part = board.results.part("flows")
        if part is None or not board.days:
            return None
        day = next((day for day in board.days if str(day.date) == query.get("day")), board.days[-1])
        name = part.info["daily flows"][board.days.index(day) - len(board.days)]
        traffic = Traffic(day, board.results.sound_part(name))
        return cls(board, page, traffic, query) if traffic.totals.any() else None

    @cached_property
    def starts(self) -> list[dt.datetime]:
        hours = np.arange(len(self.traffic.totals))
        times = hour_starts(self.traffic.day, hours, self.board.results.timezone)
        return pl.select(times).to_series().to_list()

    @cached_property
    def hour(self) -> int | None:
        hour = chosen(self.query, "hour", range(len(self.starts)), -1)
        return None if hour < 0 else hour

    def link(self, **changes: object) -> str | None:
        now = {"day": self.traffic.day.date, "hour": self.hour, "place": self.query.get("place")}
        return self.board.link(self.page, **now | changes)

    def chart(self) -> Chart:
        boardings = self.traffic.totals[:, 0]
        first = self.starts[0].hour + self.starts[0].minute / 60
        hours = np.flatnonzero(boardings >= SMALLEST_SHOWN_COUNT).tolist()
        axis = clock(first, first + max([23, *hours]) + 1)
        most = int(boardings[hours].max(initial=0))
        chart = Chart("Boardings by hour", axis, amounts("Boardings", most, count=3), (420, 150))
        for hour in hours:
            kind = "blue" if self.hour in (hour, None) else "grey"
            tip = f"From {self.starts[hour]:%H:%M}: {boardings[hour]:,} boardings"
            corners = (first + hour + 0.08, 0), (first + hour + 0.92, boardings[hour])
            chart.box(*corners, kind, tip, self.link(hour=hour))
        return chart


def draw_spots(drawn: Map, spots: pl.DataFrame, kind: str, widest: float, named: int) -> None:
    """Draw rows of `size`, `label`, `tip` and `link`, largest first, with areas to scale."""
    for number, row in enumerate(drawn.placed(spots).iter_rows(named=True)):
        at, radius = (
            (row["x"], row["y"]),
            max(widest * math.sqrt(row["size"] / spots["size"][0]), 2),
        )
        drawn.circle(at, radius, kind, row["tip"], row["link"])
        if number < named:
            drawn.label(at, row["label"], radius + 3)


def flows(board: Board, query: Query) -> View:
    if (moment := Moment.of(board, "flows", query)) is None:
        return {"moment": None}
    rows, place = moment.traffic.part.scan("flows"), query.get("place")
    if moment.hour is not None:
        rows = rows.filter(time=moment.starts[moment.hour])
    rows = rows.filter(pl.col("origin") != pl.col("destination"))
    if place:
        rows = rows.filter((pl.col("origin") == place) | (pl.col("destination") == place))
    totals = rows.group_by("origin", "destination").agg(pl.col("rides").cast(pl.Int64).sum())
    top = totals.sort(-pl.col("rides"), "origin", "destination").head(DRAWN_FLOWS).collect()
    top = board.locate(board.locate(top, "origin"), "destination", "to_")
    ends = pl.concat([top.select("lat", "lon"), top.select(lat="to_lat", lon="to_lon")])
    drawn = board.map("Flows between regions", ends, 1 if place else 10)
    if drawn:
        placed = drawn.placed(drawn.placed(top), "to_").rows(named=True)
        for row in reversed(placed):
            width = 0.6 + 6 * row["rides"] / top["rides"][0]
            tip = f"{row['label']} to {row['to_label']}: {row['rides']:,} rides"
            kind = "red" if row["origin"] == place else "blue"
            drawn.arrow((row["x"], row["y"]), (row["to_x"], row["to_y"]), width, kind, tip)
        for row in list({row["destination"]: row for row in placed}.values())[:NAMED]:
            drawn.label((row["to_x"], row["to_y"]), row["to_label"])
    listed = top.head(LISTED)
    to_origins = links(moment.link(place=name) for name in listed["origin"])
    return {
        "moment": moment,
        "map": drawn,
        "flows": listed.select(
            pl.col("label").alias("from"), to="to_label", rides="rides", link=to_origins
        ),
        "drawn_count": top.height,
        "focus": board.regions.filter(region=place)["label"].first() if place else None,
    }


def _hotspots(board: Board, leads: pl.DataFrame) -> pl.DataFrame:
    """Return the regions where five or more of the top leads boarded in the last week."""
    rides = board.results.rides_of(leads["card_key"].to_numpy(), board.days[-HOTSPOT_DAYS:])
    counts = (
        rides.join(board.stops, left_on="board_stop", right_on="stop_id")
        .group_by("region")
        .agg(leads=pl.col("card_key").n_unique(), size=pl.len().cast(pl.Int64))
        .filter(pl.col("leads") >= SMALLEST_SHOWN_COUNT)
    )
    return board.locate(counts.sort(-pl.col("size"), "region").head(LISTED), "region")


def _busiest(moment: Moment) -> pl.DataFrame:
    hours = slice(None) if moment.hour is None else slice(moment.hour, moment.hour + 1)
    counts = moment.traffic.counts()[:, hours].sum(axis=1, dtype=np.int64)
    return (
        pl.DataFrame(counts, SIDES, orient="row")
        .select(*map(shown, SIDES), region=moment.traffic.day.regions()[1])
        .with_columns(size=pl.sum_horizontal(SIDES))
        .filter(pl.col("size") > 0)
        .sort(-pl.col("size"), "region")
        .head(DRAWN_REGIONS)
    )


def regions(board: Board, query: Query) -> View:
    if (moment := Moment.of(board, "regions", query)) is None:
        return {"moment": None}
    top = board.locate(_busiest(moment), "region")
    day, hour = moment.traffic.day.date, moment.hour
    to_flows = (board.link("flows", day=day, hour=hour, place=name) for name in top["region"])
    top = top.with_columns(links(to_flows))
    lead_count = max(FEWEST_LEADS, max(day.card_count for day in board.days) // CARDS_A_LEAD)
    leads = board.table("leads")
    leads = None if leads is None else leads.head(min(lead_count, MOST_LEADS))
    hotspots = None if leads is None else _hotspots(board, leads)
    points = [table["lat", "lon"] for table in (top, hotspots) if table is not None]
    drawn = board.map("Active regions and hotspots", pl.concat(points))
    if drawn and hotspots is not None:
        tip = pl.format("{}: {} boardings by {} leads", "label", "size", "leads")
        draw_spots(drawn, hotspots.with_columns(tip=tip, link=None), "ring red", 24, NAMED)
    if drawn:
        rings, drawn.marks = drawn.marks, []
        tip = pl.format("{}: {} boardings and alightings", "label", "size")
        draw_spots(drawn, top.with_columns(tip=tip), "blue", 16, NAMED)
        drawn.marks += rings
    return {
        "moment": moment,
        "map": drawn,
        "regions": top.head(LISTED_REGIONS).select(pl.col("label").alias("region"), *SIDES, "link"),
        "lead_count": 0 if leads is None else leads.height,
        "hotspots": None
        if hotspots is None
        else hotspots.select(region="label", leads="leads", boardings="size"),
    }
