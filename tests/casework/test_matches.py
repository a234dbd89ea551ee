import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from casework.teams_town import DAYS, ride, run, table, townsfolk, when
from tapmine.casework.matches_odds import shortlist

# Day, minute and route of the thief's rides, from stop 2 to stop 6.
THEFTS = [(1, 480, 3), (3, 1050, 5), (4, 700, 7), (8, 500, 1)]
TOWN = townsfolk()
RIDES = [*TOWN, *(ride("thief", *theft) for theft in THEFTS)]
LED = "scope=incidents"


def reports(thefts=THEFTS, **place):
    place = place or {"stop_id": "{}-2", "route": "R{}"}
    return [
        {"time": when(day, minute + 2)} | {key: text.format(route) for key, text in place.items()}
        for day, minute, route in thefts
    ]


def first(project):
    return table(project, "matches").row(0, named=True)


@pytest.mark.parametrize(
    ("place", "without", "overrides"),
    [
        ({}, (), ()),
        ({"stop_id": "{}-4"}, (), ()),
        ({"stop_id": "{}-1", "to_stop_id": "{}-8"}, ("route",), ()),
        ({"route": "R{}"}, (), ()),
        ({"route": "R{}"}, ("route",), ()),
        ({"stop_id": "nowhere", "route": "R{}"}, (), ()),
        ({"stop_id": "{}-2"}, ("route", "vehicle"), ("network=null",)),
        ({"stop_id": "{}-4", "route": "R{}"}, (), ("network=null",)),
        ({"stop_id": "{}-3", "route": "R{}"}, ("alight_time", "alight_stop"), ()),
        ({"route": "R{}"}, ("alight_time", "alight_stop", "board_stop"), ()),
    ],
)
def test_the_card_at_every_theft_ranks_first(tmp_path, place, without, overrides):
    project, _ = run(tmp_path, RIDES, LED, *overrides, reports=reports(**place), without=without)
    best = first(project)
    assert (best["series"], best["card_id"], best["present"]) == ("A", "thief", 4)
    assert 0.9 < best["probability"] < 1


def test_times_alone_are_weak_evidence_but_evidence(tmp_path):
    vague = [{"time": report["time"]} for report in reports()]
    project, _ = run(tmp_path, RIDES, LED, reports=vague)
    assert first(project)["card_id"] == "thief"


def test_the_steps_multiply_to_the_odds_and_leave_room_for_no_card(tmp_path):
    project, _ = run(tmp_path, RIDES[:-1], LED, reports=reports())
    matches, steps = table(project, "matches"), table(project, "odds").filter(card_id="thief")
    assert steps["evidence"].to_list() == ["prior", "there", "there", "there", "not there"]
    product = steps["odds"][0] * steps["likelihood_ratio"].fill_null(1).cum_prod()
    assert np.allclose(steps["odds"], product)
    assert matches["probability"].sum() + matches["none_probability"][0] == pytest.approx(1)
    assert matches["none_probability"][0] > 0


def test_an_offender_with_no_card_gets_nobody_blamed(tmp_path):
    project, _ = run(tmp_path, TOWN, LED, reports=reports())
    assert table(project, "matches")["probability"].sum() < 0.3


def test_a_commuter_who_is_always_there_is_not_blamed(tmp_path):
    thefts = [(day, 480, 3) for day in (1, 3, 4, 8)]
    rides = [*TOWN, *(ride("commuter", day, 480, 3) for day in range(DAYS))]
    project, _ = run(tmp_path / "a", rides, LED, reports=reports(thefts))
    assert table(project, "matches")["probability"].sum() < 0.3
    rides += [ride("thief", *theft) for theft in thefts]
    project, _ = run(tmp_path / "b", rides, LED, reports=reports(thefts))
    assert first(project)["card_id"] == "thief"
    assert first(project)["probability"] > 0.9


def test_several_reports_from_one_bus_count_once(tmp_path):
    project, _ = run(tmp_path, RIDES, LED, reports=reports(THEFTS[:1] * 4))
    assert first(project)["probability"] < 0.6
    assert table(project, "odds").filter(rank=1)["likelihood_ratio"][2:].to_list() == [1, 1, 1]


def test_reports_that_cannot_be_checked_count_for_nothing_and_are_counted(tmp_path):
    odd = [
        {"time": when(400, 600), "route": "R1"},
        {"time": when(2, 600), "stop_id": "nowhere"},
        {"time": when(2, 200), "route": "R1"},
        {"time_from": when(1, 0), "time_to": when(5, 0), "route": "R1"},
    ]
    project, summary = run(tmp_path / "a", RIDES, LED, reports=reports() + odd)
    plain, _ = run(tmp_path / "b", RIDES, LED, reports=reports())
    assert (first(project)["checked"], first(project)["incidents"]) == (4, 8)
    assert first(project)["probability"] == pytest.approx(first(plain)["probability"], abs=1e-4)
    assert summary.count("Reports not checked") == 4
    assert "1 report(s) name a stop or route, such as 'nowhere'" in summary


