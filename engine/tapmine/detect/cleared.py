"""A cleared card stays off the list until it rides more like a pickpocket than the review saw."""

import numpy as np
import polars as pl

from tapmine.database.stage import Context
from tapmine.detect.evidence import fresh_evidence
from tapmine.detect.model import LOWEST_BUSY_SCORE, UNTAUGHT
from tapmine.detect.profiles import profiles_between
from tapmine.features.day import Day
from tapmine_kernels.jit import Uint64s

# In log odds: a day counts by how far it passes the review's worst day and this margin.
MARGIN, CHANGE = 1.0, 2.0


def changed_since_review(context: Context, cleared: pl.DataFrame) -> Uint64s:
    """Each day is scored alone and without labels, so that neither time nor a new model counts."""
    job, results = context.job, context.results
    window_days, last = job.leads.window_days, results.catalog["last_day"]
    if not results.days:
        return np.empty(0, np.uint64)
    review = pl.col("reviewed_through").cast(pl.Int32)
    # Without a date, or without the days that the review saw, no change can be shown.
    cleared = cleared.filter(review >= results.days[0].number, review < last).sort("card_key")
    if cleared.is_empty():
        return np.empty(0, np.uint64)

    def score_day(day: Day) -> pl.DataFrame:
        was_seen = (review - day.number).is_between(0, window_days - 1)
        cards = cleared.filter(was_seen | (last - window_days < day.number <= last))["card_key"]
        evidence = [fresh_evidence(job, day, cards.to_numpy())] if len(cards) else []
        profiles = profiles_between(evidence)
        scores = pl.Series(UNTAUGHT.score(profiles))
        return profiles.select("card_key").with_columns(day=day.number, score=scores)

    scored = context.threads.map(score_day, results.days)
    is_new, score = pl.col("day") > review, pl.col("score")
    worst_seen = score.filter(~is_new).max().fill_null(LOWEST_BUSY_SCORE)
    excess = (score.filter(is_new) - worst_seen - MARGIN).clip(0).sum()
    found = pl.concat(scored).join(cleared, on="card_key").group_by("card_key").agg(excess=excess)
    return found.filter(pl.col("excess") >= CHANGE)["card_key"].to_numpy()
