"""The `risks` stage: rank places and times of the week by likelihood times severity."""

import datetime as dt
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from tapmine.casework.bayes import BayesNetwork, query
from tapmine.casework.bayes_files import NetworkSpec, build_network
from tapmine.casework.risk_model import (
    MEASURED,
    Situations,
    assess,
    fit_rates,
    fit_tables,
    lift,
    read_risk_network,
)
from tapmine.casework.risk_signals import Week
from tapmine.database.results import Results
from tapmine.database.stage import Context, Stage
from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.network.model import OWN_REGION
from tapmine.presets import presets_dir
from tapmine_kernels.jit import Float64s, Int64s, Uint64s

SCHEMA = pl.Schema(
    {
        "rank": pl.Int64,
        **dict.fromkeys(("place", "period"), pl.String),
        **dict.fromkeys(("probability", "severity", "risk"), pl.Float64),
        "why": pl.String,
    }
)
MAX_CELLS = 4_000_000
MOST_ROWS = 500_000
# A list of leads has no floor, so only its head is taken for suspects.
CARDS_A_SUSPECT = 1000
FEWEST_SUSPECTS = 5
SURGE_DAYS = 7
# After the records end, a longer gap between reports is a mistyped date, not a time without thefts.
LONGEST_SILENCE_DAYS = 28


def network_path(job: Job) -> Path:
    return Path(job.risks.network or presets_dir() / "casework" / "risks.yaml")


def learned_network(results: Results) -> BayesNetwork:
    """Return the network as the last run updated it."""
    if (part := results.part("risks")) is None:
        raise InputError("There are no risks yet. Run the job to its end.")
    return build_network(NetworkSpec.model_validate(part.info["network"]), "risks.network")


def what_if(results: Results, given: Mapping[str, str], target: str = "theft") -> dict[str, float]:
    """Return the probability of each state of `target`, supposing the `given` states."""
    return query(learned_network(results), target, given)


def build(context: Context) -> None:
    stated = spec = read_risk_network(network_path(context.job))
    week, places = _grid(context)
    table = pl.DataFrame(schema=SCHEMA)
    if places.height * 7 * week.periods_a_day > MAX_CELLS:
        context.warnings.append(
            f"No risks: {places.height:,} places in periods of {week.period_hours} h are over "
            f"{MAX_CELLS:,} to rank. Raise risks.period_hours, or give regions."
        )
    elif (taps := week.count_taps(context.window, _suspects(context)))[0].any():
        spec, table = _ranked(context, stated, week, places, *taps)
    else:
        context.notes.append("Risks need records that give stops or coordinates.")
    context.publish("risks", table)
    context.publish("risk_factors", _factors(stated, spec))
    context.out.info["network"] = spec.model_dump(mode="json", exclude_defaults=True)


def _grid(context: Context) -> tuple[Week, pl.DataFrame]:
    """Return the grid, and `place`, `region`, `function`, `lat` and `lon` for each of its rows."""
    settings, stored = context.job.risks, context.results.table("places")
    assert stored is not None
    is_stop = pl.lit(settings.places == "stops") | (pl.col("region") == OWN_REGION).all()
    stops = stored.collect().with_columns(
        pl.col("boardings").fill_null(0), place=pl.when(is_stop).then("stop_id").otherwise("region")
    )
    stops = stops.with_columns(index=pl.col("place").rank("dense").cast(pl.Int64) - 1)
    places = stops.group_by("place").agg(
        pl.col("region").min(),
        pl.col("function").sort_by("boardings", "stop_id").last(ignore_nulls=True),
        pl.col("lat", "lon").median(),
    )
    week = Week(stops, places.height, settings.period_hours, context.job.day_starts_at)
    return week, places.sort("place")


def _suspects(context: Context) -> Uint64s:
    leads = context.results.table("leads")
    if leads is None or not context.window:
        return np.empty(0, np.uint64)
    count = max(day.card_count for day in context.window) // CARDS_A_SUSPECT + FEWEST_SUSPECTS
    return leads.sort("rank").head(count).select("card_key").collect()["card_key"].sort().to_numpy()


def _reports(context: Context, week: Week) -> tuple[Float64s, float]:
    """Return the thefts in each cell of the grid, and the weeks over which they were gathered."""
    job, last = context.job, context.window[-1].date
    since = last - dt.timedelta(days=job.risks.history_days)
    reports = context.inputs.incidents.filter(pl.col("day") > since)
    thefts = week.count_thefts(reports, context.inputs.network, job.timezone)
    if unused := context.inputs.incidents.height - round(thefts.sum()):
        context.notes.append(
            f"Reports that risks cannot use, being old or at no known stop or route: {unused:,}."
        )
    first = min([*reports["day"], context.window[0].date])
    span = pl.date_range(max(first, since + dt.timedelta(days=1)), last, eager=True)
    later = sorted({last, *reports["day"].filter(reports["day"] > last)})
    for start, end in pairwise(later):
        if (end - start).days <= LONGEST_SILENCE_DAYS:
            span.append(pl.date_range(start, end, closed="right", eager=True))
    weekdays = list({day.date.isoweekday() for day in context.window})
    return thefts, max(int(span.dt.weekday().is_in(weekdays).sum()) / len(weekdays), 1)


