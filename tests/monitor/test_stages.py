import datetime as dt
import shutil
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from bench.monitor import false_alarms, plants_found
from jobs import MONDAY, at, make_job, run, table, write
from tapmine.monitor import cards, changes, traffic
from tapmine.run.plan import STAGES
from tapmine.simulate import Scenario, simulate

TABLES = ("changes", "surges", "surge_charts", "flows", "activity")


@pytest.fixture(autouse=True)
def no_later_stages():
    kept = {name: row for name, row in STAGES.items() if row[1] or name in ("flows", "surges")}
    with patch.dict(STAGES, kept, clear=True):  # Unlike monkeypatch, it restores their order.
        yield


def notes(project):
    stages = project.results().catalog["stages"]
    return " ".join(note for entry in stages.values() for note in entry["notes"])


def ride(card, day, clock, origin, destination):
    times = {"board_time": at(clock, day), "alight_time": at(clock, day) + dt.timedelta(minutes=9)}
    return {"card_id": card, "board_stop": origin, "alight_stop": destination, **times}


def commuting(days, times=lambda day: 1):
    return [
        ride(card, day, f"{hour}:{card % 30 + 12 * again}", *stops)
        for day in days
        for card in range(300)
        for again in range(times(day))
        for hour, stops in ((8, (f"H{card % 10}", "W")), (17, ("W", f"H{card % 10}")))
    ]


def rounds(card, days):
    return [ride(card, day, f"10:{12 * n}", f"H{n}", f"H{n + 1}") for day in days for n in range(8)]


@pytest.mark.parametrize("plants", [False, True])
def test_a_simulated_city_keeps_to_the_budget_and_its_plants_are_found(tmp_path, plants):
    scenario = Scenario(cards=30_000, days=35, plants=plants, turning_share=0.9)
    project = run(simulate(tmp_path, scenario).job, until=None)
    if plants:
        found = plants_found(project, tmp_path / "truth")
        assert found["turning cards"][0] >= 0.8 * found["turning cards"][1] > 0
        assert found["gatherings"][0] >= 0.9 * found["gatherings"][1] > 0
    else:
        raised = false_alarms(project)
        count, budget = raised.pop("cards")
        assert budget / 2 <= count <= 2 * budget
        assert sum(n for n, _ in raised.values()) <= 2 * sum(n for _, n in raised.values())


def test_night_by_night_equals_a_fresh_run_and_reads_only_the_new_days(tmp_path, monkeypatch):
    monkeypatch.setattr(cards, "SAMPLE_CARDS", 500)
    job = simulate(tmp_path, Scenario(cards=4000, days=20, thief_one_in=100, turning_share=0.5)).job
    budget = "monitor={card_false_alarms_per_day: 2, gathering_false_alarms_per_day: 1}"
    fresh = run(job, budget, "workspace=fresh", "resources.threads=2", until=None)

    monkeypatch.setattr(cards, "SHUFFLED_CARDS", 150)
    monkeypatch.setattr(changes, "CARDS_AT_A_TIME", 300)
    monkeypatch.setattr(traffic, "PASS_BATCHES", 0.001)
    files = sorted((tmp_path / "records").iterdir())
    (tmp_path / "nightly").mkdir()
    for count in (1, 9, 16, 19, 20):
        for file in files[:count]:
            shutil.copy2(file, tmp_path / "nightly")
        nightly = run(job, budget, "records.path=nightly", "resources.threads=1", until=None)
    assert nightly.results().part("changes").info["watched"] == 2
    assert nightly.results().part("flows").info["watched"] == 2
    for name in TABLES:
        assert table(fresh, name).height
        assert_frame_equal(table(nightly, name), table(fresh, name))


def test_a_turn_is_told_from_a_habit_a_busy_day_for_all_and_a_missing_day(tmp_path):
    days = [day for day in range(20) if day != 12]
    rides = commuting(days, lambda day: 4 if day == 10 else 1)
    rides += rounds(1, [16, 18, 19]) + rounds(2, days[::2])
    project = run(make_job(tmp_path, {"all.parquet": rides}), until=None)
    assert table(project, "changes").select("card_id", "started").rows() == [
        ("1", at("0:0", 16).date())
    ]
    assert table(project, "surges").filter(pl.col("day") != at("0:0", 10).date()).is_empty()

    project.forget(1)
    assert table(project, "changes").is_empty()


