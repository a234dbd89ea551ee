"""Ids of any type as exact labels, and the 64-bit keys that stand for them."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.errors import InputError
from tapmine.tables.buffers import text_buffers
from tapmine_kernels.keys import NO_KEY, mix_keys, text_keys, unmix_keys

PADDING = " \t\r\n\u00a0\u3000"
LARGEST_EXACT: dict[object, float] = {pl.Float32: 2.0**24, pl.Float64: 2.0**53}


@dataclass(frozen=True)
class Ids:
    """A key for each cell: the value of a plain integer, a hash of other text, or NO_KEY."""

    keys: NDArray[np.int64]
    text: pl.Series | None  # None where every id is a plain integer.

    def labels(self, rows: NDArray[np.int32]) -> pl.Series:
        if self.text is None:
            return pl.Series(self.keys[rows]).replace(NO_KEY, None).cast(pl.String)
        return canonical(self.text[rows])


def canonical(text: pl.Series) -> pl.Series:
    """Return the one spelling of each id that is written as text."""
    trimmed = text.str.strip_chars(PADDING).str.replace(r"^(0|-?[1-9][0-9]*)\.0+$", "$1")
    return trimmed.replace("", None)


def binary_text(cells: pl.Series) -> pl.Series:
    """Older writers store text as bytes. Other bytes are spelt in hex."""
    try:
        return cells.cast(pl.String)
    except pl.exceptions.PolarsError:
        return cells.bin.encode("hex")


def _exact(cells: pl.Series, where: str) -> pl.Series:
    """Return the ids as Int64 or as text, whichever loses nothing."""
    dtype = cells.dtype
    if dtype.is_float():
        cells = cells.fill_nan(None)
        if (cells.abs() >= LARGEST_EXACT.get(dtype.base_type(), 2.0**11)).any():
            raise _rounded(where, "floating-point numbers too long to be exact")
        if (cells == cells.floor()).all():
            return cells.cast(pl.Int64)
    elif dtype.is_integer():
        numbers = cells.cast(pl.Int64, strict=False)
        is_narrow = dtype not in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128)
        if is_narrow or (numbers.null_count() == cells.null_count() and numbers.min() != NO_KEY):
            return numbers
    elif dtype == pl.Binary:
        return binary_text(cells)
    elif dtype.is_nested() or dtype.is_temporal():
        raise InputError(f"{where} holds {dtype} values, not ids. Name another column.")
    return cells.cast(pl.String)


def _rounded(where: str, found: str) -> InputError:
    return InputError(
        f"{where} has ids that a spreadsheet or export has rounded ({found}), so different ids "
        "look alike. Export the column again, as text."
    )


def read_ids(cells: pl.Series, where: str) -> Ids:
    cells = _exact(cells, where)
    if cells.dtype == pl.Int64:
        return Ids((cells.fill_null(NO_KEY) if cells.has_nulls() else cells).to_numpy(), None)
    keys, hashed, rounded_row = text_keys(*text_buffers(cells))
    if rounded_row >= 0:
        raise _rounded(where, f"such as {cells[rounded_row].strip()}")
    return Ids(keys, cells if hashed else None)


def id_labels(cells: pl.Series, where: str) -> pl.Series:
    """Return each id as its canonical text, or null."""
    read_ids(cells, where)
    return canonical(_exact(cells, where).cast(pl.String))


def card_keys(cells: pl.Series, where: str) -> pl.Series:
    """Return the `card_key` of each card id, as the workspace stores it, or null."""
    keys = read_ids(cells, where).keys
    return pl.Series("card_key", mix_keys(keys)).set(pl.Series(keys == NO_KEY), None)


def integer_ids(keys: NDArray[np.uint64]) -> pl.Series:
    """Return the id behind each card key, for the cards whose id is a plain integer."""
    return pl.Series("card_id", unmix_keys(keys)).cast(pl.String)
