"""Name the faulty rows of a small table, as `read_roles` gave it."""

import polars as pl

from tapmine.errors import InputError


def describe_rows(rows: pl.DataFrame, fault: str) -> list[str]:
    """Name the first of `rows`, if there are any. `fault` may hold `{column}` for its cells."""
    more = f" (and {rows.height - 1:,} more)" if rows.height > 1 else ""
    first = rows.head(1).to_dicts()
    return [f"{row['file']}, row {row['row']}{more}: {fault.format(**row)}" for row in first]


def refuse_rows(rows: pl.DataFrame, fault: str) -> None:
    if rows.height:
        raise InputError(*describe_rows(rows, fault))
