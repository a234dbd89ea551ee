"""The network's part in whole runs."""

import pytest

from bench.exits import measure
from jobs import at, make_job, run, table, write
from tapmine.simulate import Scenario

STOPS = "stop_id,lat,lon\nA,48,2\nB,48.01,2\nC,48.02,2\nFar,48.3,2\n"
ROUTES = "route,seq,stop_id\n1,1,A\n1,2,B\n1,3,C\n1,4,Far\n"


def boardings(folder, taps, stops=STOPS):
    write(folder / "stops.csv", stops)
    write(folder / "routes.csv", ROUTES)
    rows = [{"card_id": 7, "route": 1, **tap} for tap in taps]
    network = {"stops": "stops.csv", "routes": "routes.csv"}
    return run(make_job(folder, {"a.csv": rows}, {"layout": "boardings"}, network=network))


def test_most_inferred_exits_of_a_city_are_within_one_stop(tmp_path):
    inferred, _, near = measure(tmp_path, Scenario(cards=2000, days=3, layout="boardings"))
    assert inferred >= 0.85
    assert near >= 0.95


@pytest.mark.parametrize(("day", "exits"), [(0, ["Far", "A"]), (1, [None] * 2), (19, [None] * 2)])
def test_no_exit_is_inferred_across_a_gap_and_none_has_a_time(tmp_path, day, exits):
    taps = [{"time": at("08:00"), "stop": "A"}, {"time": at("17:00", day), "stop": "Far"}]
    project = boardings(tmp_path, taps)
    rides = table(project, "rides").sort("board_time")
    assert rides["alight_stop"].to_list() == exits
    assert rides["alight_time"].count() == 0
    assert table(project, "features")["trips"].sum() == 2


def test_coordinates_snap_to_stops_whose_exits_are_then_inferred(tmp_path):
    taps = [
        {"time": at("08:00"), "lat": 48.0002, "lon": 2},
        {"time": at("17:00"), "lat": 48.023, "lon": 2},
    ]
    rides = table(boardings(tmp_path, taps), "rides").sort("board_time")
    assert (rides["board_stop"][0], rides["alight_stop"].to_list()) == ("A", ["C", "A"])


def test_a_run_repeats_the_networks_warnings(tmp_path):
    project = boardings(tmp_path, [{"time": at("08:00"), "stop": "A"}], STOPS + ",48,2\n")
    assert any("no stop_id" in warning for warning in project.summary.warnings)