def _surging(context: Context, places: pl.DataFrame) -> Int64s | None:
    if (surges := context.results.table("surges")) is None:
        return None
    since = context.window[-1].date - dt.timedelta(days=SURGE_DAYS)
    is_crime = pl.col("kind").is_in(["incidents", "suspects"])
    recent = surges.filter(is_crime, pl.col("day") > since, place_type="region").collect()
    return places["region"].is_in(recent["place"].implode()).cast(pl.Int64).to_numpy()


def _ranked(
    context: Context,
    spec: NetworkSpec,
    week: Week,
    places: pl.DataFrame,
    crowd: Float64s,
    suspects: Float64s,
) -> tuple[NetworkSpec, pl.DataFrame]:
    periods, (thefts, weeks) = week.periods(), _reports(context, week)
    is_in_use = (crowd + thefts).any(axis=1)
    place, period = np.nonzero(np.outer(is_in_use, crowd.any(axis=0)))
    crowd, suspects, thefts = (grid[place, period] for grid in (crowd, suspects, thefts))
    signals: dict[str, Int64s] = {}

    def observe(name: str, values: Float64s | Int64s) -> None:
        if node := spec.nodes.get(name):
            is_measured = name in MEASURED
            codes = np.searchsorted(node.cuts, values, "right") if is_measured else values
            signals[name] = codes.astype(np.min_scalar_type(len(node.states)))

    observe("day", periods["is_weekend"].cast(pl.Int64).to_numpy()[period])
    observe("hour", periods["hour"].to_numpy()[period])
    observe("crowding", crowd / crowd.mean())
    if "function" in spec.nodes and places["function"].count():
        states = [state.lower() for state in spec.nodes["function"].states]
        function = places["function"].str.to_lowercase()
        codes = function.replace_strict(states, range(len(states)), default=len(states) - 1)
        observe("function", codes.to_numpy()[place])
    if suspects.any():
        observe("suspects", lift(suspects, crowd * suspects.sum() / crowd.sum(), place))
    if (surging := _surging(context, places)) is not None:
        observe("surge", surging[place])
    if not signals:
        raise InputError("risks.network has no node that this job can observe. Keep `crowding`.")
    if thefts.any():
        evidence = thefts, weeks, context.job.risks.judgement_reports
        observe(
            "history",
            lift(thefts, fit_rates(spec, Situations.of(spec, signals), *evidence)[1], place),
        )
        spec, _ = fit_rates(spec, Situations.of(spec, signals), *evidence)
    else:
        context.notes.append("Risks rest on judgement alone. Give `incidents` to correct them.")
    seen = Situations.of(spec, signals)
    spec = fit_tables(spec, seen)
    assessed = assess(spec, seen)
    risk = assessed["risk"].to_numpy()[seen.of_cell]
    order = (
        pl.DataFrame({"risk": risk, "crowd": crowd})
        .select(pl.arg_sort_by("risk", "crowd", descending=True, maintain_order=True))
        .to_series()
        .to_numpy()
    )
    if len(order) > MOST_ROWS:
        context.notes.append(f"`risks` holds the highest {MOST_ROWS:,} of {len(order):,}.")
        order = order[:MOST_ROWS]
    table = places.select("place", "lat", "lon")[place[order]].hstack(assessed[seen.of_cell[order]])
    table = table.with_columns(periods["period"][period[order]], rank=pl.int_range(1, pl.len() + 1))
    return spec, table.select(*SCHEMA, pl.exclude(*SCHEMA))


def _factors(stated: NetworkSpec, learned: NetworkSpec) -> pl.DataFrame:
    before, after = stated.nodes["theft"].factors, learned.nodes["theft"].factors
    rows = [
        (name, state, before[name].get(state, 1.0), after[name].get(state, 1.0))
        for name in before
        for state in stated.nodes[name].states
    ]
    schema = {"node": pl.String, "state": pl.String, "stated": pl.Float64, "learned": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


STAGE = Stage(
    build,
    reads=("incidents", "risks", "network", "leads.window_days"),
    after=("places", "leads", "surges"),
    files=lambda job: [str(network_path(job))],
)
