"""Card-days in order of card, a block of cards at a time. History is derived, never stored."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.features.day import Day
from tapmine.features.names import FEATURES
from tapmine.records.columns import rows_of_ranges, take
from tapmine.store.parts import Part
from tapmine_kernels.history import LAGS, WEEK, count_active_days, summarise_week, summarise_window
from tapmine_kernels.jit import Float32s, Int32s, Int64s, Uint32s, Uint64s
from tapmine_kernels.order import sort_keys
from tapmine_kernels.records import split_cards

FEATURE_SCHEMA = pl.Schema(
    {
        "card_key": pl.UInt64,
        "day": pl.Date,
        **{name: pl.Float32 if "seconds" in name else pl.Int32 for name in FEATURES},
        **{f"{name}_{kind}": pl.Float32 for name in FEATURES for kind in ("median", "std")},
        "active_days": pl.Int32,
    }
)


def key_ranges(days: Sequence[Day], rows: int) -> list[tuple[int, int]]:
    """Cut the keys into inclusive ranges that each hold about `rows` of these days' card-days."""
    count = max(1, -(-sum(day.card_count for day in days) // rows))
    return [(low, end - 1) for low, end in pairwise(2**64 * i // count for i in range(count + 1))]


@dataclass(frozen=True)
class Block:
    """A row a card-day. Card `cards[c]` owns rows `offsets[c]:offsets[c + 1]`, in order of day."""

    days: Sequence[Day]
    spans: Sequence[tuple[int, int] | Int64s]  # Each day's cards: a range, or indexes.
    order: Uint32s
    keys: Uint64s

    @classmethod
    def between(cls, days: Sequence[Day], low_key: int, high_key: int) -> Self:
        return cls._sorted(days, [day.span(low_key, high_key) for day in days])

    @classmethod
    def of(cls, days: Sequence[Day], cards: Uint64s) -> Self:
        """Return the block of a few cards, whichever of them rode."""
        distinct = np.unique(cards)
        return cls._sorted(days, [day.find(distinct)[1] for day in days])

    @classmethod
    def _sorted(cls, days: Sequence[Day], spans: Sequence[tuple[int, int] | Int64s]) -> Self:
        keys = _read([day.part for day in days], spans, "key", np.uint64)
        return cls(days, spans, *sort_keys(keys, np.array([[0, len(keys)]])))

    @cached_property
    def _split(self) -> tuple[Uint64s, Int64s]:
        return split_cards(self.keys, np.arange(len(self.keys), dtype=np.uint32))

    @property
    def cards(self) -> Uint64s:
        return self._split[0]

    @property
    def offsets(self) -> Int64s:
        return self._split[1]

    def arranged(self, card_order: Int64s) -> Self:
        """Return the block with its cards in another order."""
        rows = rows_of_ranges(self.offsets[card_order], self.offsets[card_order + 1])
        return replace(self, order=self.order.take(rows), keys=self.keys.take(rows))

    @cached_property
    def day_numbers(self) -> Int32s:
        sizes = [span[1] - span[0] if isinstance(span, tuple) else len(span) for span in self.spans]
        numbers = np.array([day.number for day in self.days], np.int32)
        return take(np.repeat(numbers, np.array(sizes, np.int64)), self.order)

    def column(self, name: str, parts: Sequence[Part] | None = None) -> NDArray[Any]:
        """Return a feature, or a column with a row a card from each day's part in `parts`."""
        parts = [day.features for day in self.days] if parts is None else parts
        return take(_read(parts, self.spans, name), self.order)

    def active_days(self, window_days: int) -> Int32s:
        return count_active_days(self.keys, self.day_numbers, window_days)

    def frame(
        self, window_days: int, missing: Collection[str], columns: Collection[str] | None = None
    ) -> pl.DataFrame:
        """Return these rows of the `features` table."""
        wanted = [name for name in FEATURE_SCHEMA if columns is None or name in columns]
        active = self.active_days(window_days)
        found: dict[str, Any] = {
            "card_key": self.keys,
            "day": self.day_numbers,
            "active_days": active,
        }
        for name in FEATURES:
            summaries = (f"{name}_median", f"{name}_std")
            if name not in missing and {name, *summaries} & set(wanted):
                values = self.column(name)
                found[name] = values if "seconds" in name else values.astype(np.int32)
                if set(summaries) & set(wanted):
                    found |= zip(summaries, summarise(values, active, window_days), strict=True)
        return pl.DataFrame(
            pl.Series(name, found[name]).cast(FEATURE_SCHEMA[name])
            if name in found
            else pl.Series(name, dtype=FEATURE_SCHEMA[name]).clear(len(active))
            for name in wanted
        )


def summarise(values: NDArray[Any], active: Int32s, window_days: int) -> tuple[Float32s, Float32s]:
    """Return the median and deviation of each row's last `active` values."""
    padded = np.empty(LAGS + len(values), np.float32)
    padded[:LAGS], padded[LAGS:] = 0, values
    median, std = np.empty(len(values), np.float32), np.empty(len(values), np.float32)
    (summarise_week if window_days <= WEEK else summarise_window)(padded, active, median, std)
    return median, std


def _read(
    parts: Sequence[Part],
    spans: Sequence[tuple[int, int] | Int64s],
    name: str,
    empty_type: type = np.float32,
) -> NDArray[Any]:
    columns = [
        part.column(name, *span) if isinstance(span, tuple) else part.take(name, span)
        for part, span in zip(parts, spans, strict=True)
    ]
    return np.concatenate(columns) if columns else np.empty(0, empty_type)
