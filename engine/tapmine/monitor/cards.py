"""Find the cards whose own days have turned toward a pickpocket's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.features.day import Day
from tapmine.features.names import missing_features
from tapmine.store.pool import Pool
from tapmine_kernels.habits import (
    TICKS,
    TOP_LEVEL,
    TOP_TICKS,
    WORDS,
    advance_cards,
    shuffled_alarms,
)
from tapmine_kernels.jit import Float64s, Int32s, Uint64s

SIGNS = ("rides", "short_rides", "max_route_repeats", "boarding_stops")
SCHEMA = pl.Schema(
    {
        "card_key": pl.UInt64,
        "day": pl.Date,
        "feature": pl.String,
        "started": pl.Date,
        "value": pl.Int32,
        "times_usual": pl.Float32,
        "statistic": pl.Float32,
        "threshold": pl.Float32,
    }
)
SAMPLE_CARDS = 20_000
CARDS_PER_FALSE_ALARM, MOST_FALSE_ALARMS = 5000, 200
USUAL_LEVEL = 12
BUSY_SHARE, THIEF_SHARE, RAREST_SHARE = 0.1, 0.03, 0.01  # Of a day's cards, from the busiest.
LOWEST_THRESHOLD = 30
SHUFFLED_DAYS = 8  # Rounds of shuffles, for each false alarm that the sample's share would buy.
MOST_ROUNDS = 1000
SHUFFLED_CARDS = 3500  # At a time, on any number of threads, so that the sums are the same.
# Shuffles miss the cards that have just alarmed, and break up weekends. From simulated cities.
REAL_PER_SHUFFLED = 1.6


@dataclass(frozen=True)
class Norms:
    """What a sample of one day's cards says of them all."""

    level_of: Int32s  # By effort.
    levels: Float64s  # As `advance_cards` takes them.
    means: dict[str, float]
    limit_ticks: int


