"""One card: where and when it rode, and all that the run says of it."""

import datetime as dt
from typing import Any

import numpy as np
import polars as pl

from tapmine.errors import InputError
from tapmine.present.board import Board, Query, View
from tapmine.present.charts import Axis, Chart, clock, day_number
from tapmine.present.explain import faults_of, reasons_of, standing_of
from tapmine.present.maps import Map
from tapmine.present.views.alarms import changes_table
from tapmine.present.views.teams import team
from tapmine.records.clock import date_of

PRINTED_CARDS = 6
SHOWN_DAYS = 28
MOST_RIDES = 2000  # A placeholder id may have millions.
LISTED_RIDES, DRAWN_RIDES, NAMED_STOPS = 100, 150, 8
LISTED_SERIES = 10
HAUNT_SHARE = 0.03
NO_CARD = "No card that this job may show has that pseudonym."


def key_of(board: Board, pseudonym: str) -> int:
    """Return the key of a card that has ridden, and that the job's scope lets a page name."""
    key = board.pseudonyms.key(pseudonym)
    if key is None or board.scope == "places":
        raise InputError(NO_CARD)
    if board.scope == "incidents":
        is_shown = any(rows_of(board, name, key).height for name in ("matches", "groups"))
    else:
        keys = np.array([key], np.uint64)
        is_shown = any(len(day.find(keys)[0]) for day in reversed(board.results.days))
    if not is_shown:
        raise InputError(NO_CARD)
    return key


def rows_of(board: Board, name: str, key: int) -> pl.DataFrame:
    table = board.table(name)
    return pl.DataFrame() if table is None else table.filter(card_key=pl.lit(key, pl.UInt64))


def _rides(board: Board, keys: list[int]) -> pl.DataFrame:
    """Return the rides of these cards' latest days, with their stops' names and coordinates."""
    cards = np.setdiff1d(np.array(keys, np.uint64), board.results.placeholders)
    days, counts = [], np.zeros(len(cards), np.int64)
    last_day = board.results.catalog["last_day"]
    for day in (day for day in reversed(board.results.days) if day.number <= last_day):
        found = day.find(cards)[0]
        counts[found] += 1
        days += [day] * bool((counts[found] <= SHOWN_DAYS).any())
    is_late = pl.col("day").rank("dense", descending=True).over("card_key") <= SHOWN_DAYS
    rides = board.results.rides_of(cards, days[::-1]).filter(is_late)
    return board.locate_stops(board.locate_stops(rides, "board_stop"), "alight_stop", "to_")


def _timeline(board: Board, card: str, rides: pl.DataFrame, chosen: dt.date) -> Chart:
    midnight = pl.col("day").cast(pl.Datetime("ms"))
    start, end = (
        (pl.col(name).dt.replace_time_zone(None) - midnight).dt.total_seconds() / 3600
        for name in ("board_time", "alight_time")
    )
    rides = rides.with_columns(start=start, end=end.fill_null(start))
    first, last = day_number(rides["day"][0]), day_number(rides["day"][-1])
    step = (last - first) // 31 + 1
    ticks = [(-day, f"{date_of(day):%a %d %b}") for day in range(first, last + 1, step)]
    hours = rides.select(pl.min("start").clip(None, 6).floor(), pl.max("end").clip(21).ceil()).row(
        0
    )
    size = (430, 60 + max(min(26 * len(ticks), 400), 30))
    chart = Chart(
        "Rides by day", clock(*hours), Axis("", -last - 0.7, -first + 0.5, ticks), size, 76
    )
    counts = rides.group_by("day", maintain_order=True).len()
    for day, count in counts.iter_rows():
        y, link = -day_number(day), board.link(f"card/{card}", day=day)
        kind, tip = "band chosen" if day == chosen else "band", f"{day}: {count:,} rides"
        chart.box((hours[0], y - 0.5), (hours[1], y + 0.5), kind, tip, link)
    for day, start_hour, end_hour in rides.select("day", "start", "end").iter_rows():
        y, kind = -day_number(day), "ride red" if day == chosen else "ride blue"
        chart.box((start_hour, y - 0.3), (end_hour, y + 0.3), kind)
    return chart