@pytest.mark.parametrize(
    ("rides", "given"), [(RIDES, []), ([], reports()), (RIDES, reports([(400, 600, 1)]))]
)
def test_next_to_nothing_gives_the_usual_columns(tmp_path, rides, given):
    project, _ = run(tmp_path, rides, LED, reports=given)
    assert table(project, "matches").is_empty()
    assert {"series", "rank", "card", "probability"} <= set(table(project, "matches").columns)
    assert table(project, "groups").is_empty()


def test_coarse_times_are_owned_up_to(tmp_path):
    hourly = [(card, board.replace(minute=0, second=0), *rest) for card, board, *rest in RIDES]
    project, summary = run(tmp_path, hourly, LED, "records.time_resolution=1h", reports=reports())
    assert first(project)["card_id"] == "thief"
    assert "matches cannot tell" in summary
    assert "Groups cannot tell" in summary


def test_a_confirmed_report_names_its_card(tmp_path):
    named = reports()
    named[0] |= {"confirmed": 1, "card_id": "7"}
    project, _ = run(tmp_path, TOWN, LED, reports=named)
    assert first(project)["card_id"] == "7"


def test_a_placeholder_is_never_a_match(tmp_path):
    rides = [*TOWN, *(ride("0000", *theft) for theft in THEFTS)]
    rides += [ride("0000", 0, 300 + 10 * (i % 90), i // 90) for i in range(400)]
    project, _ = run(tmp_path, rides, LED, "matches.min_probability=0", reports=reports())
    assert "0000" not in table(project, "matches")["card_id"]


def test_a_new_report_rereads_only_its_own_day_and_changes_nothing_else(tmp_path):
    project, _ = run(tmp_path / "a", RIDES, LED, reports=reports()[1:])
    before = set((project.workspace.root / "parts").glob("present-*"))
    project, _ = run(tmp_path / "a", RIDES, LED, reports=reports())
    assert len(set((project.workspace.root / "parts").glob("present-*")) - before) == 1
    afresh, _ = run(tmp_path / "b", RIDES[::-1], LED, "resources.threads=1", reports=reports())
    assert_frame_equal(*(table(each, "odds").drop(pl.col("card")) for each in (project, afresh)))


def test_a_job_without_incidents_still_has_both_tables(tmp_path):
    project, summary = run(tmp_path, RIDES)
    assert table(project, "series").select("incident_id", "series").is_empty()
    assert table(project, "matches").select("series", "rank", "card", "probability").is_empty()
    assert "no series or matches" in summary


def test_coming_nearest_to_an_empty_scene_is_not_being_there(tmp_path):
    rides = [*TOWN, ride("late", 2, 1380, 3), ride("late", 2, 1300, 4), ride("late", 2, 1200, 5)]
    odds = []
    for name, route in (("there", "R3"), ("near", "R9")):
        given = [{"time": when(2, 1380), "stop_id": "3-2", "route": route}]
        project, _ = run(tmp_path / name, rides, LED, reports=given)
        odds.append(table(project, "odds").filter(card_id="late")["odds"][-1])
    assert odds[1] < odds[0] / 2


def test_another_coarse_resolution_widens_the_windows_anew(tmp_path):
    run(tmp_path / "a", RIDES, LED, "records.time_resolution=5m", reports=reports())
    again, afresh = (
        run(tmp_path / name, RIDES, LED, "records.time_resolution=1h", reports=reports())[0]
        for name in "ab"
    )
    assert_frame_equal(*(table(each, "odds").drop(pl.col("card")) for each in (again, afresh)))


def test_series_weighed_apart_get_the_odds_that_they_get_together(tmp_path, monkeypatch):
    given = [row | {"series": "AABC"[number]} for number, row in enumerate(reports())]
    together, _ = run(tmp_path / "a", RIDES, LED, reports=given)
    monkeypatch.setattr("tapmine.casework.matches_odds.shortlist", lambda *a: shortlist(*a[:-1], 3))
    apart, _ = run(tmp_path / "b", RIDES, LED, reports=given)
    assert table(apart, "matches")["series"].n_unique() == 3
    assert_frame_equal(*(table(each, "matches").drop("card") for each in (together, apart)))
