"""The list of leads, with its filters."""

import numpy as np
import polars as pl
from markupsafe import Markup

from tapmine.features.history import Block
from tapmine.present.board import Board, Query, View
from tapmine.present.explain import reasons_of
from tapmine.present.svg import picture, tag

SHOWN_ROWS, PRINTED_ROWS = 25, 20
SHOWN_REASONS = 2
SPARK_DAYS, SPARK_HEIGHT = 28, 26
LIKELY = 0.5
FILTERS = {
    "all": ("All", pl.col("rank") > 0),
    "new": ("New since the last run", pl.col("is_new")),
    "open": ("Not reviewed", pl.col("verdict").is_null()),
    "confirmed": ("Confirmed", pl.col("verdict").eq_missing("confirmed")),
    "changed": ("Habits changed", pl.col("has_changed")),
    "team": ("In a team", pl.col("is_in_team")),
    "matched": ("Fits a series", pl.col("is_matched")),
}


def _is_among(table: pl.DataFrame | None, *tests: pl.Expr) -> pl.Expr:
    if table is None:
        return pl.lit(False)
    return pl.col("card_key").is_in(table.filter(True, *tests)["card_key"].implode())


def _sparks(board: Board, cards: pl.Series) -> list[Markup]:
    """Draw each card's rides on the latest days, all to one scale."""
    if cards.is_empty():
        return []
    first = max(board.days[-1].number - SPARK_DAYS + 1, board.days[0].number)
    block = Block.of([day for day in board.days if day.number >= first], cards.to_numpy())
    rides, width, sparks = block.column("rides"), 4 * SPARK_DAYS, []
    heights = np.maximum(rides / rides.max(initial=1) * SPARK_HEIGHT, 1)
    for key in cards.to_numpy():
        own = block.keys == key
        bars = "".join(
            f"M{4 * (day - first)},{SPARK_HEIGHT}h3v-{height:.1f}h-3z"
            for day, height in zip(block.day_numbers[own], heights[own], strict=True)
        )
        words = f"Up to {rides[own].max(initial=0):,} rides a day"
        shape = tag("path", d=bars, kind="fill blue", tip=words)
        sparks.append(picture(words, width, SPARK_HEIGHT, [shape], "spark"))
    return sparks


def view(board: Board, query: Query, words: str = "") -> View:
    """`words` keeps the leads whose pseudonym or reasons hold them."""
    leads, part = board.table("leads"), board.results.part("leads")
    if leads is None or part is None:
        return {"rows": None}
    leads = leads.with_columns(
        card=board.pseudonyms.of(leads["card_key"]),
        is_new=pl.Series(part.column("is_new")),
        has_changed=_is_among(board.table("changes")),
        is_in_team=_is_among(board.table("groups")),
        is_matched=_is_among(board.table("matches"), pl.col("probability") > LIKELY),
    )
    verdict = pl.col("card").replace_strict(board.verdicts(), default=None, return_dtype=pl.String)
    leads = leads.with_columns(verdict=pl.coalesce(verdict, "label"))
    sums = leads.select(**{name: test.sum() for name, (_, test) in FILTERS.items()})
    counts = sums.row(0, named=True)
    show = query["show"] if query.get("show") in FILTERS else "all"
    kept = leads.filter(FILTERS[show][1])
    if words:
        text = pl.concat_str("card", "reasons", separator=" ").str.to_lowercase()
        kept = kept.filter(text.str.contains(words.lower(), literal=True))
    shown, pager = board.paged(kept, query, SHOWN_ROWS, PRINTED_ROWS)
    figures = {"leads": counts["all"], "new since the last run": counts["new"]}
    figures["not reviewed"] = counts["open"]
    if board.days and (surges := board.table("surges")) is not None:
        figures["alarms on places, last day"] = (surges["day"] == board.days[-1].date).sum()
    return {
        "figures": figures | {"rides scored": sum(day.ride_count for day in board.days)},
        "filters": {name: (FILTERS[name][0], count) for name, count in counts.items()},
        "show": None if words else show,
        "found": kept.height,
        "rows": [
            row | {"reasons": reasons_of(row["reasons"])[:SHOWN_REASONS], "spark": spark}
            for row, spark in zip(shown.to_dicts(), _sparks(board, shown["card_key"]), strict=True)
        ],
        "pager": pager,
    }
