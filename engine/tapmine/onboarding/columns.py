"""What a column's name and values say about it."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from tapmine.onboarding.words import name_meanings
from tapmine.tables.numbers import is_empty

_DATE = (
    r"(\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?"
    r"|\d\d?[- ]?[A-Za-z]{3,9}[- ]?\d{2,4}|\w{3,9} \d\d?, \d{4})"
)
# Databases and spreadsheets write a date with this after it.
MIDNIGHT = r"[ T](?:0?0:00(?::00(?:\.0+)?)?|12:00(?::00)? ?AM)"
_CLOCK = r"\d\d?:\d\d"
# Shape: the meaning that the name must have too, and the pattern of the values. The first fits.
SHAPES = (
    ("date", None, rf"^{_DATE}({MIDNIGHT})?$"),
    ("moment", None, rf"^{_DATE}[ T,]+{_CLOCK}"),
    ("clock", None, rf"^{_CLOCK}"),
    ("date", "date", r"^(19|20)\d\d[01]\d[0-3]\d$"),
    ("moment", "time", r"^(20\d{10}(\d\d)?|1\d{9}(\d{3})*(\.\d+)?)$"),
    ("moment", "date", r"^(20\d{10}(\d\d)?|1\d{9}(\d{3})*(\.\d+)?)$"),
    ("hour", "time", r"^([01]?\d|2[0-3])$"),
    ("digit clock", "time", r"^[0-2]?\d[0-5]\d[0-5]\d$"),
    ("number", None, r"^-?\d+([.,]\d+)?$"),
)
TIME_SHAPES = ("date", "moment", "clock", "hour", "digit clock")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    text: pl.Series  # With null for an empty cell.
    is_typed: bool
    meanings: frozenset[str]
    shape: str
    distinct: int

    @classmethod
    def of(cls, cells: pl.Series) -> Self:
        try:  # Polars takes a name between ^ and $ for a pattern.
            text = cells.alias("").cast(pl.String).str.strip_chars()
        except pl.exceptions.PolarsError:
            text = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        text = text.set(is_empty(text), None)
        filled, meanings = text.drop_nulls(), name_meanings(cells.name)
        shapes = (
            shape
            for shape, meaning, pattern in SHAPES
            if meaning in (None, *meanings)
            and filled.str.contains(pattern).sum() > 0.9 * len(filled)
        )
        shape = next(shapes, "text")
        return cls(cells.name, text, cells.dtype != pl.String, meanings, shape, filled.n_unique())

    @property
    def numbers(self) -> pl.Series:
        return self.text.str.replace(",", ".").cast(pl.Float64, strict=False).drop_nulls()

    @property
    def quoted(self) -> str:
        # A plain English word may be one of SQL's own.
        if self.name.isidentifier() and not (self.name.isascii() and self.name.isalpha()):
            return self.name
        return '"' + self.name.replace('"', '""') + '"'

    @property
    def as_sql_text(self) -> str:
        return f"CAST({self.quoted} AS TEXT)" if self.is_typed else self.quoted
