"""The kernels that order and pair records, each against a twin. `test_features` has the rest."""

import statistics
from collections import Counter
from itertools import chain, groupby

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tapmine.features.history import summarise
from tapmine.job.records import Records
from tapmine.records.columns import TAP_CONTENT, TYPES, put, sort_within_cards, take
from tapmine.records.taps import pair, rides_of
from tapmine.records.vocabulary import encode_cells
from tapmine.store.parts import Part, drafting
from tapmine_kernels import norms, pairing, records
from tapmine_kernels.features import HOURS, count_by_hour, number_cards
from tapmine_kernels.history import count_active_days
from tapmine_kernels.jit import frozen
from tapmine_kernels.lines import climb
from tapmine_kernels.order import order_by_key, sort_keys
from tapmine_kernels.pairing import BOARDING, ENTRY, EXIT, VOID
from tapmine_kernels.records import BUCKETS
from tapmine_kernels.units import DAY_MS

FIELDS = ("key", "time_ms", "sequence", "action", "stop", "mode")
any_keys = st.sampled_from([0, 1, 2**63, 2**64 - 1]) | st.integers(0, 2**64 - 1)


def in_order(rows):
    types = TYPES | {"stop": np.uint16, "mode": np.uint16}
    columns = {
        name: np.array([row[i] for row in rows], types[name]) for i, name in enumerate(FIELDS)
    }
    order = order_by_key(columns["key"])
    keys = take(columns.pop("key"), order)
    return sort_within_cards(keys, order, columns, TAP_CONTENT), columns


@given(st.lists(st.lists(any_keys), max_size=3))
def test_keys_are_ordered_stably_across_slices_and_buckets(slices):
    halves = [[[key for key in keys if key >> 63 == half] for half in (0, 1)] for keys in slices]
    keys = [key for low, high in halves for key in low + high]
    edges = np.cumsum([0, *(len(half) for both in halves for half in both)])
    starts = np.array([edges[2 * i : 2 * i + 3] for i in range(len(slices))], int).reshape(-1, 3)
    order, ordered = sort_keys(np.array(keys, np.uint64), starts)
    assert order.tolist() == sorted(range(len(keys)), key=keys.__getitem__)
    assert ordered.tolist() == sorted(keys)


@given(
    st.lists(st.tuples(any_keys, st.integers(0, 71), st.booleans())),
    st.just([0] * 6) | st.lists(st.sampled_from([1, 5, 15]), min_size=6, max_size=6),
)
def test_rows_are_placed_by_day_and_bucket_with_their_halos(rows, reach_hours):
    keys, hours, is_kept = (
        np.array([row[i] for row in rows], t) for i, t in enumerate((np.uint64, np.int64, np.bool_))
    )
    local_ms = frozen(np.where(is_kept, hours * 3_600_000, -(2**62)))
    places, lent, starts = records.place_by_day(
        keys, local_ms, is_kept, -DAY_MS, np.array(reach_hours) * 3_600_000
    )
    expected = sorted(
        (day * BUCKETS + key * BUCKETS // 2**64, day - 1 != hour // 24, row)
        for row, (key, hour, kept) in enumerate(rows)
        for day in range(5)
        if kept and -reach_hours[day] <= hour - 24 * (day - 1) < 24 + reach_hours[day + 1]
    )
    assert sorted(places) == list(range(len(rows) + len(lent)))
    found, is_halo = np.empty(len(places), np.int64), np.empty(len(places), np.bool_)
    put(np.append(np.arange(len(rows)), lent), places, found)
    put(np.arange(len(places)) >= len(rows), places, is_halo)
    groups = np.repeat(np.arange(5 * BUCKETS), np.diff(starts))
    assert list(zip(groups, is_halo[: starts[-1]], found[: starts[-1]], strict=True)) == expected


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 9), min_size=6, max_size=6))
def test_used_codes_are_marked_and_renumbered(codes, table):
    given, used = np.array(codes, np.uint16), np.zeros(10, np.bool_)
    records.mark_codes(given, np.array(table, np.uint32), used)
    assert set(np.flatnonzero(used)) == {table[code] for code in codes}
    out = np.empty_like(given)
    records.recode(given, np.array(table, np.uint32), np.arange(10, 20, dtype=np.uint32), out)
    assert out.tolist() == [table[code] + 10 for code in codes]


