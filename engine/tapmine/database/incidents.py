"""Reported thefts."""

import polars as pl

from tapmine.database.cells import cells_of, flags, refuse_cells, times
from tapmine.job.schema import Job
from tapmine.records.clock import clock_ms
from tapmine.tables.faults import refuse_rows
from tapmine.tables.ids import card_keys, id_labels
from tapmine.tables.read import read_roles
from tapmine_kernels.units import DAY_MS, HOUR_MS

IDS = ("stop_id", "to_stop_id", "route", "series")
ROLES = ("time", "time_from", "time_to", *IDS, "confirmed", "card_id")
DESCRIPTIONS = (
    *("age", "height", "hair_colour", "hair_length", "build", "accent", "accomplices"),
    *("hair_color", "hair", "description"),
)
INCIDENT_SCHEMA = pl.Schema(
    {
        "incident_id": pl.String,
        "from_ms": pl.Int64,  # Since 1970, like `to_ms`. They are equal for an exact time.
        "to_ms": pl.Int64,
        "day": pl.Date,  # The service day of the window's middle.
        **dict.fromkeys(IDS, pl.String),
        "confirmed": pl.Boolean,
        "card_key": pl.UInt64,
    }
)


def read_incidents(job: Job) -> pl.DataFrame:
    """Return INCIDENT_SCHEMA's columns, then each description that the table has, as text."""
    table = job.incidents
    if table is None:
        return pl.DataFrame(schema=INCIDENT_SCHEMA)
    further = [role for role in table.columns if role not in ("incident_id", *ROLES)]
    described = list(dict.fromkeys([*DESCRIPTIONS, *further]))
    given = read_roles(table, ["incident_id"], [*ROLES, *described], "incidents")
    given = given.unique(pl.exclude("file", "row"), keep="first", maintain_order=True)
    ids = {
        role: id_labels(cells_of(given, role), f"{table.path[0]}: {role}")
        for role in ("incident_id", *IDS)
    }
    refuse_rows(
        given.filter(ids["incident_id"].is_null()), "no incident_id. Give each report its own."
    )
    fault = "another report has this id. Give each its own."
    refuse_cells(given, ~ids["incident_id"].is_first_distinct(), fault, "incident_id")

    exact, start, end = (times(given, role, table, "incidents", job.timezone) for role in ROLES[:3])
    first = start.fill_null(exact).fill_null(end).to_physical()
    last = end.fill_null(exact).fill_null(start).to_physical()
    refuse_rows(given.filter(first.is_null()), "no time. Fill in time, or time_from and time_to.")
    refuse_rows(given.filter(last < first), "time_to is before time_from. Mend one of them.")
    # A date with no time of day means some time on that day.
    last += ((first % DAY_MS == 0) & (last == first)).cast(pl.Int64) * (DAY_MS - 1)
    service_day = ((first + last) // 2 - clock_ms(job.day_starts_at)) // DAY_MS
    return (
        given.select(
            *(pl.col(role).cast(pl.String) for role in described if role in given.columns),
            card_keys(cells_of(given, "card_id"), f"{table.path[0]}: card_id"),
            **ids,
            from_ms=instants(first, job.timezone),
            to_ms=instants(last, job.timezone),
            day=service_day.cast(pl.Int32).cast(pl.Date),
            confirmed=flags(given, "confirmed", "Write 1 or 0.").fill_null(False),
        )
        .select(*INCIDENT_SCHEMA, pl.exclude(*INCIDENT_SCHEMA))
        .sort("from_ms", "incident_id")
    )


def instants(local_ms: pl.Series, zone: str | None) -> pl.Series:
    """A time that a clock change skipped was read from a watch that had not been put forward."""
    now, hour_ago = (
        ms.cast(pl.Datetime("ms")).dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
        for ms in (local_ms, local_ms - HOUR_MS)
    )
    return now.to_physical().fill_null(hour_ago.to_physical() + HOUR_MS)
