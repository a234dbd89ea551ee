"""A day's records, joined from the pieces that hold them, and with one numbering of labels."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.records.columns import KINDS, TYPES, Columns, code_type, rows_where, take
from tapmine.records.day import LABEL_KINDS
from tapmine.records.restore import StoredSlice
from tapmine.records.spool import Slice
from tapmine.records.vocabulary import Labels
from tapmine_kernels.jit import Int64s, Uint32s
from tapmine_kernels.records import BUCKETS, mark_codes, recode

Shard = tuple[int, int]  # The first and end bucket.


class Gatherer:
    """The last `extra_stops` of `labels` are numbered as stops, whether or not they are used."""

    def __init__(
        self,
        slices: Sequence[Slice | StoredSlice],
        labels: Labels,
        extra_stops: int,
        source_ids: Sequence[str],
        shard_rows: int,
    ) -> None:
        self._slices = slices
        self._starts = np.array([piece.starts for piece in slices], np.int64).reshape(
            -1, BUCKETS + 1
        )
        self._source_numbers = {name: number for number, name in enumerate(source_ids)}
        self.shards = list(self._shards(shard_rows))
        found = {"key", "time_ms", *(name for piece in slices for name in piece.fields)}
        self.fields = [name for name in TYPES if name in found - {"source"}]
        self.labels: dict[str, Labels] = {}
        self._renumbered: dict[str, Uint32s] = {}
        for kind in LABEL_KINDS:
            self._number(kind, labels, extra_stops * (kind == "stop"), shard_rows)

    def _shards(self, most_rows: int) -> Iterator[Shard]:
        first, rows = 0, 0
        for bucket, size in enumerate(np.diff(self._starts).sum(axis=0).tolist()):
            if rows and rows + size > most_rows:
                yield first, bucket
                first, rows = bucket, 0
            rows += size
        yield first, BUCKETS

    def _number(self, kind: str, labels: Labels, extra: int, most_rows: int) -> None:
        """Number the labels that the day uses in order of key, which no order of files changes."""
        used = np.zeros(len(labels.keys), np.bool_)
        used[0] = used[len(used) - extra :] = True
        for piece in self._slices:
            is_small = piece.starts[-1] - piece.starts[0] <= 4 * most_rows
            for name in (name for name in piece.fields if KINDS.get(name) == kind):
                for shard in [(0, BUCKETS)] if is_small else self.shards:
                    mark_codes(piece.read(name, *shard), piece.table(name), used)
        rows = np.flatnonzero(used)
        keys, firsts, codes = np.unique(labels.keys[rows], return_index=True, return_inverse=True)
        self._renumbered[kind] = np.zeros(len(used), np.uint32)
        self._renumbered[kind][rows] = codes
        self.labels[kind] = Labels(keys, labels.text[rows[firsts]])

    def gather(self, first: int, end: int) -> tuple[Columns, Int64s]:
        """Return a shard's records, slice after slice, and where each slice's buckets start."""
        starts = self._starts[:, first : end + 1] - self._starts[:, first, None]
        ends = np.cumsum(starts[:, -1])
        starts += (ends - starts[:, -1])[:, None]
        spans = [slice(*edges) for edges in starts[:, [0, -1]].tolist()]
        size = int(ends[-1]) if spans else 0
        columns: Columns = {name: np.empty(size, self._type(name)) for name in self.fields}
        if len(self._source_numbers) > 1:
            columns["source"] = np.empty(size, np.min_scalar_type(len(self._source_numbers)))
        for piece, span in zip(self._slices, spans, strict=True):
            if span.stop > span.start:
                for name, values in columns.items():
                    self._copy(piece, name, (first, end), values[span])
        return columns, starts

    def _type(self, name: str) -> type:
        return code_type(len(self.labels[KINDS[name]].keys)) if name in KINDS else TYPES[name]

    def _copy(self, piece: Slice | StoredSlice, name: str, shard: Shard, out: NDArray[Any]) -> None:
        values = piece.read(name, *shard) if name in piece.fields else 0
        if name == "source":
            out[:] = np.take([self._source_numbers.get(s, 0) for s in piece.source_ids], values)
        elif name in KINDS and not isinstance(values, int):
            recode(values, piece.table(name), self._renumbered[KINDS[name]], out)
        else:
            out[:] = values

    def names(self, first: int, end: int, rows: Uint32s) -> pl.Series:
        """Return the card ids of distinct `rows` of a shard, with null for a plain integer."""
        edges = np.cumsum([0, *(self._starts[:, end] - self._starts[:, first])])
        is_wanted, places = np.zeros(edges[-1], np.bool_), np.empty(edges[-1], np.uint32)
        is_wanted[rows] = True
        places[np.flatnonzero(is_wanted)] = np.arange(len(rows), dtype=np.uint32)
        names = [pl.Series(dtype=pl.String)]
        for piece, (start, stop) in zip(self._slices, pairwise(edges), strict=True):
            if len(picks := rows_where(is_wanted[start:stop])):
                text = piece.read_names(first, end, picks)
                names.append(names[0].clear(len(picks)) if text is None else text.alias(""))
        return pl.concat(names, rechunk=True)[take(places, rows)]
