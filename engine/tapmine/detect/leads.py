"""The `leads` stage: rank the cards, leave out the cleared, and give each lead its reasons.

Beside `leads`, its part holds the tables `profiles` (the leads') and `sample` (of the cards with a
busy day, with `score`); `info` has the `sample_share` and the city's `cards`. `Scoring.of` reads
the rest.
"""

from collections.abc import Callable

import numpy as np
import polars as pl

from tapmine.database.keys import is_among
from tapmine.database.stage import Context, Stage
from tapmine.detect.cleared import changed_since_review
from tapmine.detect.evidence import stored_evidence
from tapmine.detect.highest import highest
from tapmine.detect.population import plain_profiles, quantiles, sample_keys
from tapmine.detect.profiles import profiles_between, profiles_of
from tapmine.detect.ranker import card_labels, fit
from tapmine.detect.scoring import Scoring
from tapmine.features.history import Block, key_ranges
from tapmine_kernels.jit import Uint64s
lazy from tapmine.detect.paper import rank

# Of the fullest day's cards.
SHOWN_CARDS, TAUGHT_CARDS = 10_000, 100_000
REASONED_ROWS = 1 << 17
VERDICTS = {True: "confirmed", False: "cleared"}


def _without(table: pl.DataFrame, keys: Uint64s) -> pl.DataFrame:
    return table.filter(~is_among(keys))


def _learn(context: Context, labels: pl.DataFrame) -> Scoring:
    """Fit the ranker, and store it with what the population looks like."""
    days, seed, placeholders = context.window, context.job.seed, context.results.placeholders
    evidence = stored_evidence(context, days)
    keys, share = sample_keys(days, SHOWN_CARDS, seed)
    block, shown = Block.between(days, *keys), profiles_between(evidence, keys)
    shown, cards = _without(shown, placeholders), round(len(block.cards) / share)
    labelled = profiles_of(evidence, labels["card_key"].to_numpy())
    labelled = _without(labelled, placeholders).join(labels["card_key", "is_thief"], on="card_key")
    taught, taught_share = shown, share
    if labelled.height and share < 1:
        keys, taught_share = sample_keys(days, TAUGHT_CARDS, seed)
        taught = _without(profiles_between(evidence, keys), placeholders)
    ranker = fit(taught, labelled, cards, taught_share, seed, context.threads.map)
    context.out.info |= {"sample_share": share, "cards": cards, "method": context.job.detect.method}
    context.out.write_table("sample", shown.with_columns(score=ranker.score(shown)))
    if labels.height:
        present = len(Block.of(days, labels["card_key"].to_numpy()).cards)
        thieves = int(labelled["is_thief"].sum())
        context.notes.append(
            f"Labels: {thieves:,} thieves and {labelled.height - thieves:,} cleared cards have a "
            f"busy day to learn from, {present - labelled.height:,} have none, and "
            f"{labels.height - present:,} are absent from the days scored."
        )
    elif days:
        context.notes.append("No labels: cards are ranked by the built-in signs of a pickpocket.")
    return Scoring(days, evidence, ranker, quantiles(shown, block))


def _rank_by_default(context: Context, scoring: Scoring, barred: Uint64s) -> pl.DataFrame:
    days, top = context.window, context.job.leads.top
    # Few card-days are busy, and all are narrow.
    ranges = key_ranges(days, 3 * context.job.resources.batch_rows)

    def best(score: Callable[[tuple[int, int]], pl.DataFrame], count: int) -> pl.DataFrame:
        return highest((_without(t, barred) for t in context.threads.map(score, ranges)), count)

    def score_busy(keys: tuple[int, int]) -> pl.DataFrame:
        profiles = profiles_between(scoring.evidence, keys)
        return profiles.select("card_key").with_columns(score=scoring.ranker.score(profiles))

    def score_others(keys: tuple[int, int]) -> pl.DataFrame:
        plain = plain_profiles(Block.between(days, *keys))
        others = plain.filter(pl.col("most_rides") < context.job.detect.busy_rides)
        return others.select("card_key", "score")

    busy = best(score_busy, top)
    if days and busy.is_empty():
        context.notes.append(
            f"No card to list has a day of {context.job.detect.busy_rides} or more rides "
            "(detect.busy_rides), so the order says little."
        )
    return busy if len(busy) == top else pl.concat([busy, best(score_others, top - len(busy))])


def _alarms(context: Context) -> pl.DataFrame:
    changes = context.results.table("changes")
    if changes is None or not context.window:
        return pl.DataFrame(schema={"card_key": pl.UInt64, "alarm": pl.String})
    recent = changes.filter(pl.col("day") >= context.window[0].date).sort("day", "feature")
    words = "Its habits changed from {}, with an alarm on {} for {}"
    alarm = pl.format(words, "started", "day", pl.col("feature").str.replace_all("_", " "))
    return recent.group_by("card_key").agg(alarm=alarm.first()).collect()


def build(context: Context) -> None:
    job, results = context.job, context.results
    labels = card_labels(context.inputs.labels)
    scoring = _learn(context, labels)
    scoring.store(context.out)
    cleared = labels.filter(~pl.col("is_thief"))
    resting = _without(cleared, changed_since_review(context, cleared))
    context.out.append("resting", resting["card_key"].to_numpy())
    barred = np.union1d(resting["card_key"].to_numpy(), results.placeholders)
    if job.detect.method == "paper":
        leads = rank(context, barred)
    else:
        leads = _rank_by_default(context, scoring, barred)

    keys = leads["card_key"].sort().to_numpy()
    batches = np.array_split(keys, len(keys) // REASONED_ROWS + 1)
    profiles, reasons = zip(*context.threads.map(scoring.describe, batches), strict=True)
    context.out.write_table("profiles", pl.concat(profiles))
    for more in (pl.concat(reasons), _alarms(context), labels):
        leads = leads.join(more, on="card_key", how="left", maintain_order="left")
    is_thief = pl.col("is_thief")
    back = pl.format("Cleared on its rides up to {}, but it has changed since", "reviewed_through")
    # Beside the table, which must equal a fresh run's. With no run before, nothing is new.
    earlier = context.previous.table("leads") if context.previous else leads
    context.out.append("is_new", ~leads["card_key"].is_in(earlier["card_key"].implode()).to_numpy())
    context.publish(
        "leads",
        leads.select(
            pl.int_range(1, pl.len() + 1).alias("rank"),
            "card_key",
            "score",
            reasons=pl.concat_str(
                pl.coalesce("^reasons(_right)?$"), "alarm", pl.when(~is_thief).then(back),
                separator=". ", ignore_nulls=True,
            ),
            label=is_thief.replace_strict(VERDICTS, return_dtype=pl.String),
        ),
    )  # fmt: skip
    if resting.height:
        context.notes.append(f"{resting.height:,} cleared card(s) are left off the list.")


STAGE = Stage(
    build,
    reads=("leads", "detect", "paper", "labels", "seed", "features.history_days"),
    after=("quality", "changes"),
    applies=lambda job: job.scope == "everyone",
)
