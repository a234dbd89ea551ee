"""Cells of the tables that people keep by hand. A bad one is an error that names its row."""

import polars as pl

from tapmine.job.base import Table
from tapmine.records.normalise import masked
from tapmine.tables.faults import refuse_rows
from tapmine.tables.numbers import is_empty
from tapmine.tables.times import NAIVE, parse_times

FLAGS = {
    **dict.fromkeys(("1", "true", "yes", "y", "t", "thief", "confirmed"), True),
    **dict.fromkeys(("0", "false", "no", "n", "f", "cleared", "unconfirmed"), False),
}


def refuse_cells(table: pl.DataFrame, is_faulty: pl.Series, fault: str, role: str) -> None:
    """Quote the first faulty cell, with anything like a card id hidden."""
    if (faulty := table.filter(is_faulty)).height:
        cell = pl.lit(masked(faulty[role][0]))
        refuse_rows(faulty.with_columns(cell=cell), f"{role} is {{cell!r}}: {fault}")


def cells_of(table: pl.DataFrame, role: str) -> pl.Series:
    """Return a role's cells, which are all empty if the table lacks it."""
    return table.get_column(role, default=pl.Series(role, dtype=pl.String).clear(table.height))


def flags(table: pl.DataFrame, role: str, mend: str) -> pl.Series:
    text = cells_of(table, role).cast(pl.String)
    words = text.str.strip_chars().str.to_lowercase()
    words = words.str.replace(r"^\+?0*([01])([.,]0*)?(e[+-]?0+)?$", "$1")
    values = words.replace_strict(FLAGS, default=None, return_dtype=pl.Boolean)
    refuse_cells(table, values.is_null() & ~is_empty(text), f"neither yes nor no. {mend}", role)
    return values


def times(
    table: pl.DataFrame, role: str, source: Table, setting: str, zone: str | None
) -> pl.Series:
    """Return local wall-clock times. A bare date is its midnight."""
    cells, setting = cells_of(table, role), f"{setting}.time_format"
    where = f"{source.path[0]}: {role}"
    values = parse_times(
        cells, where, source.time_format, setting=setting, zone=zone, dates_too=True
    )
    fault = f"not a date or time. Write it like 2024-03-01 17:30, or set {setting}."
    refuse_cells(table, values.is_null() & ~is_empty(cells), fault, role)
    if values.dtype == NAIVE:
        return values
    return values.dt.convert_time_zone(zone or "UTC").dt.replace_time_zone(None)
