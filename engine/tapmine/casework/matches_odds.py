"""Bayes' rule for the card behind a series. Odds are against the offender's having no card.

At each theft the offender's card is missed with chance `miss`, and otherwise shows in proportion
to its fit. So a card's likelihood ratio is `miss + (1 - miss) * fit / usual`, where `usual` is
the fit that it would have by chance and by routine.
"""

import numpy as np
import polars as pl

from tapmine.job.matches import Matches
from tapmine_kernels.jit import Float64s

# A series that the map found may hold other offenders' thefts.
MISS_GIVEN, MISS_FOUND = 0.1, 0.3
FEWEST_RIDES, MOST_RIDES, BUSY_POWER = 2, 10, 3
# The odds that a confirmed report gives its card, in a series that is given and that was found.
NAMED_GIVEN, NAMED_FOUND = 1e8, 10.0
SHORTLIST_ODDS, SHORTLIST_CARDS = 0.03, 200
UNSEEN_PRIOR = 1e-6  # Of a named card that is not on the shortlist. Naming cancels any prior.
SLIGHT_FIT = 0.03
LOG_LARGEST = 690.0
PAIR = ("series", "card_key")


def leaning(settings: Matches, placeholder_rides: int) -> Float64s:
    """Return how much likelier one ride is to be an offender's, by its card's rides that day."""
    rides = np.clip(np.arange(min(placeholder_rides, 1000) + 2), FEWEST_RIDES, MOST_RIDES)
    rides[-1] = FEWEST_RIDES
    # Whole numbers, so that their sum is the same in batches of any size.
    return rides.astype(np.float64) ** (BUSY_POWER * settings.favour_busy_cards)


def _ratio(usual: pl.Expr) -> pl.Expr:
    return pl.col("miss") + (1 - pl.col("miss")) * pl.col("fit") / usual


def _chance() -> pl.Expr:
    """The crowd's fit, shared out among all of the day's rides."""
    return pl.col("crowd_fit") * pl.col("rides").clip(1) / pl.col("day_rides")


def _leaning(leanings: Float64s) -> pl.Expr:
    return pl.lit(pl.Series(leanings)).gather(pl.col("rides").clip(0, len(leanings) - 1))


