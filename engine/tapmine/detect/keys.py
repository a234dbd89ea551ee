"""Sets of cards, as arrays or ranges of their keys."""

import polars as pl

from tapmine_kernels.jit import Uint64s

ALL_KEYS = (0, 2**64 - 1)


def is_among(keys: Uint64s, column: str = "card_key") -> pl.Expr:
    """`is_in` would take a bare array through a Python list."""
    return pl.col(column).is_in(pl.Series(keys).implode())
