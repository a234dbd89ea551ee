"""Keep the highest of more scored rows than memory should hold."""

from collections.abc import Iterable

import polars as pl

NO_SCORES = pl.DataFrame(schema={"card_key": pl.UInt64, "score": pl.Float64})


def highest(
    scored: Iterable[pl.DataFrame], top: int, empty: pl.DataFrame = NO_SCORES
) -> pl.DataFrame:
    """Return the `top` rows by `score`, in order. Ties go by card, and then by day."""

    def best(tables: list[pl.DataFrame]) -> pl.DataFrame:
        every = pl.concat(tables).sort(-pl.col("score"), pl.col("^(card_key|day)$"))
        return every.head(min(top, len(every)))

    held, lowest = [empty], float("-inf")
    for table in scored:
        held.append(table.filter(pl.col("score") >= lowest))
        if sum(map(len, held)) > 2 * top:
            held = [best(held)]
            lowest = held[0]["score"][-1]
    return best(held)
