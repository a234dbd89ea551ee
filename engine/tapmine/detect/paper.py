"""`detect.method: paper`: rank every card by the paper's two steps, a block of cards at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from tapmine.database.keys import is_among
from tapmine.database.stage import Context
from tapmine.detect.card_days import Span, feature_of
from tapmine.detect.highest import NO_SCORES, highest
from tapmine.detect.two_step import TwoStep, pool_days, pool_size, thieves_days
from tapmine.job.schema import Job
from tapmine_kernels.jit import Float32s, Uint64s

# Cards with no evidence go by their busiest day, below every card that has some.
TIE_BREAK = 1e-9
REASONS_A_LEAD = 3
NOTABLE_SHARE = 0.75
WHEN = {"": " that day", "_median": " on its usual day then", "_std": ", swing from day to day"}
WORDS = {
    "rides": "Rides",
    "travel_seconds": "Time riding",
    "short_rides": "Short rides",
    "trips": "Trips",
    "boarding_stops": "Stops boarded at",
    "regions": "Regions visited",
    "max_route_repeats": "Rides on one route",
    "max_region_visits": "Boardings in one region",
    "function_transitions": "Kinds of trip",
    "max_function_visits": "Trips to one kind of place",
    "excess_seconds": "Time beyond what others took for the same rides",
    "trip_excess_seconds": "Time beyond what others took for the same trips",
    "rare_trips": "Trips that few others made",
}


def rank(context: Context, barred: Uint64s) -> pl.DataFrame:
    """Return the leads, highest first: `card_key`, `score` and `reasons`."""
    job, labels, span = context.job, context.inputs.labels, Span(context.results, context.window)
    others = _other_days(span, labels, job)
    if not len(others):
        return pl.DataFrame(schema={**NO_SCORES.schema, "reasons": pl.String})
    thieves = thieves_days(Span(context.results, context.results.days), labels, job.paper, job.seed)
    model = TwoStep.fit(span.columns, others, thieves.rows, job.paper, job.seed)
    context.notes.append(
        f"The paper's method, with {len(np.unique(thieves.keys)):,} labelled thieves."
        if model.ranker
        else "The paper's method, with too few labelled thieves for its second step: odd days are "
        "ranked by long, many, short and repetitive rides."
    )
    others.sort(axis=0)  # From here on they only say what is usual.
    pooled_days = min(job.paper.pooled_days, len(span.days))

    def score(keys: tuple[int, int]) -> tuple[pl.DataFrame, int]:
        found = span.between(keys)
        cards, firsts = np.unique(found.keys, return_index=True)
        scores = pool_days(found.keys, model.evidence(found.rows), pooled_days)
        scores += TIE_BREAK * np.maximum.reduceat(
            found.rows[:, span.columns.index("rides")], firsts
        )
        table = pl.DataFrame([cards, scores], NO_SCORES.schema, orient="col")
        return table.filter(~is_among(barred)), len(found)

    def scored() -> Iterator[pl.DataFrame]:
        total = sum(day.card_count for day in span.days)
        with context.log.task("leads", total, "card-days") as advance:
            for table, days in context.threads.map(score, span.ranges(job.resources)):
                advance(days, days)
                yield table

    leads = highest(scored(), job.leads.top).sort("card_key")
    context.out.info["paper_model"] = model.to_data()

    batch = job.resources.batch_rows // (10 * len(span.days)) + 1
    reasons: list[str] = []
    for some in leads.iter_slices(batch):
        reasons += _reasons(span, model, some["card_key"].to_numpy(), others.T)
    leads = leads.with_columns(reasons=pl.Series(reasons, dtype=pl.String))
    return leads.sort("score", "card_key", descending=[True, False])


def _other_days(span: Span, labels: pl.DataFrame, job: Job) -> Float32s:
    """Return a sample of the days of cards that are not known thieves, or of all if none is."""
    pool = span.some(pool_size(job.paper), job.seed)
    is_other = ~np.isin(pool.keys, labels.filter("is_thief")["card_key"].to_numpy())
    return pool.rows[is_other] if is_other.any() else pool.rows


def _reasons(span: Span, model: TwoStep, cards: Uint64s, usual: Float32s) -> Iterator[str]:
    """Describe each card's highest day, by the features that the model drew its evidence from.

    `usual` holds each column's values among other cards, in order.
    """
    found = span.of(cards)
    evidence, (_, firsts) = model.evidence(found.rows), np.unique(found.keys, return_index=True)
    odd_days, days = np.add.reduceat(evidence > 0, firsts), np.diff(firsts, append=len(found))
    worst = found[np.lexsort((-evidence, found.keys))[firsts]]
    losses = model.contributions(worst.rows, usual[:, usual.shape[1] // 2])
    values = dict(zip(span.columns, worst.rows.T, strict=True))
    shares = {
        name: np.searchsorted(others, values[name]) / len(others)
        for name, others in zip(span.columns, usual, strict=True)
        if feature_of(name) in WORDS
    }
    for card, day in enumerate(worst.days):
        if not odd_days[card]:
            yield "No day stood out, and it only fills the list"
            continue
        # A feature is told by that day's value, or else by its history.
        told = {feature_of(n): n for n in reversed(shares) if shares[n][card] >= NOTABLE_SHARE}
        raised = sorted((f for f in told if losses[f][card] > 0), key=lambda f: -losses[f][card])
        sentences = [_sentence(n, values[n][card], shares[n][card]) for n in map(told.pop, raised)]
        opening = f"Stood out on {odd_days[card]} of {days[card]} days, most on "
        yield ". ".join([opening + str(np.datetime64(int(day), "D")), *sentences[:REASONS_A_LEAD]])


def _sentence(column: str, value: float, share: float) -> str:
    feature = feature_of(column)
    amount = f"{value / 60:,.0f} min" if "seconds" in feature else f"{round(float(value), 1):g}"
    percent = min(int(1000 * share), 999) / 10 if share >= 0.99 else int(100 * share)
    when = WHEN[column.removeprefix(feature)]
    return f"{WORDS[feature]}{when}: {amount}, more than on {percent:g}% of card-days"