@given(st.randoms(use_true_random=True), st.integers(0, 300))
def test_records_are_sorted_by_content_and_the_first_of_each_is_kept(rng, count):
    rows = [tuple(rng.randrange(n) for n in (3, 20, 2, 2, 2, 1)) for _ in range(count)]
    (order, keys, _, _, is_repeat), _ = in_order(rows)
    assert order[~is_repeat].tolist() == [rows.index(row) for row in sorted(set(rows))]
    assert sorted(order) == list(range(count))
    found, offsets = records.split_cards(keys, np.flatnonzero(~is_repeat).astype(np.uint32))
    cards = [row[0] for row in sorted(set(rows))]
    assert found.tolist() == sorted(set(cards))
    assert offsets.tolist() == [*map(cards.index, found), len(cards)]


@given(
    st.lists(st.lists(st.tuples(*(st.integers(0, n) for n in (3, 2, 9))), min_size=1), max_size=30),
    st.integers(0, 2),
    st.integers(1, 4),
)
def test_excess_is_the_same_however_many_origins_share_a_shelf(cards, bits, fewest):
    rides = [(card, *ride) for card, own in enumerate(cards) for ride in own]
    _, board, alight, duration_ms = np.array(rides, np.uint32).reshape(-1, 4).T.copy()
    card_of = number_cards(np.cumsum([0, *map(len, cards)]))
    starts = 1 + np.arange(4) * (len(rides) + 1)
    ends, legs = starts.copy(), np.empty((4 * len(rides) + 5, 3), np.uint32)
    journey = (np.zeros(len(rides), np.int32), duration_ms.astype(np.int32), board, alight)
    places = np.arange(4, dtype=np.uint32)
    norms.file_legs(
        card_of, np.arange(len(rides), dtype=np.uint32), *journey, places, 0, bits, ends, legs
    )
    excess, rare = np.zeros(len(cards), np.int64), np.zeros(len(cards), np.uint32)
    norms.add_excess(legs, starts, ends, 4 << bits, fewest, excess, rare)
    for card, a, b, own_ms in rides:
        alike = [ride[3] for ride in rides if ride[1:3] == (a, b)]
        if a and b and len(alike) >= fewest:
            excess[card] -= 2 * max(0, own_ms - statistics.median(alike))
        elif a and b:
            rare[card] -= 1
    assert not excess.any()
    assert not rare.any()


def naive_rides(taps, longest_ms, window_ms):
    """Pair one card's sorted taps of (time, sequence, action, stop, mode)."""
    standing = [
        tap
        for tap, after in zip(taps, [*taps[1:], None], strict=True)
        if tap[2] != VOID and not (after and after[2] == VOID and after[0] - tap[0] <= window_ms)
    ]
    rides, entry = [], None
    for _, instant in groupby(standing, lambda tap: tap[:2]):
        waiting = list(instant)
        while waiting:
            out = next((tap for tap in waiting if tap[2] == EXIT), None)
            fits = entry and out and out[0] - entry[0] <= longest_ms
            if fits and len({entry[4], out[4]} - {0}) < 2:
                rides[-1] = (entry[0], entry[3], out[0] - entry[0], out[3])
                waiting.remove(out)
                entry = None
            elif (tap := waiting.pop(0))[2] != EXIT:
                rides.append((tap[0], tap[3], -1, 0))
                entry = tap if tap[2] == ENTRY else None
    return rides


actions = st.sampled_from([ENTRY, ENTRY, EXIT, EXIT, BOARDING, VOID])
taps = st.tuples(
    *(st.integers(0, n) for n in (1, 12, 1)), actions, st.integers(1, 2), st.integers(0, 2)
)


@given(st.lists(taps, max_size=40), st.integers(1, 6), st.integers(0, 2))
def test_pairing_equals_its_twin_and_gives_each_tap_a_fate(rows, longest, window):
    rows = [(card, minute * 60_000, *rest) for card, minute, *rest in rows]
    limits = {"longest_ride_minutes": longest, "void_window_minutes": window}
    ordered, columns = in_order(rows)
    keys = ordered.keys
    settings = Records.model_construct(**limits)
    paired = pair(ordered, columns, settings)
    starts, fates, (rides, *_) = paired.starts, paired.fates, rides_of(keys, paired, columns)
    longest_ms, window_ms = longest * 60_000, window * 60_000
    expected = [
        (card, *ride)
        for card, own in groupby(sorted(set(rows)), lambda row: row[0])
        for ride in naive_rides([row[1:] for row in own], longest_ms, window_ms)
    ]
    found = (rides[name] for name in ("time_ms", "stop", "duration_ms", "to_stop"))
    in_stored_order = sorted(expected, key=lambda ride: (*ride[:2], ride[3], ride[2], ride[4]))
    assert list(zip(keys[starts], *found, strict=True)) == in_stored_order
    assert len(paired.unridden()) == len(rows) - len({*starts, *paired.ends})
    counts, paired = Counter(fates.tolist()), sum(ride[3] >= 0 for ride in expected)
    assert counts[pairing.PAIRED_ENTRY] == counts[pairing.PAIRED_EXIT] == paired
    assert counts[ENTRY] + counts[BOARDING] == len(expected) - paired
    assert counts[pairing.REPEAT] == len(rows) - len(set(rows))


