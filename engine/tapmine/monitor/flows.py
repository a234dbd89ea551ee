"""The `flows` stage: hourly traffic for the map, and the gatherings that it shows."""

from functools import partial

import polars as pl

from tapmine.database.stage import Context, Stage
from tapmine.monitor import crowds
from tapmine.monitor.alarms import alarm_table
from tapmine.monitor.carry import carry_on
from tapmine.monitor.events import Neighbours, find_events, without_echoes
from tapmine.monitor.traffic import Traffic, count_traffic, schemas


def build(context: Context) -> None:
    job, zone = context.job, context.job.timezone
    budget = job.monitor.gathering_false_alarms_per_day
    carry = carry_on(context, (budget, context.inputs.digest_of("network")))
    unit = partial(count_traffic, zone, job.resources.batch_rows)
    parts = context.daily("flows", unit, carry.days, zone)
    for name, schema in schemas(zone).items():
        context.publish_daily(name, schema, parts)
    traffic = list(map(Traffic, carry.days, parts, strict=True))

    def scan(index: int) -> crowds.Scan | None:
        like = crowds.like_days(traffic[index], traffic[:index][-crowds.HISTORY_DAYS :])
        return crowds.scan_day(traffic[index], like) if like else None

    neighbours = Neighbours(context.inputs.network)
    tails = list(carry.previous.info["tails"]) if carry.previous else []
    context.out.info["tails"], rows = tails[:], []
    new = range(carry.done, len(traffic))
    for index, found in zip(new, context.threads.map(scan, new), strict=True):
        if found:
            tails.append(found.tail)
            events = find_events(found, crowds.threshold_from(tails, budget), neighbours)
            rows += without_echoes(events, found.today)
        if index < carry.settled:
            context.out.info["tails"] = tails[-crowds.HISTORY_DAYS :]
    gatherings = alarm_table(rows, zone)
    if carry.previous:
        settled = pl.col("day") <= carry.days[carry.done - 1].date
        gatherings = pl.concat([carry.previous.table("gatherings").filter(settled), gatherings])
    context.out.write_table("gatherings", gatherings)

    boardings, alightings = (sum(each.totals[:, side].sum() for each in traffic) for side in (0, 1))
    if not boardings + alightings:
        context.notes.append("Flows and gatherings need records with stops.")
        return
    if not alightings:
        context.notes.append("Black holes need exits with their times.")
    if not tails:
        context.notes.append(f"Gatherings need {crowds.FIRST_DAYS + 1} days of records or more.")


STAGE = Stage(build, reads=("monitor.gathering_false_alarms_per_day", "network", "timezone"))
