"""The `matches` stage: the cards that could be behind each series of reports."""

from functools import partial

import numpy as np
import polars as pl

from tapmine.casework import matches_odds as odds
from tapmine.casework.scenes import Scenes, checkable, find_cards, journeys
from tapmine.database.keys import is_among
from tapmine.database.stage import Context, Stage, daily_part, ensure_daily
from tapmine.features.day import Day
from tapmine_kernels.jit import Float64s, Int64s
from tapmine_kernels.presence import USUAL_ERROR_MS, fit_pairs
from tapmine_kernels.units import HOUR_MS

SCENE = ("from_ms", "to_ms", "stop_id", "to_stop_id", "route")
STEP_COLUMNS = (
    *("series", "rank", "card_key", "step", "incident_id", "evidence"),
    *("crowd", "fit", "chance", "routine", "likelihood_ratio", "odds"),
)
PRESENT_SCHEMA = pl.Schema(
    {"report": pl.UInt32, "card_key": pl.UInt64, "rides": pl.UInt32, "fit": pl.Float32}
)
CROWD_COLUMNS = ("crowd", "crowd_fit", "crowd_weight", "day_rides", "day_weight")
# The days of a series' other thefts say little of routine: an offender is there on those, too.
THEFT_DAY_WEIGHT = 0.05
HAUNT_MS = 10 * HOUR_MS  # Either side of a report: how far to look for a taste for its place.


def build(context: Context) -> None:
    job, reports = context.job, _reports(context)
    placed = reports.drop_nulls("report")
    scenes = Scenes.of(placed, context.inputs.network)
    leanings = odds.leaning(job.matches, job.features.placeholder_rides)
    crowds, present = _crowds(context, placed, scenes, leanings)
    is_empty = pl.when(pl.col("crowd") == 0).then(pl.lit("no ride there and then"))
    reports = reports.join(crowds, "report", "left", maintain_order="left")
    reports = reports.with_columns(pl.col("unchecked").fill_null(is_empty))

    cards, rest = odds.shortlist(present, reports, leanings, job.matches, job.resources.batch_rows)
    steps = odds.weigh(_look_closer(context, scenes, cards.join(reports, "series")), cards)
    matches = odds.rank(steps, rest, job.matches)
    steps = steps.join(matches.select(*odds.PAIR, "rank"), odds.PAIR)
    context.publish("matches", matches)
    # Sums in another order differ in the last bits.
    steps = steps.with_columns(pl.selectors.float().round_sig_figs(9))
    context.publish("odds", steps.select(STEP_COLUMNS).sort("series", "rank", "step"))

    if reports.is_empty():
        return
    likely = matches.filter(pl.col("probability") > 0.5).height
    context.notes.append(
        f"Series with a card that is more likely than not: {likely:,} of "
        f"{reports['series'].n_unique():,}."
    )
    for why, count in reports["unchecked"].drop_nulls().value_counts().sort("unchecked").rows():
        context.notes.append(f"Reports not checked against the records ({why}): {count:,}.")
    if len(lost := reports["lost_place"].drop_nulls()):
        context.warnings.append(
            f"{len(lost):,} report(s) name a stop or route, such as {lost[0][:40]!r}, that is in "
            "neither the records nor the network. Matches ignore it. Spell it as the records do."
        )
    if not job.records.has_fine_times:
        context.warnings.append(
            "With times coarser than a minute, matches cannot tell who was there at the moment "
            "of a theft, only who boarded in that period."
        )


def _reports(context: Context) -> pl.DataFrame:
    """Return the incidents in order, with `report` numbering those that can be checked."""
    series, records = context.results.table("series"), context.job.records
    assert series is not None
    incidents = context.inputs.incidents.select(
        "incident_id", "day", *SCENE, "confirmed", "card_key"
    )
    incidents = incidents.join(
        series.select("incident_id", "series", "given").collect(),
        "incident_id",
        maintain_order="left",
    )
    blur_ms = 0 if records.has_fine_times else round(records.time_resolution * 1000)
    is_placed = pl.col("unchecked").is_null()
    is_sure = pl.col("given") | (pl.len().over("series") == 1)
    is_shared = is_among(context.results.placeholders)
    return (
        checkable(incidents, context.results.days, context.inputs.network, blur_ms)
        .with_row_index("order")
        .with_columns(
            report=pl.when(is_placed).then(is_placed.cum_sum() - 1),
            miss=pl.when(is_sure).then(odds.MISS_GIVEN).otherwise(odds.MISS_FOUND),
            named=pl.when(pl.col("confirmed") & ~is_shared).then("card_key"),
        )
        .drop("card_key")
    )


