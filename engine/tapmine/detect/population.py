"""The city's cards as a whole: a seeded sample, its quantiles, and the cards with no busy day."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from tapmine.database.keys import sample_range
from tapmine.detect.model import LOWEST_BUSY_SCORE
from tapmine.detect.signs import NAMES
from tapmine.features.day import Day
from tapmine.features.history import Block

LEVELS = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99)


def sample_keys(days: Sequence[Day], cards: int, seed: int) -> tuple[tuple[int, int], float]:
    """Return a range of keys with about `cards` of the fullest day's, and its share of all keys."""
    share = min(1, cards / max([1, *(day.card_count for day in days)]))
    return sample_range(share, seed), share


def plain_profiles(block: Block) -> pl.DataFrame:
    """Describe cards by their features alone. `score` is for those that have no busy day."""
    if not len(block.keys):
        types = {"most_rides": pl.Float32, "days": pl.Int64, "score": pl.Float64}
        return pl.DataFrame(schema={"card_key": pl.UInt64, **types})
    rides, firsts = block.column("rides").astype(np.float32), block.offsets[:-1]
    effort = rides + block.column("short_rides") / 2 + block.column("travel_seconds") / 7200
    return pl.DataFrame(
        {
            "card_key": block.cards,
            "most_rides": np.maximum.reduceat(rides, firsts),
            "days": np.diff(block.offsets),
            "score": LOWEST_BUSY_SCORE - 1 / np.maximum.reduceat(effort.astype(np.float64), firsts),
        }
    )


def quantiles(busy: pl.DataFrame, block: Block) -> pl.DataFrame:
    """Return a row for each of LEVELS: the signs of busy cards, and `day_rides` of card-days."""
    levels = pl.DataFrame({"level": LEVELS, "busy_cards": busy.height})

    def at_levels(values: np.ndarray) -> np.ndarray:
        return np.quantile(values if len(values) else [0], LEVELS, method="inverted_cdf")

    columns = {name: busy[name].to_numpy() for name in (*NAMES, "trust")}
    columns["day_rides"] = block.column("rides")
    return levels.with_columns(
        pl.Series(name, at_levels(values), pl.Float32) for name, values in columns.items()
    )
