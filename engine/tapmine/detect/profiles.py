"""A card's profile: its busy days pooled into one value for each sign."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tapmine.database.keys import ALL_KEYS
from tapmine.detect.evidence import FULL_SCALE, BusyDay, fresh_evidence, marks_of
from tapmine.features.day import Day
from tapmine.job.schema import Job
from tapmine_kernels.evidence import MARKS, OF_THE_DAY, POOLED, TICK_MS, WIDTH, pool_days
from tapmine_kernels.jit import Int64s, Uint64s
from tapmine_kernels.order import order_by_key
from tapmine_kernels.units import HOUR_MS

TICKS_AN_HOUR = HOUR_MS / TICK_MS
# Few rides prove little, so a model scales each share of them by `trust`: as if the card had made
# this many more with no mark.
DOUBTFUL_RIDES = 3
FEWEST_DAYS = 7  # To be busy on each of a few days is not yet to be busy every day.


def _pool(evidence: Sequence[BusyDay], choose: Callable[[Uint64s], slice | Int64s]) -> pl.DataFrame:
    keys, haunts = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
    marks, days = [np.empty((0, WIDTH), np.uint8)], [np.empty(0, np.int32)]
    for number, day in enumerate(evidence):
        rows = choose(stored := day("key"))
        # Copies, so that no file stays mapped.
        keys.append(stored[rows].copy())
        marks.append(marks_of(day)[rows].copy())
        haunts.append(day("haunts")[rows].copy())
        days.append(np.full(len(keys[-1]), number, np.int32))
    joined = np.concatenate(keys)
    cards, pooled = pool_days(
        order_by_key(joined),
        joined,
        np.concatenate(days),
        np.concatenate(marks),
        np.concatenate(haunts),
    )
    signs = dict(zip((*MARKS, *POOLED), pooled, strict=True))
    pooled[OF_THE_DAY:WIDTH] /= signs["rides"]
    signs["trust"] = signs["rides"] / (signs["rides"] + DOUBTFUL_RIDES / signs["busy_days"])
    for name in ("start_hour", "active_hours", "start_spread_hours"):
        signs[name] /= TICKS_AN_HOUR
    for name in ("rush", "crowding"):
        signs[name] /= FULL_SCALE
    signs["busy_day_share"] = signs["busy_days"] / max(len(evidence), FEWEST_DAYS)
    signs["rides_spread"] /= signs["rides"]
    return pl.DataFrame({"card_key": cards, **signs})


def profiles_between(evidence: Sequence[BusyDay], keys: tuple[int, int] = ALL_KEYS) -> pl.DataFrame:
    """Return, in order, the cards with a busy day among an inclusive range of keys."""
    low, high = np.uint64(keys[0]), np.uint64(keys[1])
    return _pool(evidence, lambda at: slice(at.searchsorted(low), at.searchsorted(high, "right")))


def profiles_of(evidence: Sequence[BusyDay], cards: Uint64s) -> pl.DataFrame:
    """Return, in order, those of `cards` that have a busy day."""
    cards = pl.Series(cards).unique().sort().to_numpy()

    def choose(stored: Uint64s) -> Int64s:
        first = stored.searchsorted(cards)
        return first[stored.searchsorted(cards, "right") > first]

    return _pool(evidence, choose)


def profile_cards(job: Job, days: Sequence[Day], cards: Uint64s | None = None) -> pl.DataFrame:
    """Profile `cards`, or else all, on any days, without the workspace's stored evidence."""
    chosen = None if cards is None else np.unique(cards)
    return profiles_between([fresh_evidence(job, day, chosen) for day in days])
