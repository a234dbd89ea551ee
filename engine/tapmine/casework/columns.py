"""Decide which columns of a table describe its rows, and how to read each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from tapmine.casework.encoding import MAX_CATEGORIES, Column, categories, figures, quantities
from tapmine.casework.prose import with_traits_from_prose
from tapmine.casework.quantities import QUANTITIES
from tapmine.casework.synonyms import Synonyms, plain
from tapmine.detect.columns import named_column
from tapmine.errors import InputError
from tapmine.tables.numbers import is_empty, parse_numbers

LEAST_TRAITS = 3
LEAST_NUMERIC_SHARE = 0.8
ID_NAME = re.compile(r"^(id|unnamed) |(^| )(id|uuid|ref|reference|key)$|^(index|row|no|card|)$")
RACE_NAME = re.compile(r"\b(race|racial|ethnic\w*|skin|complexion|nationality|religion)\b")
DATE = r"^\s*(\d{4}[-/]\d\d?[-/]\d|\d\d?[-/.]\d\d?[-/.]\d{2,4}\b|\d\d?:\d\d)"
NOT_DESCRIPTIONS = ("series", "confirmed", "route", "time", "time from", "time to", "lat", "lon")


@dataclass(frozen=True)
class Reading:
    columns: list[Column]
    are_reports: bool  # Of witnesses, describing people.
    notes: list[str]


def read_columns(
    table: pl.DataFrame, named: Sequence[str], synonyms: Synonyms, where: str
) -> Reading:
    """Read the `named` columns, or else every one that describes the rows."""
    names = [named_column(table, name, where)[0].name for name in named] or table.columns
    table = with_traits_from_prose(
        pl.DataFrame([table[name] for name in dict.fromkeys(names)]), synonyms
    )
    traits = {name: synonyms.traits_of(name) for name in table.columns}
    all_traits = {trait for found in traits.values() for trait in found}
    are_reports = len(all_traits) >= LEAST_TRAITS and not all_traits <= {"age", "height", "sex"}
    columns: list[Column] = []
    left_out = []
    for name in traits:
        # Polars takes a name between ^ and $ for a pattern.
        cells, is_wanted = table[name].alias(name.lstrip("^")), named or traits[name]
        if not (reason := _unfit(cells) or ("" if is_wanted else _unwanted(cells, are_reports))):
            read = read_column(cells, synonyms, is_prose=are_reports)
            columns += (read := [column for column in read if column.is_known.any()])
            reason = "" if read else "nothing readable"
        left_out += [f"{name} ({reason})"] if reason else []
    notes = [f"Left out: {', '.join(left_out)}."] if left_out else []
    if table.is_empty():
        return Reading([figures(pl.Series("none", [], pl.Float64))], are_reports, [])
    if not columns:
        raise InputError(f"{where}: no column to compare. {notes[0]} Name some with --columns.")
    return Reading(in_order(columns), are_reports, notes + unread_notes(columns))


def in_order(columns: Sequence[Column]) -> list[Column]:
    """Sort by name, so that the map does not depend on the order of a file's columns.

    Of two columns that give one trait, the fuller is kept.
    """
    by_fullness = sorted(columns, key=lambda column: column.is_known.sum())
    fullest = {column.name: column for column in by_fullness}
    return sorted(fullest.values(), key=lambda column: plain(column.name))


def unread_notes(columns: Sequence[Column]) -> list[str]:
    counts = [f"{column.unread:,} in {column.name}" for column in columns if column.unread]
    return (
        [f"Cells taken as gaps, being unreadable or rare: {', '.join(counts)}."] if counts else []
    )


def read_column(cells: pl.Series, synonyms: Synonyms, *, is_prose: bool) -> list[Column]:
    traits = synonyms.traits_of(cells.name)
    if not (traits and is_prose):
        try:
            numbers = parse_numbers(cells, f"Column {cells.name!r}")
        except InputError as error:
            raise InputError(f"{error} Or leave the column out.") from None
        filled = len(cells) - int(is_empty(cells).sum())
        if numbers.count() >= LEAST_NUMERIC_SHARE * filled and not _are_codes(cells):
            column = figures(numbers, filled - numbers.count())
            if not (column.unread and set(traits) & QUANTITIES.keys()):
                return [column]
    return [
        quantities(cells, trait, synonyms)
        if trait in QUANTITIES
        else categories(cells, trait, synonyms, is_prose=is_prose or bool(traits))
        for trait in traits or [cells.name]
    ]


def _words(name: str) -> str:
    return plain(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def _are_codes(cells: pl.Series) -> bool:
    """Tell numbers that are only names, and so have no order."""
    is_code = re.search(r"(^| )(id|code|route|stop)$", _words(cells.name))
    return bool(is_code) or cells.dtype in (pl.Categorical, pl.Enum)


def _unfit(cells: pl.Series) -> str:
    if cells.dtype.is_temporal():
        return "a date or time"
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return "neither numbers nor text"
    return ""


def _unwanted(cells: pl.Series, are_reports: bool) -> str:
    """Return why a column that nobody named is left out, if it is."""
    name = _words(cells.name)
    if ID_NAME.search(name):
        return "an id"
    if RACE_NAME.search(name):
        return "used only when named"
    if are_reports and name in NOT_DESCRIPTIONS:
        return "not a description"
    filled = cells.filter(~is_empty(cells))
    distinct = filled.n_unique()
    if distinct == 1 and are_reports:
        return "does not vary"
    if cells.dtype.is_float():
        return ""
    text = filled.cast(pl.String)
    if text.str.contains(DATE).sum() > len(text) / 2:
        return "a date or time"
    if text.str.contains(r"^[\s+\-.,\deE]+$").sum() < LEAST_NUMERIC_SHARE * len(text):
        is_free = distinct > min(max(0.6 * len(text), 8), 100 * MAX_CATEGORIES)
        return "an id or free text" if is_free else ""
    whole = text.cast(pl.Int64, strict=False).sort()
    if distinct == len(cells) == whole.count() > 4:
        if (whole.diff().drop_nulls() == 1).mean() > 0.9:  # type: ignore[operator]
            return "a row number"
        if whole[0] >= 10**8 and text.str.len_bytes().n_unique() == 1:
            return "an id"
    return ""
