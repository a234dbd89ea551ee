"""A stored service day: its cards in order of key, and each card's rides in order of boarding."""

import datetime as dt
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from tapmine.records.clock import date_of
from tapmine.records.columns import rows_of_ranges
from tapmine.records.names import read_names
from tapmine.store.parts import Part
from tapmine.tables.ids import canonical, integer_ids
from tapmine_kernels.jit import Int32s, Int64s, Uint8s, Uint32s, Uint64s
from tapmine_kernels.records import NO_EXIT

LABEL_KINDS = ("stop", "device", "route", "vehicle", "mode")
SPARE = "spare_"  # Before the columns of the records that are in no ride.


@dataclass(frozen=True)
class RideDay:
    part: Part

    @property
    def number(self) -> int:
        """Days since 1 January 1970."""
        return int(self.part.info["day"])

    @property
    def date(self) -> dt.date:
        return date_of(self.number)

    @property
    def card_count(self) -> int:
        return int(self.part.info["cards"])

    @property
    def ride_count(self) -> int:
        return int(self.part.info["rides"])

    @property
    def utc_offset_ms(self) -> int:
        """Add it to `board_ms` for the time since local midnight of the service date."""
        return int(self.part.info["utc_offset_ms"])

    @property
    def start_ms(self) -> int:
        """The `board_ms` at which the service day begins."""
        return int(self.part.info["start_ms"])

    @property
    def named_column(self) -> str | None:
        """The column of keys whose ids are stored, unless all are plain integers."""
        return self.part.info["named_column"]  # type: ignore[no-any-return]

    def label_count(self, kind: str) -> int:
        return int(self.part.info["label_counts"][kind])

    def first_label(self, kind: str) -> int:
        """Return where a kind's labels start among those of all kinds."""
        return sum(map(self.label_count, LABEL_KINDS[: LABEL_KINDS.index(kind)]))

    def label_keys(self, kind: str) -> Int64s:
        """Return the key of each of a kind's labels. They rise, and mean the same on every day."""
        first = self.first_label(kind)
        return self.part.column("label_key", first, first + self.label_count(kind))

    def labels(self, kind: str) -> pl.Series:
        """Return the text of this day's codes of one of LABEL_KINDS. Code 0 is null."""
        first = self.first_label(kind)
        text = read_names(self.part, first, first + self.label_count(kind), "label")
        assert text is not None
        return text.scatter(0, None).alias(kind)

    def column(self, name: str, start: int, stop: int, dtype: DTypeLike) -> NDArray[Any]:
        """Read a column. One that would hold only zeros is not stored."""
        if self.part.has_column(name):
            return self.part.column(name, start, stop, dtype)
        return np.zeros(stop - start, dtype)

    def span(self, low_key: int, high_key: int) -> tuple[int, int]:
        """Return the first and end index of the cards from `low_key` to `high_key`, inclusive."""
        stored = self.part.mapped("key")
        first = np.searchsorted(stored, np.uint64(low_key))
        return int(first), int(np.searchsorted(stored, np.uint64(high_key), "right"))

    def find(self, keys: Uint64s, column: str = "key") -> tuple[Int64s, Int64s]:
        """Return which of `keys` rode on this day, and the index of each among its cards."""
        stored = self.part.mapped(column)
        index = np.searchsorted(stored, keys)
        found = np.flatnonzero(index < len(stored))
        found = found[stored[index[found]] == keys[found]]
        return found, index[found]

    def card_ids(self, keys: Uint64s) -> pl.Series:
        """Return the raw id of each of `keys`, which rode on this day."""
        ids = integer_ids(keys)
        if self.named_column and len(keys):
            _, index = self.find(keys, self.named_column)
            names = read_names(self.part, int(index.min()), int(index.max()) + 1)
            assert names is not None
            return canonical(names.gather(index - index.min())).fill_null(ids).alias("card_id")
        return ids

    def rides(self, first_card: int = 0, end_card: int | None = None) -> Rides:
        return Rides(self, first_card, self.card_count if end_card is None else end_card)

    def rides_of(self, cards: Int64s) -> Rides:
        """Return the rides of a few cards, given by index."""
        return ChosenRides(self, 0, len(cards), cards)

    def batches(self, rows: int) -> Iterator[Rides]:
        """Yield all rides, whole cards at a time, in batches of about `rows`."""
        count = -(-self.ride_count // rows)
        bounds = [self.card_count * i // count for i in range(count + 1)] if count else []
        return (self.rides(first, end) for first, end in pairwise(bounds) if end > first)


@dataclass(frozen=True)
class Rides:
    """Card `c` owns rows `offsets[c]:offsets[c + 1]`. Columns are read when first used.

    Codes index the day's `labels`, and 0 is missing.
    """

    day: RideDay
    first_card: int
    end_card: int

    @cached_property
    def _rows(self) -> Int64s:
        return self.day.part.column("first_row", self.first_card, self.end_card + 1, np.int64)

    def stored(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        return self.day.column(name, int(self._rows[0]), int(self._rows[-1]), dtype)

    @cached_property
    def keys(self) -> Uint64s:
        return self.day.part.column("key", self.first_card, self.end_card)

    @cached_property
    def offsets(self) -> Int64s:
        return self._rows - self._rows[0]  # type: ignore[no-any-return]

    @cached_property
    def board_ms(self) -> Int32s:
        """Since UTC midnight of the service date."""
        return self.stored("time_ms", np.int32)

    @cached_property
    def stored_duration_ms(self) -> Int32s:
        """Below NO_EXIT where the exit is impossible."""
        return self.stored("duration_ms", np.int32)

    @cached_property
    def duration_ms(self) -> Int32s:
        """Negative where the ride is incomplete."""
        if self.day.part.info["has_fine_times"]:
            return self.stored_duration_ms
        return np.full(self.offsets[-1], NO_EXIT, np.int32)

    @cached_property
    def board_stop(self) -> Uint32s:
        return self.stored("stop", np.uint32)

    @cached_property
    def alight_stop(self) -> Uint32s:
        stops = self.stored("to_stop", np.uint32)
        stops[self.stored_duration_ms < NO_EXIT] = 0
        return stops

    @cached_property
    def route(self) -> Uint32s:
        return self.stored("route", np.uint32)

    @cached_property
    def vehicle(self) -> Uint32s:
        return self.stored("vehicle", np.uint32)

    @cached_property
    def mode(self) -> Uint32s:
        return self.stored("mode", np.uint32)

    @cached_property
    def given_hops(self) -> Uint8s:
        """The record's own count of stops travelled, plus 1; or 0."""
        return self.stored("hops", np.uint8)


@dataclass(frozen=True)
class ChosenRides(Rides):
    cards: Int64s

    @cached_property
    def _spans(self) -> tuple[Int64s, Int64s]:
        firsts = self.day.part.mapped("first_row")
        return firsts[self.cards].astype(np.int64), firsts[self.cards + 1].astype(np.int64)

    @cached_property
    def offsets(self) -> Int64s:
        return np.append(0, np.cumsum(self._spans[1] - self._spans[0]))

    @cached_property
    def _rows(self) -> Int64s:
        return rows_of_ranges(*self._spans)

    @cached_property
    def keys(self) -> Uint64s:
        return self.day.part.mapped("key")[self.cards]

    def stored(self, name: str, dtype: DTypeLike) -> NDArray[Any]:
        if self.day.part.has_column(name):
            return self.day.part.take(name, self._rows).astype(dtype)
        return np.zeros(len(self._rows), dtype)
