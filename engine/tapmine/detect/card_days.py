"""Card-days as rows of numbers, for the detectors that judge one day at a time."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.database.keys import sample_range
from tapmine.database.results import Results
from tapmine.features.day import Day
from tapmine.features.history import FEATURE_SCHEMA, Block, key_ranges
from tapmine.job.resources import Resources
from tapmine_kernels.jit import Float32s, Int32s, Uint64s

MOST_BLOCK_ROWS = 1 << 17


def feature_of(column: str) -> str:
    return column.removesuffix("_median").removesuffix("_std")


@dataclass(frozen=True)
class CardDays:
    """In order of card, then day."""

    keys: Uint64s
    days: Int32s
    rows: Float32s

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        """Join parts that share no card."""
        columns = zip(*((part.keys, part.days, part.rows) for part in parts), strict=True)
        whole = cls(*map(np.concatenate, columns))
        return whole[np.argsort(whole.keys, kind="stable")]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, chosen: NDArray[Any]) -> Self:
        return type(self)(self.keys[chosen], self.days[chosen], self.rows[chosen])


@dataclass(frozen=True)
class Span:
    """Some stored days' card-days, without placeholders or features that the inputs lack."""

    results: Results
    days: Sequence[Day]
    wanted: Collection[str] = tuple(FEATURE_SCHEMA)

    @cached_property
    def columns(self) -> list[str]:
        left_out = {"card_key", "day", *self.results.missing_features}
        return [n for n in FEATURE_SCHEMA if n in self.wanted and feature_of(n) not in left_out]

    def ranges(self, resources: Resources) -> Iterator[tuple[int, int]]:
        """Yield ranges of keys that are each small enough for a thread to hold."""
        yield from key_ranges(self._with_history, min(MOST_BLOCK_ROWS, resources.batch_rows // 4))

    def between(self, keys: tuple[int, int]) -> CardDays:
        return self._read(Block.between(self._with_history, *keys))

    def of(self, cards: Uint64s) -> CardDays:
        return self._read(Block.of(self._with_history, cards))

    def share(self, count: int) -> float:
        """Return the share of the cards that have about `count` card-days."""
        return count / max(count, sum(day.card_count for day in self.days))

    def some(self, count: int, seed: int) -> CardDays:
        """Return about `count` card-days of whole cards."""
        return self.between(sample_range(self.share(count), seed))

    @cached_property
    def _with_history(self) -> list[Day]:
        if not self.days:
            return []
        first = self.days[0].number - self.results.catalog["history_days"]
        return [day for day in self.results.days if first < day.number <= self.days[-1].number]

    def _read(self, block: Block) -> CardDays:
        history_days, missing = self.results.catalog["history_days"], self.results.missing_features
        frame = block.frame(history_days, missing, self.columns)
        rows = frame.cast(pl.Float32).to_numpy(order="c", writable=True)
        kept = ~np.isin(block.keys, self.results.placeholders)
        kept &= block.day_numbers >= min((day.number for day in self.days), default=0)
        found = CardDays(block.keys, block.day_numbers, rows)
        return found if kept.all() else found[kept]
