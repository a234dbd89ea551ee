import math
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapmine.monitor.counts import watch_counts
from tapmine_kernels import habits
from tapmine_kernels.flows import count_flows, file_destinations
from tapmine_kernels.units import HOUR_MS

DAY = np.array([(min(1, level / 60) * (level > 20), 0.02) for level in range(128)])


def naive_ticks(ticks, past, level):
    likeness, share = DAY[level]
    if likeness and len(past) < 4:
        return ticks
    chance = (sum(old >= 0.6 * level for old in past) + 1.5 * share) / (len(past) + 1.5)
    return max(0, ticks + round(32 * math.log(0.6 + 0.4 * likeness / chance)))


def advance(known, levels, today, limit):
    keys = np.array(sorted(levels), np.uint64)
    room = np.empty((len(known) + len(keys) + 1, habits.WORDS), np.uint64)
    alarms = np.empty((len(keys), 4), np.int64)
    ordered = np.array([levels[key] for key in sorted(levels)], np.int32)
    rows, raised = habits.advance_cards(known, keys, ordered, DAY, today, limit, room, alarms)
    return room[:rows], [(int(keys[card]), *rest) for card, *rest in alarms[:raised].tolist()]


@given(st.integers(0, 9999), st.integers(20, 200))
def test_card_charts_match_naive(seed, limit):
    rng = np.random.default_rng(seed)
    known, cards, today = np.empty((0, habits.WORDS), np.uint64), {}, 20_000
    for _ in range(60):
        today += int(rng.choice([1, 45], p=[0.95, 0.05]))
        keys = [key for key in (0, 5, 2**63, 2**64 - 1) if rng.random() < 0.7]
        levels = {key: int(rng.choice([1, 12, 12, 12, 12, 18, 30, 127])) for key in keys}
        wanted = []
        for key, level in levels.items():
            past, ticks, started, _ = cards.get(key, ([], 0, 0, 0))
            started, ticks = started if ticks else today, naive_ticks(ticks, past, level)
            if ticks >= limit:
                wanted.append((key, started, ticks, sorted(past)[(len(past) - 1) // 2]))
                past, ticks = [], 0
            cards[key] = ([*past, level][-24:], ticks, started, today)
        cards = {key: card for key, card in cards.items() if today - card[3] < 90}
        known, alarms = advance(known, levels, today, limit)
        assert alarms == wanted
        assert known[:, 0].tolist() == sorted(cards)


def test_shuffles_give_the_chance_that_every_order_does():
    levels, known = (12, 12, 12, 18, 30, 70, 127), np.empty((0, habits.WORDS), np.uint64)
    for day, level in enumerate(levels):
        known, _ = advance(known, {7: level}, day, 10**6)
    steps, wanted = np.zeros(habits.TOP_TICKS + 2), np.zeros(habits.TOP_TICKS + 2)
    habits.shuffled_alarms(known, DAY, 20_000, steps)
    for order in permutations(levels):
        ticks = [0]
        for day, level in enumerate(order):
            ticks.append(naive_ticks(ticks[-1], order[:day], level))
        wanted[max(ticks[:-1]) + 1 : ticks[-1] + 1] += 1 / math.factorial(len(levels))
    assert wanted.max() > 0.1
    assert steps.cumsum() == pytest.approx(wanted, abs=0.01)


@given(st.lists(st.tuples(st.integers(-1, 3), st.integers(0, 3), st.integers(0, 3)), max_size=99))
def test_flows_match_naive(rides):
    region_of = np.array([0, 1, 2, 2], np.uint32)
    pairs = [(region_of[a] * 3 + min(max(h, 0), 2), region_of[b]) for h, a, b in rides]
    room = np.bincount([cell for cell, _ in pairs], minlength=9) * (np.arange(9) >= 3)
    starts = np.where(room > 0, room.cumsum() - room, -1)
    ends, destinations = starts.copy(), np.empty(room.sum() + 1, np.uint32)
    hour, *stops = np.array(rides, np.int32).reshape(-1, 3).T
    stops = np.array(stops, np.uint32)
    file_destinations(hour * HOUR_MS + 5, *stops, region_of, 5, 3, ends, destinations)
    flows = np.empty((len(rides), 3), np.int64)
    found = flows[: count_flows(starts, ends, destinations, 3, 2, flows)].tolist()
    wanted = [
        [*pair, n] for pair, n in Counter(pairs).items() if n >= 2 and pair[0] > 2 and pair[1]
    ]
    assert sorted(found) == sorted(wanted)


@pytest.mark.parametrize(
    ("places", "daily", "spread"), [(300, 20, 1.01), (300, 20, 1.5), (50, 400, 2)]
)
def test_counts_with_a_week_and_overdispersion_keep_to_the_budget(places, daily, spread):
    rng, days, alarms = np.random.default_rng(0), np.arange(110), 0
    for _ in range(8):
        weights = rng.lognormal(0, 1.3, places)
        means = daily * weights / weights.sum() * np.where(days % 7 > 4, 0.4, 1.2)[:, None]
        counts = rng.negative_binomial(means / (spread - 1), 1 / spread).astype(np.float32)
        alarms += watch_counts(days, counts, np.ones(110), 0.1).alarms.sum()
    assert 40 <= alarms <= 160
