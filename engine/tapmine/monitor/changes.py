"""The `changes` stage: alarms on cards."""

from bisect import bisect_left, bisect_right

import numpy as np
import polars as pl

from tapmine.database.keys import ALL_KEYS, is_among
from tapmine.database.stage import Context, Stage
from tapmine.features.history import key_ranges
from tapmine.monitor.cards import SCHEMA, learn_norms, sample_bounds, watch_cards
from tapmine.monitor.carry import carry_on
from tapmine.store.parts import Part
from tapmine_kernels.habits import FIRST_DAYS, WORDS
from tapmine_kernels.jit import Uint64s

CARDS_AT_A_TIME = 60_000  # Of one day. Their histories then stay in the cache.
BYTES_PER_CARD_DAY = 200  # At worst, when no card rides twice.


def _known(previous: Part | None, low_key: int, high_key: int) -> Uint64s:
    if previous is None:
        return np.empty((0, WORDS), np.uint64)
    keys = previous.mapped("cards")[::WORDS]
    first, end = bisect_left(keys, low_key), bisect_right(keys, high_key)
    return previous.column("cards", first * WORDS, end * WORDS).reshape(-1, WORDS)


def build(context: Context) -> None:
    budget, resources = context.job.monitor.card_false_alarms_per_day, context.job.resources
    carry = carry_on(context, budget)
    days, previous, kept = carry.days[carry.done :], carry.previous, carry.settled - carry.done
    bounds = sample_bounds(days, previous.info["bound"] if previous else ALL_KEYS[1])
    context.out.info["bound"] = bounds[kept]
    norms = learn_norms(days, bounds[1:], _known(previous, 0, bounds[0]), budget, context.threads)

    sizes = [day.card_count for day in carry.days]
    count = 1 + max(
        max(sizes, default=0) // CARDS_AT_A_TIME,
        sum(sizes[-90:]) * BYTES_PER_CARD_DAY * resources.thread_count // resources.working_bytes,
    )
    ranges = key_ranges(carry.days, sum(sizes) // count + 1)

    def watch(keys: tuple[int, int]) -> tuple[Uint64s, pl.DataFrame]:
        return watch_cards(days, norms, keys, _known(previous, *keys), kept)

    found = [previous.table("settled_changes") if previous else pl.DataFrame(schema=SCHEMA)]
    for cards, alarms in context.threads.map(watch, ranges):
        context.out.append("cards", cards)
        found.append(alarms)
    changes = pl.concat(found).sort("day", -pl.col("statistic"), "card_key")
    unsettled = [day.date for day in carry.days[carry.settled :]]
    context.out.write_table("settled_changes", changes.filter(~pl.col("day").is_in(unsettled)))
    changes = changes.filter(~is_among(context.results.placeholders))
    context.publish("changes", changes)
    if len(carry.days) <= FIRST_DAYS:
        context.notes.append(f"Changes in cards need at least {FIRST_DAYS + 1} days of records.")
    else:
        latest = changes.filter(day=carry.days[-1].date).height
        context.notes.append(f"Alarms on cards: {changes.height:,}, {latest:,} on the last day.")


STAGE = Stage(
    build,
    reads=("monitor.card_false_alarms_per_day",),
    after=("quality",),
    applies=lambda job: job.scope == "everyone",
)
