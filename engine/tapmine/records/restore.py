"""A stored day as records again, so that it can be rebuilt without the files that it came from."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.records.columns import KINDS, TYPES, code_type
from tapmine.records.day import LABEL_KINDS, RideDay
from tapmine.records.names import read_names
from tapmine.records.vocabulary import Labels
from tapmine_kernels.jit import Bools, Int64s, Uint32s, Uint64s
from tapmine_kernels.records import BUCKET_SHIFT, BUCKETS

_BUCKET_KEYS = np.arange(BUCKETS, dtype=np.uint64) << BUCKET_SHIFT


def stored_labels(day: RideDay) -> Labels:
    text = pl.concat([day.labels(kind).alias("") for kind in LABEL_KINDS])
    return Labels(day.part.column("label_key"), text)


def _bucket_starts(keys: Uint64s) -> Int64s:
    return np.append(np.searchsorted(keys, _BUCKET_KEYS), len(keys))


@dataclass(frozen=True)
class StoredSlice:
    """The rides, or with a `prefix` the spare records. Its labels follow `first_code` others."""

    day: RideDay
    prefix: str
    wanted_sources: Collection[str]
    first_code: int

    @property
    def source_ids(self) -> tuple[str, ...]:
        return tuple(self.day.part.info["sources"])

    @cached_property
    def fields(self) -> list[str]:
        return [name for name in TYPES if self.day.part.has_column(self.prefix + name)]

    def table(self, name: str) -> Uint32s:
        first = self.first_code + self.day.first_label(KINDS[name])
        return np.arange(first, first + self.day.label_count(KINDS[name]), dtype=np.uint32)

    @cached_property
    def _cards(self) -> Int64s:
        return _bucket_starts(self.day.part.mapped(f"{self.prefix}key"))

    @cached_property
    def _rows(self) -> Int64s:
        return self.day.part.mapped(f"{self.prefix}first_row")[self._cards].astype(np.int64)

    @cached_property
    def _is_wanted(self) -> Bools:
        return np.array([source in self.wanted_sources for source in self.source_ids])

    @cached_property
    def starts(self) -> Int64s:
        if self._is_wanted.all():
            return self._rows
        sizes = (len(self.read("source", bucket, bucket + 1)) for bucket in range(BUCKETS))
        return np.cumsum([0, *sizes])

    def _stored(self, name: str, first_bucket: int, end_bucket: int) -> NDArray[Any]:
        if name == "key":
            first, end = self._cards[[first_bucket, end_bucket]].tolist()
            offsets = self.day.part.column(f"{self.prefix}first_row", first, end + 1)
            return np.repeat(
                self.day.part.column(f"{self.prefix}key", first, end), np.diff(offsets)
            )
        first, end = self._rows[[first_bucket, end_bucket]].tolist()
        dtype = code_type(self.day.label_count(KINDS[name])) if name in KINDS else TYPES[name]
        return self.day.column(self.prefix + name, first, end, dtype)

    def read(self, name: str, first_bucket: int, end_bucket: int) -> NDArray[Any]:
        values = self._stored(name, first_bucket, end_bucket)
        if self._is_wanted.all():
            return values
        return values.compress(self._is_wanted[self._stored("source", first_bucket, end_bucket)])

    def read_names(self, first_bucket: int, end_bucket: int, picks: Uint32s) -> pl.Series | None:
        if not (column := self.day.named_column):
            return None
        part = self.day.part
        first, end = _bucket_starts(part.mapped(column))[[first_bucket, end_bucket]].tolist()
        names, named = read_names(part, first, end), part.column(column, first, end)
        assert names is not None
        keys = self.read("key", first_bucket, end_bucket)[picks]
        return names.gather(np.searchsorted(named, keys))