def shortlist(
    present: pl.DataFrame, reports: pl.DataFrame, leanings: Float64s, settings: Matches, rows: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Weigh every card by the crowd alone; routine can only lower these odds.

    Return the cards worth a closer look, with `prior`, and each series' `log_rest`: the odds of
    all other cards together. Whole series are weighed about `rows` of `present` at a time.
    """
    placed = reports.with_columns(number=pl.col("series").rank("dense")).drop_nulls("report")
    facts = placed.select("number", "miss", "crowd_fit", "day_rides", "day_weight")
    batches = 1 + present.height // rows
    crowds = present.with_columns(batch=facts["number"].gather(present["report"]) % batches)
    by_batch, lists, rests = crowds.partition_by("batch", as_dict=True), [], []
    for batch in range(batches):
        crowd = by_batch.get((batch,), crowds.clear())
        seen = crowd.hstack(facts[crowd["report"]]).with_columns(lean=_leaning(leanings))
        checked = placed.filter(pl.col("unchecked").is_null(), pl.col("number") % batches == batch)
        listed, rest = _by_crowd(seen, checked, settings)
        lists.append(listed)
        rests.append(rest)
    listed = pl.concat(lists)
    named = reports.drop_nulls("named").select("series", card_key="named").unique()
    unlisted = named.join(listed, PAIR, "anti").with_columns(prior=pl.lit(UNSEEN_PRIOR))
    return listed.vstack(unlisted), pl.concat(rests)


def _by_crowd(
    seen: pl.DataFrame, checked: pl.DataFrame, settings: Matches
) -> tuple[pl.DataFrame, pl.DataFrame]:
    miss, log_odds = pl.col("miss"), pl.col("log_odds")
    has_card = 1 / settings.no_card_share - 1
    # A card that was not kept from a great crowd is taken to fit that report alone.
    kept = seen.group_by("report").agg(kept=(pl.col("fit") * pl.col("lean")).sum())
    spilt = (pl.col("crowd_weight") - pl.col("kept").fill_null(0)).clip(0) / pl.col("day_weight")
    spilt *= (1 - miss) / miss * pl.col("day_rides") / pl.col("crowd_fit")
    series = (
        checked.join(kept, "report", "left")
        .group_by("number", "series")
        .agg(log_missed=miss.log().sum(), unseen=has_card * (1 + spilt.sum()))
    )
    cards = (
        seen.lazy()
        .select(
            "number",
            "card_key",
            prior=has_card * pl.col("rides") * pl.col("lean") / pl.col("day_weight"),
            gain=(_ratio(_chance()) / miss).log(),
        )
        .group_by("number", "card_key")
        .agg(pl.col("prior").mean(), pl.col("gain").sum())
        .join(series.lazy().select("number", "log_missed"), "number")
        .select(
            pl.nth(0, 1, 2), log_odds=pl.col("prior").log() + pl.col("gain") + pl.col("log_missed")
        )
        .collect()
    )
    is_likely = log_odds >= np.log(min(SHORTLIST_ODDS, 3 * settings.min_probability) or 1e-300)
    likely = cards.filter(is_likely).sort("number", -log_odds.round(9), "card_key")
    is_listed = pl.int_range(pl.len()).over("number") < SHORTLIST_CARDS
    others = [
        series.select("number", log_odds=pl.col("unseen").log() + pl.col("log_missed")),
        cards.filter(~is_likely).group_by("number").agg(log_odds.exp().sum().log()),
        likely.filter(~is_listed).select("number", "log_odds"),
    ]
    rest = pl.concat(others).group_by("number").agg(log_rest=_log_sum(log_odds))
    listed = likely.filter(is_listed).join(series, "number").select(*PAIR, "prior")
    return listed, rest.join(series, "number")


def _log_sum(logs: pl.Expr) -> pl.Expr:
    return logs.max() + (logs - logs.max()).exp().sum().log()


def weigh(looks: pl.DataFrame, cards: pl.DataFrame) -> pl.DataFrame:
    """Return the steps of each card's odds. `looks` has a row for each card and report."""
    is_there, is_named = pl.col("fit") > 0, pl.col("named") == pl.col("card_key")
    # Whoever shared one bus with two thefts was lucky only once.
    is_clear = pl.col("fit") >= SLIGHT_FIT
    is_again = is_clear & ~pl.struct(*PAIR, "day", "best_ride", is_clear).is_first_distinct()
    named_odds = pl.when(pl.col("miss") == MISS_GIVEN).then(NAMED_GIVEN).otherwise(NAMED_FOUND)
    ratio = _ratio(_chance() + pl.col("routine"))
    outcomes: list[tuple[pl.Expr, str | pl.Expr, float | pl.Expr]] = [
        (is_named, "named in a confirmed report", named_odds / pl.col("prior")),
        (pl.col("unchecked").is_not_null(), "not checked: " + pl.col("unchecked"), 1.0),
        (is_again, "there, on a ride already counted", 1.0),
        (is_clear, "there", ratio),
        (is_there, "nearly there", ratio),
        (pl.lit(True), "not there", pl.col("miss")),
    ]
    is_checked = pl.col("unchecked").is_null()
    steps = looks.sort(*PAIR, "order").select(
        *PAIR,
        "incident_id",
        evidence=pl.coalesce(
            pl.when(test).then(pl.lit(words) if isinstance(words, str) else words)
            for test, words, _ in outcomes
        ),
        crowd="crowd",
        fit=pl.when(is_checked).then("fit"),
        chance=pl.when(is_checked).then(_chance()),
        routine=pl.when(is_checked).then("routine"),
        likelihood_ratio=pl.coalesce(pl.when(test).then(by) for test, _, by in outcomes),
    )
    priors = cards.with_columns(evidence=pl.lit("prior"))
    log_odds = pl.coalesce("likelihood_ratio", "prior").log().cum_sum().over(PAIR)
    return (
        pl.concat([steps.clear(), priors, steps], how="diagonal")
        .with_columns(step=pl.int_range(pl.len(), dtype=pl.Int32).over(PAIR), log_odds=log_odds)
        .with_columns(odds=pl.col("log_odds").clip(None, LOG_LARGEST).exp())
    )


def rank(steps: pl.DataFrame, rest: pl.DataFrame, settings: Matches) -> pl.DataFrame:
    """Return the `matches` table."""
    evidence, log_odds = pl.col("evidence"), pl.col("log_odds")
    is_there = evidence.str.starts_with("there") | evidence.str.starts_with("named")
    cards = steps.group_by(PAIR).agg(
        log_odds.sort_by("step").last(),
        present=is_there.sum().cast(pl.Int32),
        checked=(is_there | evidence.str.ends_with("there")).sum().cast(pl.Int32),
        incidents=pl.col("step").max(),
    )
    terms = [
        cards.select("series", "log_odds"),
        rest.select("series", log_odds="log_rest"),
        cards.select("series", log_odds=pl.lit(0.0)).unique(),
    ]
    totals = pl.concat(terms).group_by("series").agg(log_total=_log_sum(log_odds))
    # Sums in another order differ in the last bits, and no evidence here gives certainty.
    probability = ((log_odds - pl.col("log_total")).exp() * 0.999).round(9)
    return (
        cards.join(totals, "series")
        .with_columns(probability=probability)
        .sort("series", log_odds.round(9), "card_key", descending=[False, True, False])
        .with_columns(rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("series"))
        .filter(pl.col("rank") <= settings.top, pl.col("probability") >= settings.min_probability)
        .select(
            *("series", "rank", "card_key", "probability"),
            (1 - pl.col("probability").sum().over("series")).round(9).alias("none_probability"),
            *("present", "checked", "incidents"),
        )
    )
