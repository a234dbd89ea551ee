"""A stored day as records again, so that it can be rebuilt without the files that it came from."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.records.columns import KINDS, TYPES, code_type
from tapmine.records.day import LABEL_KINDS, SPARE, RideDay
from tapmine.records.folding import ENTRIES, EXITS, flipped
from tapmine.records.names import read_names
from tapmine.records.vocabulary import Labels
from tapmine_kernels.jit import Bools, Int64s, Uint32s, Uint64s
from tapmine_kernels.records import BUCKET_SHIFT, BUCKETS

_BUCKET_KEYS = np.arange(BUCKETS, dtype=np.uint64) << BUCKET_SHIFT
_TYPES = TYPES | {"fate": np.uint8}


def stored_labels(day: RideDay) -> Labels:
    text = pl.concat([day.labels(kind).alias("") for kind in LABEL_KINDS])
    return Labels(day.part.column("label_key"), text)


def _bucket_starts(keys: Uint64s) -> Int64s:
    return np.append(np.searchsorted(keys, _BUCKET_KEYS), len(keys))


@dataclass(frozen=True)
class StoredSlice:
    """The rides; or with a `prefix`, their entries, their exits or the spare records.

    Its labels follow `first_code` others.
    """

    day: RideDay
    prefix: str
    wanted_sources: Collection[str]
    first_code: int = 0

    @property
    def source_ids(self) -> tuple[str, ...]:
        return tuple(self.day.part.info["sources"])

    @property
    def _is_folded(self) -> bool:
        return self.prefix in (ENTRIES, EXITS)

    @property
    def _keyed_by(self) -> str:
        """The prefix of the columns that say whose the rows are."""
        return "" if self._is_folded else self.prefix

    @cached_property
    def fields(self) -> list[str]:
        listed_by = SPARE if self._is_folded else self.prefix  # It leaves out no column of zeros.
        return [name for name in TYPES if self.day.part.has_column(listed_by + name)]

    def table(self, name: str) -> Uint32s:
        first = self.first_code + self.day.first_label(KINDS[name])
        return np.arange(first, first + self.day.label_count(KINDS[name]), dtype=np.uint32)

    @cached_property
    def _cards(self) -> Int64s:
        return _bucket_starts(self.day.part.mapped(f"{self._keyed_by}key"))

    @cached_property
    def _rows(self) -> Int64s:
        return self.day.part.mapped(f"{self._keyed_by}first_row")[self._cards].astype(np.int64)

    @cached_property
    def _is_wanted(self) -> Bools:
        return np.array([source in self.wanted_sources for source in self.source_ids])

    def _kept(self, first_bucket: int, end_bucket: int) -> Bools | None:
        """Mark the stored rows that are records of the wanted sources, unless all are."""
        is_kept = None
        if self.prefix == EXITS:
            is_kept = self._column("", "duration_ms", first_bucket, end_bucket) >= 0
        if not self._is_wanted.all():
            is_wanted = self._is_wanted[self._stored("source", first_bucket, end_bucket)]
            is_kept = is_wanted if is_kept is None else is_kept & is_wanted
        return is_kept

    @cached_property
    def starts(self) -> Int64s:
        if self._kept(0, 0) is None:
            return self._rows
        kept = (self._kept(bucket, bucket + 1) for bucket in range(BUCKETS))
        return np.cumsum([0, *(np.count_nonzero(rows) for rows in kept if rows is not None)])

    def _column(self, prefix: str, name: str, first_bucket: int, end_bucket: int) -> NDArray[Any]:
        first, end = self._rows[[first_bucket, end_bucket]].tolist()
        dtype = code_type(self.day.label_count(KINDS[name])) if name in KINDS else _TYPES[name]
        return self.day.column(prefix + name, first, end, dtype)

    def _stored(self, name: str, *buckets: int) -> NDArray[Any]:
        if name == "key":
            first, end = self._cards[list(buckets)].tolist()
            offsets = self.day.part.column(f"{self._keyed_by}first_row", first, end + 1)
            keys = self.day.part.column(f"{self._keyed_by}key", first, end)
            return np.repeat(keys, np.diff(offsets))
        values = self._column(self.prefix, name, *buckets)
        if self._is_folded:
            return flipped(values, self.prefix, name, lambda of: self._column("", of, *buckets))
        return values

    def read(self, name: str, first_bucket: int, end_bucket: int) -> NDArray[Any]:
        values = self._stored(name, first_bucket, end_bucket)
        is_kept = self._kept(first_bucket, end_bucket)
        return values if is_kept is None else values[is_kept]

    def read_names(self, first_bucket: int, end_bucket: int, picks: Uint32s) -> pl.Series | None:
        if not (column := self.day.named_column):
            return None
        part = self.day.part
        first, end = _bucket_starts(part.mapped(column))[[first_bucket, end_bucket]].tolist()
        names, named = read_names(part, first, end), part.column(column, first, end)
        assert names is not None
        keys = self.read("key", first_bucket, end_bucket)[picks]
        return names.gather(np.searchsorted(named, keys))