def test_a_void_after_nothing_but_repeats_cancels_nothing():
    fates = np.array([pairing.REPEAT, pairing.REPEAT, VOID, ENTRY], np.uint8)
    pairing.apply_voids(np.zeros(4, np.uint64), np.zeros(4, np.int32), 60_000, fates)
    assert fates.tolist() == [pairing.REPEAT, pairing.REPEAT, VOID, ENTRY]


@given(
    st.dictionaries(
        st.tuples(st.integers(0, 2), st.integers(0, 14)), st.integers(0, 9), max_size=45
    ),
    st.integers(1, 10),
    st.sampled_from([0, 40_000]),
)
def test_history_equals_its_twin(values, window, level):
    rows = sorted(values)
    keys, days = (
        np.array([row[i] for row in rows], t) for i, t in enumerate((np.uint64, np.int32))
    )
    active = count_active_days(keys, days, window)
    median, std = summarise(np.array([values[row] + level for row in rows]), active, window)
    for i, (card, day) in enumerate(rows):
        recent = [v + level for (c, d), v in values.items() if c == card and 0 <= day - d < window]
        assert (active[i], median[i]) == (len(recent), statistics.median(recent))
        assert std[i] == pytest.approx(statistics.pstdev(recent), rel=1e-5)


@given(st.lists(st.tuples(st.integers(0, 1499), st.integers(-1, 720), st.integers(0, 2))))
def test_hourly_counts_equal_their_twin(rides):
    board, duration, stop = np.array(rides, np.int32).reshape(-1, 3).T.copy()
    stops, hourly = stop.astype(np.uint32), np.zeros((2, HOURS, 3), np.uint32)
    routes = np.zeros(3, np.int64)
    count_by_hour(board * 60_000 + 5, duration * 60_000, stops, 2 - stops, stops, 5, hourly, routes)
    assert routes.tolist() == np.bincount(stop, minlength=3).tolist()
    expected = Counter((s, minute // 60, 0) for minute, _, s in rides)
    expected.update((2 - s, min((m + d) // 60, HOURS - 1), 1) for m, d, s in rides if d >= 0)
    hourly = hourly.T
    assert {tuple(cell): hourly[tuple(cell)] for cell in np.argwhere(hourly).tolist()} == expected


@given(st.lists(st.lists(st.sampled_from([0, 3, 254, 255, 256, 10**6])), min_size=1), st.data())
def test_counts_of_any_size_come_back_from_a_byte_each(tmp_path_factory, batches, data):
    part, counts = Part(tmp_path_factory.mktemp("parts") / "part"), list(chain(*batches))
    with drafting(part.folder) as draft:
        for batch in batches:
            draft.append_counts("rides", np.array(batch, np.uint32))
    start = data.draw(st.integers(0, len(counts)))
    assert part.column("rides", start).tolist() == counts[start:]
    assert part.take("rides", np.arange(start, len(counts), 2)).tolist() == counts[start::2]


@given(st.lists(st.none() | st.integers(0, 3)), st.sampled_from([0, -2, 1 - 2**63, 2**63 - 4]))
def test_codes_give_back_their_labels(numbers, base):
    for repeats in (1, 20):  # Many rows of few numbers take the quick way.
        cells = pl.Series([n if n is None else n + base for n in numbers] * repeats, dtype=pl.Int64)
        text = cells.cast(pl.String)
        for typed in (cells, text, text.cast(pl.Enum(text.drop_nulls().unique()))):
            codes, ids = encode_cells(typed[1:], "stop")
            assert ids.labels(codes.astype(np.int32)).to_list() == text[1:].to_list()


@given(st.lists(st.floats(-5, 20, width=32)), st.sets(st.integers(0, 15), min_size=2))
def test_a_broken_line_equals_interpolation(values, knots):
    values, knots = np.array(values, np.float32), np.array(sorted(knots), np.float64)
    rises = np.cos(knots[1:])
    expected = np.interp(values, knots, np.append(0, rises.cumsum()))
    assert climb(frozen(values), knots, rises) == pytest.approx(expected)