def _signs(day: Day, first: int, end: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the cards' signs, and their sum less the trips: errands are not a thief's round."""
    missing = missing_features(day.features.info["inputs"])
    signs = {name: day.feature(name, first, end, None) for name in SIGNS if name not in missing}
    effort = -day.feature("trips", first, end, np.int32)
    for name in SIGNS:
        if name in signs or name != "short_rides":
            effort += signs.get(name, signs["rides"])
    return signs, effort


def _levels(effort: Int32s) -> tuple[Int32s, Float64s]:
    """Measure effort against the day's own, which allows for weekdays, holidays and storms."""
    usual = max(1, np.minimum(effort, 3 * np.median(effort)).mean())
    efforts = np.arange(int(usual * TOP_LEVEL / USUAL_LEVEL) + 2)
    level_of = np.clip(np.rint(efforts * USUAL_LEVEL / usual), 1, TOP_LEVEL).astype(np.int32)
    counts = np.bincount(level_of.take(effort, mode="clip"), minlength=TOP_LEVEL + 1)
    share = counts[::-1].cumsum()[::-1] / len(effort)
    # A day of several times the usual effort is rare, however many cards turn at once.
    by_size = THIEF_SHARE * (3.5 * USUAL_LEVEL / np.arange(1, TOP_LEVEL + 2)) ** 3
    share = np.maximum(np.minimum(share, by_size), RAREST_SHARE)
    likeness = np.minimum(1, THIEF_SHARE / share) ** 2 * (share < BUSY_SHARE)
    return level_of, np.column_stack([likeness, share])


def _limit_ticks(histories: Uint64s, levels: Float64s, budget: float, threads: Pool) -> int:
    """Return the lowest limit at which these cards, unchanged, would stay within `budget`."""
    rounds = int(min(SHUFFLED_DAYS / budget + 1, MOST_ROUNDS))

    def shuffle(some: Uint64s) -> Float64s:
        steps = np.zeros(TOP_TICKS + 2)
        shuffled_alarms(some, levels, rounds, steps)
        return steps

    batches = np.array_split(histories, len(histories) // SHUFFLED_CARDS + 1)
    alarms = np.cumsum(sum(threads.map(shuffle, batches)))
    over = np.flatnonzero(alarms * REAL_PER_SHUFFLED > budget)
    return int(max(over.max(initial=0) + 1, TICKS * np.log(LOWEST_THRESHOLD)))


def _advance(
    known: Uint64s, keys: Uint64s, effort: Int32s, today: int, norms: Norms, room: Uint64s
) -> tuple[Uint64s, np.ndarray]:
    levels, alarms = norms.level_of.take(effort, mode="clip"), np.empty((len(keys), 4), np.int64)
    rows, raised = advance_cards(
        known, keys, levels, norms.levels, today, norms.limit_ticks, room, alarms
    )
    return room[:rows], alarms[:raised]


def sample_bounds(days: Sequence[Day], bound: int) -> list[int]:
    """Return `bound` and each day's highest sampled key. None rises, so no card lacks its past."""
    bounds = [bound]
    for day in days:
        if day.card_count > SAMPLE_CARDS:
            bound = min(bound, int(day.part.column("key", SAMPLE_CARDS, SAMPLE_CARDS + 1)[0]))
        bounds.append(bound)
    return bounds


def learn_norms(
    days: Sequence[Day], bounds: Sequence[int], known: Uint64s, budget: float | None, threads: Pool
) -> list[Norms]:
    """Follow the sampled cards, which start as `known`, through `days`."""
    found = []
    for day, bound in zip(days, bounds, strict=True):
        end = day.span(0, bound)[1] or min(day.card_count, SAMPLE_CARDS)
        keys, (signs, effort) = day.part.column("key", 0, end), _signs(day, 0, end)
        known = known[: np.searchsorted(known[:, 0], np.uint64(bound), "right")]
        room = np.empty((len(known) + end + 1, WORDS), np.uint64)
        means = {name: float(values.mean()) for name, values in signs.items()}
        level_of, levels = _levels(effort)
        unchecked = Norms(level_of, levels, means, 2**30)
        tonight = _advance(known, keys, effort, day.number, unchecked, room)[0]
        tonight = tonight[tonight[:, 4] & 0xFFFF == day.number]
        allowed = budget or min(day.card_count / CARDS_PER_FALSE_ALARM, MOST_FALSE_ALARMS)
        limit_ticks = _limit_ticks(tonight, levels, allowed * end / day.card_count, threads)
        found.append(Norms(level_of, levels, means, limit_ticks))
        known = _advance(known, keys, effort, day.number, found[-1], room)[0]
    return found


def watch_cards(
    days: Sequence[Day], norms: Sequence[Norms], keys: tuple[int, int], known: Uint64s, kept: int
) -> tuple[Uint64s, pl.DataFrame]:
    """Follow one range of keys. Return its cards after the first `kept` days, and all alarms."""
    spans = [day.span(*keys) for day in days]
    # Untouched pages cost nothing, and two buffers serve every day in turn.
    most = len(known) + sum(end - first for first, end in spans) + 1
    rooms = [np.empty((most, WORDS), np.uint64) for _ in range(2)]
    checkpoint, rows = known, []
    for number, (day, norm, span) in enumerate(zip(days, norms, spans, strict=True)):
        cards, (signs, effort) = day.part.column("key", *span), _signs(day, *span)
        known, alarms = _advance(known, cards, effort, day.number, norm, rooms[number % 2])
        if number + 1 == kept:
            checkpoint = known
        for card, started, ticks, usual in alarms.tolist():
            values = {name: int(column[card]) for name, column in signs.items()}
            rises = {n: (v - norm.means[n]) / np.sqrt(norm.means[n] + 1) for n, v in values.items()}
            feature = max(rises, key=rises.__getitem__)
            times = effort[card] * (norm.level_of[-1] / (len(norm.level_of) - 1)) / usual
            ratios = np.exp(np.minimum([ticks, norm.limit_ticks], TOP_TICKS) / TICKS)
            rows.append(
                (cards[card], day.number, feature, started, values[feature], times, *ratios)
            )
    return checkpoint, pl.DataFrame(rows, SCHEMA, orient="row")
