"""The whole way from a file to features, against a twin that follows the definitions."""

import datetime as dt
import statistics
from collections import Counter, defaultdict
from itertools import pairwise

import networkx as nx
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from jobs import MONDAY, at, ledger, make_job, run, table, write
from tapmine.features.names import FEATURES
from tapmine.job.resources import Resources
from tapmine.simulate import Scenario, simulate
from tapmine.tables import parquet

ROUTES = {"line": "ABCDE", "short cut": "AE", "loop": "BFGHIB", "island": "XY"}
REGIONS = dict(zip("ABCDEFGHIXY", "ppqqrrsssxx", strict=True))
FUNCTIONS = {"p": "home", "q": "work", "r": "food", "s": "work", "x": None}
GRAPH = nx.Graph(pair for stops in ROUTES.values() for pair in pairwise(stops))


def is_short(ride):
    a, b, stops = ride["board_stop"], ride["alight_stop"], ROUTES.get(ride["route"], "")
    if ride["stops"] is not None:
        return ride["stops"] < 3
    if a and b and a in stops and b in stops:
        along = nx.Graph(pairwise(stops))
        return nx.shortest_path_length(along, a, b) < 3
    if a in GRAPH and b in GRAPH and nx.has_path(GRAPH, a, b):
        return nx.shortest_path_length(GRAPH, a, b) < 3
    return ride["seconds"] < 300


def excess(legs, fewest):
    """Return each card's seconds above the norm, and its rare legs."""
    seconds, rare = Counter(), Counter()
    for card, a, b, own in legs:
        alike = [leg[3] for leg in legs if leg[1:3] == (a, b)]
        if a and b and len(alike) >= fewest:
            seconds[card] += max(0, own - statistics.median(alike))
        elif a and b:
            rare[card] += 1
    return seconds, rare


def naive_day(cards, fewest):
    def region(stop):
        return stop and REGIONS.get(stop, f"own {stop}")

    def most(values):
        return max(Counter(filter(None, values)).values(), default=0)

    found, ride_legs, trip_legs = {}, [], []
    for card, rides in cards.items():
        rides.sort(key=lambda ride: ride["board_time"])
        trips = [[rides[0]]]
        for last, ride in pairwise(rides):
            wait = ride["board_time"] - (last["alight_time"] or last["board_time"])
            trips[-1].append(ride) if wait <= dt.timedelta(minutes=30) else trips.append([ride])
        whole = [ride for ride in rides if ride["alight_time"]]
        legs = [
            (card, region(t[0]["board_stop"]), region(t[-1]["alight_stop"]),
             (t[-1]["alight_time"] - t[0]["board_time"]).total_seconds())
            for t in trips if t[-1]["alight_time"]
        ]  # fmt: skip
        ends = [(FUNCTIONS.get(leg[1]), FUNCTIONS.get(leg[2])) for leg in legs]
        ride_legs += [(card, r["board_stop"], r["alight_stop"], r["seconds"]) for r in whole]
        trip_legs += legs
        touched = {region(ride[end]) for ride in rides for end in ("board_stop", "alight_stop")}
        found[card] = {
            "rides": len(rides),
            "travel_seconds": sum(ride["seconds"] for ride in whole),
            "short_rides": sum(map(is_short, whole)),
            "trips": len(trips),
            "boarding_stops": len({ride["board_stop"] for ride in rides} - {None}),
            "regions": len(touched - {None}),
            "max_route_repeats": most(ride["route"] for ride in rides),
            "max_region_visits": most(region(ride["board_stop"]) for ride in rides),
            "function_transitions": len({pair for pair in ends if all(pair)}),
            "max_function_visits": most(goal for _, goal in ends),
        }
    (by_ride, _), (by_trip, rare) = excess(ride_legs, fewest), excess(trip_legs, fewest)
    for card, row in found.items():
        row.update(
            excess_seconds=by_ride[card], trip_excess_seconds=by_trip[card], rare_trips=rare[card]
        )
    return found


def naive_features(records, fewest, window):
    days = defaultdict(lambda: defaultdict(list))
    for record in {tuple(record.items()) for record in records}:
        ride = dict(record)
        if ride["alight_time"]:
            ride["seconds"] = (ride["alight_time"] - ride["board_time"]).total_seconds()
            if not 0 <= ride["seconds"] <= 12 * 3600:
                ride["alight_time"] = ride["alight_stop"] = None
        days[(ride["board_time"] - dt.timedelta(hours=3)).date()][ride["card_id"]].append(ride)
    daily = {day: naive_day(cards, fewest) for day, cards in days.items()}
    rows = {}
    for day, cards in daily.items():
        for card, row in cards.items():
            recent = [
                c[card] for d, c in daily.items() if 0 <= (day - d).days < window and card in c
            ]
            rows[card, day] = {**row, "active_days": len(recent)}
            for name in FEATURES:
                rows[card, day][f"{name}_median"] = statistics.median(r[name] for r in recent)
                rows[card, day][f"{name}_std"] = statistics.pstdev(r[name] for r in recent)
    return rows


@st.composite
def records(draw):
    rng = draw(st.randoms(use_true_random=True))
    stops = rng.choice(["AB", "ABE", "ABCDEFGHIXY?"])
    days, rows = rng.choice([1, 3, 12]), {}
    for _ in range(rng.randint(1, 250)):
        card = rng.choice(["7", "007", "a card", "-5", str(rng.randint(10, 30))])
        board = MONDAY + dt.timedelta(rng.randrange(days), minutes=10 * rng.randrange(12, 40))
        seconds = rng.choice(
            [None, -60, 0, 299, 300, 600, 43200, 43201, *rng.sample(range(3000), 8)]
        )
        rows[card, board] = {
            "card_id": card,
            "board_time": board,
            "alight_time": None if seconds is None else board + dt.timedelta(seconds=seconds),
            "board_stop": rng.choice([*stops * 5, None]),
            "alight_stop": rng.choice([*stops * 5, None]),
            "route": rng.choice([*ROUTES, "unknown", None]),
            "stops": rng.choice([None] * 8 + [2, 3]),
        }
    return [*rows.values(), *rng.choices(list(rows.values()), k=5)], rng


