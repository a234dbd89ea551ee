"""One card: why it ranks where it does, its days and rides, and what may be the data's fault."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.database.results import Results
from tapmine.detect.reasons import sentences, topic_parts
from tapmine.detect.scoring import Scoring
from tapmine.store.desk import Desk
from tapmine_kernels.jit import Uint64s

PART_SCHEMA = pl.Schema({"adds": pl.Float64, "sign": pl.String})
SMALLEST_SHOWN_PART = 0.1
SHOWN_DAYS, SHOWN_FAULTS, LONGEST_BAR = 3, 8, 40
MOST_SHOWN_RIDES = 200


@dataclass(frozen=True)
class Explanation:
    card: str
    standing: str
    rank: int | None
    score: float | None
    reasons: list[str]
    parts: pl.DataFrame  # What each topic `adds` to the score of the median card with a busy day.
    days: pl.DataFrame  # Its rows of `features`.
    rides: pl.DataFrame
    faults: list[str]
    reviews: list[str]

    def text(self, all_rides: bool = False) -> str:
        busiest = self.days.sort("rides", "day").tail(SHOWN_DAYS)["day"]
        rides = self.rides.filter(pl.col("day").is_in(busiest.implode())).head(MOST_SHOWN_RIDES)
        rides = self.rides if all_rides else rides
        sections = {
            "Reviews": self.reviews,
            "Reasons": self.reasons,
            "Parts of the score, against the median card with a busy day": [
                f"{adds:+5.1f}  {sign}" for adds, sign in self.parts.iter_rows()
            ],
            "Day by day": _day_lines(self.days),
            f"Rides: {len(rides):,} of {len(self.rides):,}"
            + ", from its busiest days" * (len(rides) < len(self.rides)): _ride_lines(rides),
            "Faults in the data that might account for it": self.faults or ["None found."],
        }
        lines = [f"Card {self.card}. {self.standing}"]
        for title, rows in sections.items():
            lines += ["", title, *(f"  {row}".rstrip() for row in rows)] if rows else []
        return "\n".join([*lines, "", "A lead is a reason to look, never a verdict."])

    def __str__(self) -> str:
        return self.text()


def _day_lines(days: pl.DataFrame) -> list[str]:
    lines = [f"{'':14} {'rides':>5} {'short':>5} {'minutes':>7} {'stops':>5}"]
    minutes = (pl.col("travel_seconds") / 60).round().cast(pl.Int32)
    for day, *counts in days.select(
        "day", "rides", "short_rides", minutes, "boarding_stops"
    ).rows():
        rides, short, ridden, stops = ("-" if count is None else count for count in counts)
        bar = "#" * min(counts[0], LONGEST_BAR)
        lines.append(f"{day:%a %Y-%m-%d} {rides:>5} {short:>5} {ridden:>7} {stops:>5}  {bar}")
    return lines


def _ride_lines(rides: pl.DataFrame) -> list[str]:
    line = pl.format(
        "{} to {}  {} -> {}{}{}",
        pl.col("board_time").dt.strftime("%a %Y-%m-%d %H:%M"),
        pl.col("alight_time").dt.strftime("%H:%M").fill_null("?    "),
        pl.col("board_stop").fill_null("?"),
        pl.col("alight_stop").fill_null("?"),
        pl.when("exit_inferred").then(pl.lit(" (inferred)")).otherwise(pl.lit("")),
        (", route " + pl.col("route")).fill_null(""),
    )
    # A stop's name must not be able to drive the terminal.
    return rides.select(line.str.replace_all(r"\p{Cc}", " ")).to_series().to_list()


def reasons_of(reasons: str | None) -> list[str]:
    return reasons.split(". ") if reasons else []


def faults_of(results: Results, key: int, rides: pl.DataFrame) -> Iterator[str]:
    board, alight = pl.col("board_time"), pl.col("alight_time")
    is_same_day = pl.col("day") == pl.col("day").shift()
    counts = rides.select(
        alight.is_null().sum(),
        overlaps=(is_same_day & (board < alight.shift())).sum(),
        twice=((board - board.shift()).dt.total_seconds() < 60).sum(),
    )
    lost, overlaps, twice = counts.row(0)
    if lost:
        yield f"{lost:,} of its {len(rides):,} rides have no exit time, so no known length."
    if overlaps:
        yield f"{overlaps:,} boarding(s) precede the last ride's end: a wrong clock, or two riders."
    if twice and results.days[-1].part.info["has_fine_times"]:
        yield f"{twice:,} boarding(s) are within a minute of the last: it may pay for a companion."
    if (quality := results.table("quality")) is not None:
        used = rides.unpivot(["board_stop", "alight_stop", "vehicle"], index="day")
        used = used.select("day", subject="value").unique()
        found = quality.collect()
        about = pl.concat(
            [
                found.filter(pl.col("card_key") == pl.lit(key, pl.UInt64)),
                found.join(used, on=["day", "subject"], how="semi", maintain_order="left"),
                found.filter(pl.col("kind").str.ends_with(" day")),
            ]
        )
        yield from (
            f"{day}: {detail}" for day, detail in about["day", "detail"][:SHOWN_FAULTS].rows()
        )
        if len(about) > SHOWN_FAULTS:
            yield f"And {len(about) - SHOWN_FAULTS:,} more: see the `quality` table."


def _parts(scoring: Scoring, profile: pl.DataFrame) -> pl.DataFrame:
    if profile.is_empty():
        return pl.DataFrame(schema=PART_SCHEMA)
    totals, leading = topic_parts(scoring.ranker, profile, scoring.quantiles)
    words = sentences(profile, scoring.quantiles, leading).row(0)
    parts = pl.DataFrame([totals[:, 0], words], PART_SCHEMA, orient="col")
    return parts.filter(pl.col("adds").abs() >= SMALLEST_SHOWN_PART).sort("adds", descending=True)


def standing_of(
    results: Results, cards: Uint64s
) -> tuple[str, int | None, float | None, list[str], pl.DataFrame]:
    no_parts = pl.DataFrame(schema=PART_SCHEMA)
    scoring, part = Scoring.of(results), results.part("leads")
    if cards[0] in results.placeholders:
        return "It is a placeholder for many riders, and never a lead.", None, None, [], no_parts
    if not (scoring and part):
        return "The last run ranked no cards.", None, None, [], no_parts
    leads, by_default = part.table("leads"), part.info["method"] == "default"
    profile, told = scoring.describe(cards)
    parts = _parts(scoring, profile) if by_default else no_parts
    if len(lead := leads.filter(pl.col("card_key") == pl.lit(cards[0], pl.UInt64))):
        rank, score, reasons = lead["rank", "score", "reasons"].row(0)
        standing = f"Rank {rank:,} of {len(leads):,} leads, with a score of {score:.3f}."
        return standing, rank, score, reasons_of(reasons), parts
    if told.is_empty():
        return "It did not ride on the days scored, so it is no lead.", None, None, [], no_parts
    standing = f"It is not among the {len(leads):,} leads."
    if cards[0] in part.column("resting"):
        standing = "It is cleared, so it is off the list unless its behaviour changes."
    if not by_default:
        return standing, None, None, [], no_parts
    score = scoring.scores(cards)["score"].item()
    reasons = reasons_of(told["reasons"].item())
    return f"{standing} Its score is {score:.3f}.", None, score, reasons, parts


def explain_card(results: Results, key: int, name: str) -> Explanation:
    cards = np.array([key], np.uint64)
    rides = results.rides_of(cards).drop("card_key")
    reviews = [
        f"{row['time'][:10]}: {row['verdict']} by {row['who']}, on its rides up to {row['day']}"
        + f". {row['note']}" * bool(row["note"])
        for row in Desk(results.workspace).rows("verdicts")
        if row["card"] == name
    ]
    days, faults = results.card_days(cards).drop("card_key"), list(faults_of(results, key, rides))
    return Explanation(name, *standing_of(results, cards), days, rides, faults, reviews)
