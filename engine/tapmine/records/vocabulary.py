"""Small codes for stops, routes, vehicles and other labels. Code 0 is a missing label."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.records.columns import code_type
from tapmine.tables.buffers import raw_numbers
from tapmine.tables.ids import Ids, read_ids
from tapmine_kernels.jit import Int32s, Int64s, Uint32s, frozen
from tapmine_kernels.keys import NO_KEY, encode_keys

NARROW_INTEGERS = (pl.Int64, pl.Int32, pl.UInt32, pl.Int16, pl.UInt16)
_NULL_LABEL = pl.Series([None], dtype=pl.String)


class Labels(NamedTuple):
    """Each code's key and text."""

    keys: Int64s
    text: pl.Series


class Numbering:
    """Numbers 64-bit keys in order of first sight, from 1."""

    def __init__(self) -> None:
        self._slots = np.zeros((1 << 15, 2), np.int64)
        self.keys = np.empty(0, np.int64)

    def encode(self, keys: Int64s, codes: Uint32s) -> Int32s:
        """Write each key's code to `codes`, and return the rows of those that are new."""
        done, found = 0, []
        while True:
            room = len(self._slots) // 4 - len(self.keys)
            code = 1 + len(self.keys)
            done, rows = encode_keys(frozen(keys), self._slots, code, room, codes, done)
            found.append(rows)
            self.keys = np.append(self.keys, keys[rows]) if len(rows) else self.keys
            if done == len(keys):
                return np.concatenate(found)
            self._slots, count = np.zeros((4 * len(self._slots), 2), np.int64), len(self.keys)
            spare = np.empty(count, np.uint32)
            encode_keys(frozen(self.keys), self._slots, 1, count, spare, 0)


def joined(batches: Sequence[Labels]) -> Labels:
    keys, texts = zip(*batches, strict=True)
    return Labels(np.concatenate(keys), pl.concat((t.alias("") for t in texts), rechunk=True))


def encode_cells(cells: pl.Series, where: str) -> tuple[NDArray[Any], Ids]:
    """Return a code for each cell, and each code's id. Two codes may prove to be the same id."""
    if isinstance(cells.dtype, pl.Enum):
        ids = read_ids(cells.dtype.categories, where)
        return _counted_from(0, cells.to_physical(), len(ids.keys)), _after_null(ids)
    if cells.dtype in NARROW_INTEGERS:
        low, high = cells.min(), cells.max()
        # Stops are often numbered densely, and then need no looking up.
        if isinstance(low, int) and isinstance(high, int) and NO_KEY < low > high - len(cells) // 4:
            ids = Ids(np.arange(high - low + 1) + low, None)
            return _counted_from(low, cells, len(ids.keys)), _after_null(ids)
    codes = np.empty(len(cells), np.uint32)
    rows = Numbering().encode(cells.hash().to_numpy().view(np.int64), codes)
    ids = _after_null(read_ids(cells[rows], where))
    return codes.astype(code_type(len(ids.keys)), copy=False), ids


def _after_null(ids: Ids) -> Ids:
    text = None if ids.text is None else pl.concat([_NULL_LABEL, ids.text])
    return Ids(np.append(NO_KEY, ids.keys), text)


def _counted_from(low: int, cells: pl.Series, count: int) -> NDArray[Any]:
    """Return 0 for null, 1 for `low`, and so on. The arithmetic wraps, and only low bits count."""
    values, is_given = raw_numbers(cells)
    codes: NDArray[Any] = values.astype(code_type(count + 1))
    codes -= (low - 1) % (1 << 8 * codes.itemsize)
    if is_given is not None:
        codes *= is_given
    return codes


class Vocabulary:
    """Every label that a run has met, once."""

    def __init__(self) -> None:
        self._numbering = Numbering()
        self._batches = [Labels(np.array([NO_KEY]), _NULL_LABEL)]

    @property
    def labels(self) -> Labels:
        if len(self._batches) > 1:
            self._batches = [joined(self._batches)]
        return self._batches[0]

    def merge(self, other: Ids) -> Uint32s:
        """Take in other labels, and return their codes here."""
        codes = np.empty(len(other.keys), np.uint32)
        if len(rows := self._numbering.encode(other.keys, codes)):
            self._batches.append(Labels(other.keys[rows], other.labels(rows)))
        return codes
