"""The `surges` stage: places where reports or suspects are on the rise, and the gatherings."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tapmine.database.incidents import instants
from tapmine.database.stage import Context, Stage
from tapmine.features.day import Day
from tapmine.monitor.alarms import Alarm, alarm_table, for_users
from tapmine.monitor.carry import days_so_far
from tapmine.monitor.counts import FIRST_DAYS, watch_counts
from tapmine.records.clock import clock_ms
from tapmine_kernels.jit import Float64s, Int64s, Uint64s
from tapmine_kernels.units import DAY_MS

COUNTS = pl.Schema(
    {"day": pl.Int32, "place_type": pl.String, "place": pl.String, "count": pl.Int64}
)
EARLIER_DAYS = 56  # Of baseline, before the first day that may have an alarm.
CHART_DAYS = 28
CARDS_PER_SUSPECT, FEWEST_SUSPECTS = 150, 20


def _alarms(
    context: Context, kind: str, counts: pl.DataFrame, days: Int64s, exposure: Float64s, first: int
) -> pl.DataFrame:
    """Return the alarms on `counts`, whose rows are COUNTS, from day `first` on."""
    job = context.job
    counts = counts.drop_nulls().with_columns(
        column=pl.struct("place_type", "place").rank("dense") - 1
    )
    places = counts.unique("column").sort("column")
    table = np.zeros((len(days), places.height), np.float32)
    cells = np.searchsorted(days, counts["day"].to_numpy()), counts["column"].to_numpy()
    table[cells] = counts["count"].to_numpy()
    found = watch_counts(days, table, exposure, job.monitor.surge_false_alarms_per_day)
    times = instants(pl.Series(days * DAY_MS + clock_ms(job.day_starts_at)), job.timezone).to_list()
    rows = []
    for last, column in np.argwhere(found.alarms & (days >= first)[:, None]).tolist():
        lines = table[:, column].astype(int), found.expected[:, column], found.statistic[:, column]
        quiet = np.flatnonzero((lines[2][:last] == 0) | found.alarms[:last, column])
        wave = slice(quiet[-1] + 1, last + 1)
        chart = slice(max(FIRST_DAYS, last + 1 - CHART_DAYS), last + 1)
        place = places["place"][column]
        rows.append(
            Alarm(
                *(place, times[last], kind, places["place_type"][column], int(days[last])),
                *(times[wave.start], times[last] + DAY_MS, [place], int(lines[0][wave].sum())),
                *(float(lines[1][wave].sum()), float(lines[2][last]), found.limits[last]),
                *(times[chart], *(line[chart].tolist() for line in lines)),
            )
        )
    return alarm_table(rows, job.timezone)


def _incident_alarms(context: Context, records: Sequence[Day]) -> pl.DataFrame:
    """Reports are filed late and mended, and are few, so they are charted afresh each night."""
    first, last = records[0].number, records[-1].number
    incidents = context.inputs.incidents.with_columns(pl.col("day").cast(pl.Int32))
    incidents = incidents.filter(pl.col("day").is_between(first - EARLIER_DAYS, last))
    regions = context.inputs.network.places(incidents["stop_id"])["region"]
    counts = (
        incidents.select("day", "route", region=regions, city=pl.lit("city"))
        .unpivot(index="day", variable_name="place_type", value_name="place")
        .group_by("day", "place_type", "place")
        .len("count")
    )
    days = np.arange(int(incidents["day"].to_numpy().min(initial=last)), last + 1)
    if len(days) <= FIRST_DAYS:
        context.notes.append(
            f"Surges of thefts need `incidents` over {FIRST_DAYS + 1} days or more, up to the "
            "records' last day."
        )
    return _alarms(context, "incidents", counts, days, np.ones(len(days)), first)


def _suspects_on(day: Day, suspects: Uint64s) -> tuple[int, pl.DataFrame]:
    """Count the suspects who rode; and those who boarded in each region, and on each route."""
    rides = day.rides_of(day.find(suspects)[1])
    card = np.repeat(np.arange(len(rides.offsets) - 1), np.diff(rides.offsets))
    region_of, regions = day.regions()
    frames = []
    for place_type, codes, names in (
        ("region", region_of[rides.board_stop], regions),
        ("route", rides.route, day.labels("route")),
    ):
        visits = np.unique(card * len(names) + codes) % len(names)
        used, count = np.unique(visits, return_counts=True)
        columns = (day.number, place_type, names.gather(used), count)
        frames.append(pl.DataFrame(dict(zip(COUNTS, columns, strict=True)), COUNTS))
    return len(rides.offsets) - 1, pl.concat(frames)


def _suspect_alarms(context: Context, records: Sequence[Day], leads: pl.LazyFrame) -> pl.DataFrame:
    """Follow tonight's suspects back. A place is judged by its share of them, not their number."""
    busiest = max(day.card_count for day in records)
    top = context.job.monitor.suspects or max(FEWEST_SUSPECTS, busiest // CARDS_PER_SUSPECT)
    suspects = np.sort(leads.filter(pl.col("rank") <= top).collect()["card_key"].to_numpy())
    first = records[-1].number - context.job.leads.window_days + 1
    days = [day for day in records if day.number >= first - EARLIER_DAYS // 2]
    counted = context.threads.map(lambda day: _suspects_on(day, suspects), days)
    active = [(day.number, *found) for day, found in zip(days, counted, strict=True) if found[0]]
    if len(active) <= FIRST_DAYS:
        context.notes.append(f"Surges of suspects need {FIRST_DAYS + 1} days of records or more.")
    counts = pl.concat([pl.DataFrame(schema=COUNTS), *(row[2] for row in active)])
    numbers, exposure = (np.array([row[i] for row in active], np.int64) for i in (0, 1))
    return _alarms(context, "suspects", counts, numbers, exposure.astype(float), first)


def build(context: Context) -> None:
    results = context.results
    records = days_so_far(results)
    gatherings, leads = results.table("gatherings"), results.table("leads")
    assert gatherings is not None
    found = [gatherings.collect()]
    if records:
        found.append(_incident_alarms(context, records))
    if records and leads is not None:
        found.append(_suspect_alarms(context, records, leads))
    surges, charts = for_users(pl.concat(found))
    context.publish("surges", surges)
    context.publish("surge_charts", charts)
    if surges.height:
        kinds = surges.group_by("kind").len().sort("kind").rows()
        listed = ", ".join(f"{kind.replace('_', ' ')} {count:,}" for kind, count in kinds)
        latest = surges.filter(day=records[-1].date).height
        context.notes.append(f"Alarms on places: {listed}; {latest:,} on the last day.")


STAGE = Stage(
    build,
    reads=("monitor", "incidents", "network", "leads.window_days"),
    after=("flows", "leads"),
)