@given(drawn=records(), fewest=st.sampled_from([2, 5]), window=st.sampled_from([7, 7, 3, 10]))
@settings(max_examples=25)
def test_features_equal_the_naive_twin_however_files_are_split(
    tmp_path_factory, drawn, fewest, window
):
    (rows, rng), folder = drawn, tmp_path_factory.mktemp("twin")
    rng.shuffle(rows)
    cut = rng.randint(1, len(rows) - 1)
    stops = [(stop, region, FUNCTIONS[region]) for stop, region in REGIONS.items()]
    calls = [(route, i, stop) for route, stops in ROUTES.items() for i, stop in enumerate(stops)]
    write(
        folder / "stops.csv", pl.DataFrame(stops, ["stop_id", "region", "function"], orient="row")
    )
    write(folder / "routes.csv", pl.DataFrame(calls, ["route", "seq", "stop_id"], orient="row"))
    job = make_job(
        folder,
        {"a.parquet": rows[:cut], "b.csv": rows[cut:]},
        network={"stops": "stops.csv", "routes": "routes.csv"},
        features={"norm_min_rides": fewest, "history_days": window},
    )
    project = run(job, f"resources.threads={rng.randint(1, 3)}")
    expected, found = naive_features(rows, fewest, window), table(project, "features").to_dicts()
    assert len(found) == len(expected)
    for row in found:
        twin = expected[row.pop("card_id"), row.pop("day")]
        given = {name: value for name, value in row.items() if value is not None}
        assert given == pytest.approx({name: twin[name] for name in given}, rel=1e-5, abs=1e-3)
        assert not any(twin[name] for name in row.keys() - given.keys())
    assert sum(ledger(project).values()) == len(rows)
    assert ledger(project)["repeat"] == 5


def city(folder, *overrides, **options):
    scenario = Scenario(cards=1500, days=9, seed=3, clean=True, **options)
    return table(run(simulate(folder, scenario).job, *overrides), "features")


def test_a_city_gives_the_same_features_as_rides_as_taps_and_as_csv(tmp_path):
    expected = city(tmp_path / "rides")
    assert expected.height > 3000
    assert_frame_equal(city(tmp_path / "taps", layout="taps"), expected, check_exact=True)
    assert_frame_equal(city(tmp_path / "csv", format="csv"), expected, check_exact=True)


@pytest.mark.parametrize("layout", ["rides", "taps"])
def test_a_day_larger_than_the_budget_gives_the_same_features(tmp_path, monkeypatch, layout):
    expected = city(tmp_path / "roomy", layout=layout, text_ids=True)
    monkeypatch.setattr(Resources, "batch_rows", 700)
    monkeypatch.setattr(Resources, "working_bytes", 100_000)
    monkeypatch.setattr(Resources, "thread_count", 2)
    found = city(tmp_path / "tight", layout=layout, text_ids=True)
    assert_frame_equal(found, expected, check_exact=True)


def test_features_that_the_inputs_cannot_give_are_null_and_named(tmp_path):
    project = run(make_job(tmp_path, {"a.csv": [{"card_id": 1, "board_time": at("08:00")}]}))
    row = table(project, "features").row(0, named=True)
    assert {name for name in FEATURES if row[name] is not None} == {"rides", "trips"}
    assert row["travel_seconds_median"] is None
    assert "travel_seconds" in str(project.summary)


def test_coarse_times_give_no_durations(tmp_path):
    ride = {"card_id": 1, "board_time": at("08:00"), "alight_time": at("09:00"), "alight_stop": "A"}
    project = run(make_job(tmp_path, {"a.csv": [ride]}, {"time_resolution": "1h"}))
    assert table(project, "features")["travel_seconds"].to_list() == [None]
    assert table(project, "rides").select("alight_stop", "alight_time").row(0) == ("A", None)


def test_rides_at_one_instant_are_ordered_by_content_not_by_file(tmp_path):
    rides = [
        {"card_id": 1, "board_time": at(start), "alight_time": at(end), "board_stop": stop}
        for start, end, stop in [
            ("8:00", "8:05", "A"),
            ("8:00", "9:00", "B"),
            ("9:10", "9:20", "C"),
        ]
    ]
    forward = run(make_job(tmp_path / "forward", {"a.csv": rides}))
    backward = run(make_job(tmp_path / "backward", {"a.csv": rides[::-1]}))
    assert_frame_equal(table(forward, "features"), table(backward, "features"))


@pytest.mark.parametrize("layout", ["rides", "taps"])
def test_row_groups_read_in_bulk_give_the_same_features(tmp_path, monkeypatch, layout):
    job = simulate(tmp_path, Scenario(cards=1500, days=3, layout=layout, text_ids=True)).job
    sql = "records.columns.route={sql: \"UPPER(route) || ''\"}"
    with monkeypatch.context() as patch:
        patch.setattr(parquet, "PLAIN_TYPES", ())
        expected = table(run(job, sql, "workspace=sliced"), "features")
    for path in (tmp_path / "records").iterdir():
        pl.read_parquet(path).write_parquet(path, row_group_size=500)
    monkeypatch.setattr(parquet.ParquetReader, "_slices", lambda *_: iter([None]))
    monkeypatch.setattr(Resources, "batch_rows", 1200)
    assert_frame_equal(table(run(job, sql), "features"), expected, check_exact=True)