def _crowds(
    context: Context, placed: pl.DataFrame, scenes: Scenes, leanings: Float64s
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return each report's crowd, and its cards. A day is read again only if its reports change."""
    settings = [context.inputs.digest_of("network"), leanings.tolist()]
    days = [day for day in context.results.days if day.number in scenes.days]
    numbers = [np.flatnonzero(scenes.days == day.number) for day in days]
    rows = placed.select(SCENE).rows()
    parts = [
        daily_part("present", day.features, [settings, [rows[report] for report in reports]])
        for day, reports in zip(days, numbers, strict=True)
    ]
    unit = partial(find_cards, scenes, leanings, context.job.resources.batch_rows)
    ensure_daily("present", unit, list(zip(days, parts, strict=True)), context.pool, context.log)
    context.kept += [part.name for part in parts]

    crowds, present = np.zeros((placed.height, 5)), [pl.DataFrame(schema=PRESENT_SCHEMA)]
    for day, reports, part in zip(days, numbers, parts, strict=True):
        crowds[reports, :3] = part.column("totals").reshape(-1, 3)
        crowds[reports, 3:] = day.ride_count, part.info["weight"]
        columns = {name: part.column(name) for name in PRESENT_SCHEMA}
        present.append(
            pl.DataFrame(columns | {"report": reports[columns["report"]]}, PRESENT_SCHEMA)
        )
    is_shared = is_among(context.results.placeholders)
    table = pl.DataFrame(dict(zip(CROWD_COLUMNS, crowds.T, strict=True)))
    # Else, where nobody was there, whoever came nearest would count as if they had been.
    table = table.with_columns(pl.col("crowd_fit").clip(odds.SLIGHT_FIT))
    return (
        table.with_row_index("report").cast({"crowd": pl.Int64}),
        pl.concat(present).filter(~is_shared).cast({"fit": pl.Float64}),
    )


def _look_closer(context: Context, scenes: Scenes, looks: pl.DataFrame) -> pl.DataFrame:
    """Add each card's `fit` on the day, and its `routine`: the fit that its other days predict.

    That is a habit, of being there at that time on most days, plus a taste for the place.
    """
    keys, cards = np.unique(looks["card_key"].to_numpy(), return_inverse=True)
    reports = np.array(looks["report"].cast(pl.Int64).fill_null(-1))
    own_days = looks["day"].to_physical().to_numpy()
    series = looks["series"].rank("dense").to_numpy()
    widened = scenes.reports.copy()
    widened["from_ms"] -= HAUNT_MS
    widened["to_ms"] += HAUNT_MS

    def on_day(day: Day) -> tuple[Int64s, Float64s, Float64s, Int64s, Int64s]:
        found, index = day.find(keys)
        rides, card_today = day.rides_of(index), np.full(len(keys), -1)
        card_today[found] = np.arange(len(found))
        rows = np.flatnonzero((card_today[cards] >= 0) & (reports >= 0))
        riders, legs = card_today[cards[rows]], journeys(rides, *scenes.numbers(day))
        nearby, _ = fit_pairs(rides.offsets, legs, widened, scenes.geometry, riders, reports[rows])
        fits, best, near = np.zeros(len(rows)), np.full(len(rows), -1), np.flatnonzero(nearby)
        fits[near], best[near] = fit_pairs(
            rides.offsets, legs, scenes.reports, scenes.geometry, riders[near], reports[rows[near]]
        )
        return rows, fits, nearby, best, np.diff(rides.offsets)[riders]

    days = context.results.days if looks.height else []
    fit, sums = np.zeros(looks.height), np.zeros((4, looks.height))
    best_ride, rides = np.zeros((2, looks.height), np.int64)
    for day, found in zip(days, context.threads.map(on_day, days), strict=True):
        rows, fits, nearby, best, counts = found
        is_own = own_days[rows] == day.number
        own = rows[is_own]
        fit[own], best_ride[own], rides[own] = fits[is_own], best[is_own], counts[is_own]
        is_theft_day = np.isin(series[rows], series[own_days == day.number], kind="table")
        weight = np.where(is_theft_day, THEFT_DAY_WEIGHT, 1) * ~is_own
        for total, values in zip(sums, (fits, fits > 0, nearby, 1), strict=True):
            total[rows] += weight * values
    usual, regularity, haunt = sums[:3] / (sums[3] + 1)
    window_ms = pl.col("to_ms") - pl.col("from_ms") + 2 * USUAL_ERROR_MS
    routine = pl.lit(haunt) * window_ms / (window_ms + 2 * HAUNT_MS) + usual * regularity**2
    return looks.with_columns(fit=fit, routine=routine, best_ride=best_ride, rides=rides)


STAGE = Stage(
    build,
    reads=(
        "incidents",
        "matches",
        "network",
        "features.placeholder_rides",
        "records.time_resolution",
    ),
    after=("quality", "series"),
    applies=lambda job: job.scope != "places",
)
