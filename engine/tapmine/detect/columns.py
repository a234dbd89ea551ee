"""The columns that a user names in a table, for the commands that take any table."""

import polars as pl

from tapmine.errors import InputError, suggest
from tapmine.tables.numbers import require_numbers
from tapmine.tables.read import find_column

LARGEST_VALUE = 1e140  # Sums of squares stay finite.


def named_column(table: pl.DataFrame, name: str, where: str) -> tuple[pl.Series, str]:
    """Return a column, whatever its name's case and spacing, and its place for messages."""
    found = find_column(name, table.columns, where)
    if found is None:
        raise InputError(f"{where}: no column {name!r}. {suggest(name, table.columns)}")
    return table[found], f"{where}, column {found!r}"


def read_values(cells: pl.Series, place: str) -> pl.Series:
    """Return finite numbers, and null for an empty cell."""
    values = require_numbers(cells, place)
    if len(huge := (values.abs() > LARGEST_VALUE).arg_true()):
        raise InputError(
            f"{place}, data row {huge[0] + 1}: the value is beyond {LARGEST_VALUE:g}. "
            "Empty the cell if it stands for a missing value."
        )
    return values
