"""Sets of cards, as arrays or ranges of their keys."""

import numpy as np
import polars as pl

from tapmine_kernels.jit import Uint64s

ALL_KEYS = (0, 2**64 - 1)


def is_among(keys: Uint64s, column: str = "card_key") -> pl.Expr:
    """`is_in` would take a bare array through a Python list."""
    return pl.col(column).is_in(pl.Series(keys).implode())


def sample_range(share: float, seed: int) -> tuple[int, int]:
    """Keys are hashes, so a range of them is an even sample. For one seed, ranges are nested."""
    width = min(int(share * 2**64), ALL_KEYS[1])
    low = int(np.random.default_rng(seed).random() * (ALL_KEYS[1] - width))
    return low, low + width