def test_a_crowd_over_neighbouring_regions_is_one_event_and_small_counts_are_hidden(tmp_path):
    names = ["W", *(f"H{n}" for n in range(10)), "A", "B", "C"]
    lon = [*np.arange(11) / 100, 0.2, 0.201, -0.3]
    write(tmp_path / "stops.csv", {"stop_id": names, "lat": [50.0] * 14, "lon": lon})
    crowd = [ride(1000 + n, 9, "19:10", f"H{n % 10}", "AABC"[n % 4]) for n in range(120)]
    files = {"all.parquet": commuting(range(10)) + crowd + rounds(1, [9])}
    job = make_job(tmp_path, files, network={"stops": "stops.csv"}, timezone="Europe/Paris")
    project = run(job, "scope=places", until=None)
    holes = table(project, "surges").filter(kind="black_hole").sort("place")
    assert holes.select("place", "places", "observed", pl.col("time").dt.hour()).rows() == [
        ("stop A", ["stop A", "stop B"], 90, 19),
        ("stop C", ["stop C"], 30, 19),
    ]
    chart = table(project, "surge_charts").filter(surge=holes["surge"][0])
    assert chart["observed"].drop_nulls().to_list() == [90]
    flows, activity = table(project, "flows"), table(project, "activity")
    assert flows.filter(origin="stop H3", destination="stop W")["rides"].to_list() == [30] * 10
    assert min(flows["rides"].min(), activity["boardings"].min(), activity["alightings"].min()) >= 5


def test_a_wave_of_reports_is_found_by_place_and_route_but_a_weekly_peak_is_not(tmp_path):
    reports = [(day, "W", "1") for day in range(-28, 20) for _ in range(9 if day % 7 == 4 else 2)]
    reports += [(day, "H3", "7") for day in (16, 17, 18) for _ in range(3)]
    rows = [
        {"incident_id": n, "time": at("12:00", day), "stop_id": stop, "route": route}
        for n, (day, stop, route) in enumerate(reports)
    ]
    write(tmp_path / "thefts.csv", rows)
    job = make_job(tmp_path, {"all.parquet": commuting(range(20))}, incidents="thefts.csv")
    surges = table(run(job, until=None), "surges").filter(pl.col("place_type") != "city")
    assert set(surges["place"]) == {"stop H3", "7"}
    assert surges["started"].min() == MONDAY + dt.timedelta(days=16, hours=3)


@pytest.mark.parametrize(
    ("records", "needs"),
    [
        ("card_id,board_time\n", "5 days"),
        ("card_id,board_time\n1,2024-03-04 08:00\n", "records with stops"),
        ("card_id,board_time,board_stop\n1,2024-03-04 08:00,A\n", "exits"),
        ("card_id,board_time,alight_stop,duration_s\n1,2024-03-04 08:00,A,60\n", "`incidents`"),
    ],
)
def test_next_to_nothing_gives_the_usual_columns_and_says_what_is_needed(tmp_path, records, needs):
    project = run(make_job(tmp_path, {"all.csv": records}), until=None)
    assert {"card", "day", "feature", "started"} <= set(project.table("changes").collect_schema())
    assert {"place", "time", "kind"} <= set(project.table("surges").collect_schema())
    assert all(table(project, name).is_empty() for name in TABLES)
    assert needs in notes(project)


def test_a_quiet_town_keeps_to_the_budget_for_gatherings(tmp_path):
    rng = np.random.default_rng(0)
    rides = [
        ride(f"{day}-{n}", day, f"{rng.integers(7, 19):02}:10", *rng.choice(60, 2, replace=False))
        for day in range(30)
        for n in range(800)
    ]
    kinds = table(run(make_job(tmp_path, {"a.csv": rides}), until=None), "surges")["kind"]
    assert kinds.is_in(["black_hole", "volcano"]).sum() <= 2 * 0.1 * 27


def test_a_rush_that_only_moves_is_no_echo_of_nothing(tmp_path):
    """A's rush comes an hour early and its neighbour's an hour late, so together they are usual."""
    stops = {"stop_id": [*"ABCW"], "lat": [50.0] * 4, "lon": [0.0, 0.001, 0.2, 0.21]}
    write(tmp_path / "stops.csv", stops)

    def crowd(day, hour, stop, count):
        return [ride(f"{stop}{hour}-{n}", day, f"{hour}:10", stop, "W") for n in range(count)]

    usual = [(8, "W", 600), (9, "W", 600), (9, "A", 130), (8, "B", 130)]
    today = [(8, "W", 600), (9, "W", 600), (8, "A", 100), (9, "B", 100), (14, "C", 100)]
    rides = [r for day in range(6) for row in (usual, today)[day == 5] for r in crowd(day, *row)]
    job = make_job(tmp_path, {"all.parquet": rides}, network={"stops": "stops.csv"})
    found = table(run(job, "scope=places", until=None), "surges").filter(kind="volcano")
    assert sorted(found["places"].to_list()) == [["stop A", "stop B"], ["stop C"]]