def _trajectory(board: Board, rides: pl.DataFrame, chosen: dt.date) -> Map | None:
    visits = pl.concat(
        rides.select("day", label=f"{end}label", lat=f"{end}lat", lon=f"{end}lon")
        for end in ("", "to_")
    )
    stops = (
        visits.group_by("label", "lat", "lon")
        .agg(pl.len(), is_chosen=(pl.col("day") == chosen).any())
        .sort("is_chosen", "len", "label", "lat", descending=True)
    )
    # One outing across the city must not shrink the rides that matter.
    framed = stops.filter(pl.col("is_chosen") | (pl.col("len") >= visits.height * HAUNT_SHARE))
    if (drawn := board.map("The card's rides", framed, 1)) is None:
        return None
    for number, stop in enumerate(drawn.placed(stops).iter_rows(named=True)):
        at, radius = (stop["x"], stop["y"]), min(2 + 1.3 * stop["len"] ** 0.5, 12)
        drawn.circle(at, radius, "blue", f"{stop['label']}: {stop['len']:,} visits")
        if number < NAMED_STOPS:
            drawn.label(at, stop["label"], radius + 3)
    that_day = drawn.placed(rides.filter(day=chosen).head(DRAWN_RIDES))
    for ride in drawn.placed(that_day, "to_").iter_rows(named=True):
        start, end = (ride["x"], ride["y"]), (ride["to_x"], ride["to_y"])
        if start != end:
            tip = f"{ride['board_time']:%H:%M}: {ride['label']} to {ride['to_label']}"
            drawn.arrow(start, end, 1.6, "red", tip)
    for ride in that_day.iter_rows(named=True):
        drawn.circle((ride["x"], ride["y"]), 2.2, "solid red", ride["label"] or "")
    return drawn


def _movements(board: Board, card: str, rides: pl.DataFrame, query: Query) -> View:
    if rides.is_empty():
        return {"day": None}
    counts = {str(day): (count, day) for day, count in rides["day"].value_counts().iter_rows()}
    _, day = counts.get(query.get("day", ""), max(counts.values()))
    listed = (
        rides.filter(day=day)
        .head(LISTED_RIDES)
        .select(
            pl.col("board_time").dt.strftime("%H:%M").alias("boards"),
            pl.col("label").alias("at"),
            "route",
            pl.col("alight_time").dt.strftime("%H:%M").alias("alights"),
            (
                pl.col("to_label")
                + pl.when("exit_inferred").then(pl.lit(" (inferred)")).otherwise(pl.lit(""))
            ).alias("to"),
            minutes=(pl.col("alight_time") - pl.col("board_time")).dt.total_minutes(),
        )
    )
    return {
        "day": day,
        "ride_count": rides.height,
        "day_count": len(counts),
        "timeline": _timeline(board, card, rides, day),
        "map": _trajectory(board, rides, day),
        "rides": listed,
    }


def _dossier(board: Board, key: int, rides: pl.DataFrame, query: Query) -> View:
    card, lead = board.pseudonyms.name(key), rows_of(board, "leads", key)
    own = rides.filter(card_key=pl.lit(key, pl.UInt64)).tail(MOST_RIDES)
    return {
        "card": card,
        "verdict": board.verdicts().get(card, lead["label"][0] if lead.height else None),
        "faults": list(faults_of(board.results, key, own)),
        **_movements(board, card, own, query),
    }


def _rider_type(board: Board, key: int) -> dict[str, Any] | None:
    own, types = rows_of(board, "lead_types", key), board.table("rider_types")
    if own.is_empty() or types is None:
        return None
    return next(types.filter(type=own["type"][0]).drop_nulls().iter_rows(named=True), None)


def view(board: Board, key: int, query: Query) -> View:
    dossier = _dossier(board, key, _rides(board, [key]), query)
    standing, _, _, reasons, parts = standing_of(board.results, np.array([key], np.uint64))
    reviews = [row for row in board.desk.rows("verdicts") if row["card"] == dossier["card"]]
    changes, member, matches = (
        rows_of(board, name, key) for name in ("changes", "groups", "matches")
    )
    series = [
        {name: row[name] for name in ("series", "rank", "probability")}
        | {"link": board.link("matches", series=row["series"], rank=row["rank"])}
        for row in sorted(matches.to_dicts(), key=lambda row: -row["probability"])
    ]
    return dossier | {
        "standing": standing,
        "reasons": reasons,
        "parts": parts,
        "rider_type": _rider_type(board, key),
        "reviews": reviews[::-1],
        "changes": changes_table(board, changes).drop("card") if changes.height else None,
        "team": team(board, member["group"][0]) if member.height else None,
        "matches": pl.DataFrame(series[:LISTED_SERIES]),
    }


def first_cards(board: Board) -> list[View]:
    """Return the top leads' pages, for the report."""
    if (leads := board.table("leads")) is None:
        return []
    top = leads.head(PRINTED_CARDS)
    rides = _rides(board, top["card_key"].to_list())
    return [
        _dossier(board, key, rides, {})
        | {"standing": f"Rank {rank}, with a score of {score:.3f}.", "reasons": reasons_of(reasons)}
        for key, rank, score, reasons in top["card_key", "rank", "score", "reasons"].rows()
    ]
