import numpy as np
import polars as pl
import pytest

import tapmine
from bench.casework import patrol_shares, withhold_last_week
from tapmine.api import Project
from tapmine.casework.bayes import query
from tapmine.casework.risks import learned_network, what_if
from tapmine.presets import presets_dir
from tapmine.simulate import Scenario

NETWORK = (presets_dir() / "casework" / "risks.yaml").read_text()
HEADER = "incident_id,time,stop_id,to_stop_id,route\n"


@pytest.fixture
def town(tmp_path):
    """Stops A to E lie along route 1. B has ten times the others' riders, on two Mondays."""
    rides = [
        f"{stop}{card},2024-05-{day:02} {hour}:00:00,{stop}"
        for stop in "ABCDE"
        for card in range(100 if stop == "B" else 10)
        for day in (6, 13)
        for hour in (10, 16)
    ]
    (tmp_path / "rides.csv").write_text("\n".join(["card_id,board_time,board_stop", *rides]))
    calls = "".join(f"1,{seq},{stop}\n" for seq, stop in enumerate("ABCDE"))
    (tmp_path / "routes.csv").write_text(f"route,seq,stop_id\n{calls}")
    job = "records: {path: rides.csv}\nnetwork: {routes: routes.csv}\ntimezone: Asia/Tokyo\n"
    (tmp_path / "job.yaml").write_text(f"{job}scope: places")

    def run(where=None, *overrides):
        if where:
            reports = "".join(f"{i},2024-05-{6 + i % 2 * 7:02} 16:30,{where}\n" for i in range(12))
            (tmp_path / "incidents.csv").write_text(HEADER + reports)
            overrides += ("incidents=incidents.csv",)
        project = Project(tmp_path / "job.yaml", overrides)
        project.run()
        return project, project.table("risks").collect()

    return run


def test_without_incidents_judgement_ranks_the_crowded_place_first_and_says_why(town):
    _, risks = town()
    assert risks.select("place", "period").row(0) == ("B", "Mon 15:00-18:00")
    assert risks["why"][0].startswith("crowding: very busy")
    assert np.allclose(risks["risk"], risks["probability"] * risks["severity"])
    assert risks["risk"].is_sorted(descending=True)


@pytest.mark.parametrize(("where", "places"), [("D,,", "D"), ("E,C,1", "CDE"), (",,1", "B")])
def test_reports_at_a_stop_a_stretch_or_a_route_raise_those_places(town, where, places):
    _, risks = town(where)
    raised = risks.filter(pl.col("period") == "Mon 15:00-18:00", pl.col("place") != "B")
    top = risks if places == "B" else raised
    assert set(top["place"][: len(places)]) == set(places)
    assert top["risk"][len(places) - 1] > top["risk"][len(places)]


def test_each_row_is_what_the_updated_network_answers(town):
    project, risks = town("D,,")
    results = project.results()
    for row in risks.iter_rows(named=True):
        given = {
            name: row[name] for name in learned_network(results)["theft"].parents if name in row
        }
        assert what_if(results, given)["yes"] == pytest.approx(row["probability"])
    assert query(learned_network(results), "day", {})["weekday"] > 5 / 7
    factors = project.table("risk_factors").filter(state="afternoon").collect()
    assert factors["learned"][0] > factors["stated"][0]
    assert -np.log1p(-risks["probability"].to_numpy()).sum() == pytest.approx(6, rel=0.3)


def test_an_edited_network_changes_the_ranking(town, tmp_path):
    own = "  works: {states: [none, some], table: [0.5, 0.5]}\n\n  theft:"
    edited = NETWORK.replace("\n  theft:", own).replace(
        "surge: {", "works: {some: 2}\n      surge: {"
    )
    (tmp_path / "mine.yaml").write_text(edited.replace("afternoon: 1.1", "afternoon: 0.1"))
    assert town(None, "risks.network=mine.yaml")[1]["period"][0] == "Mon 09:00-12:00"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("[6, 10, 15, 19]", "[6, 10]", "4 rising `cuts`"), ("  severity:", "  harm:", "`severity`")],
)
def test_a_network_that_cannot_serve_is_refused_with_its_cause(town, tmp_path, old, new, named):
    (tmp_path / "mine.yaml").write_text(NETWORK.replace(old, new))
    with pytest.raises(tapmine.InputError, match=named):
        town(None, "risks.network=mine.yaml")


@pytest.mark.parametrize("rows", ["", "1,2024-05-06 10:00:00\n"])
def test_records_with_no_stops_give_an_empty_table(town, tmp_path, rows):
    (tmp_path / "rides.csv").write_text(f"card_id,board_time\n{rows}")
    _, risks = town("D,,")
    assert risks.is_empty()
    assert {"place", "period", "probability", "severity", "risk"} <= set(risks.columns)


def test_the_top_tenth_holds_more_of_next_weeks_thefts_than_past_counts_do(tmp_path):
    scenario = Scenario(city="cedar", cards=5000, days=28, thief_one_in=200)
    ours, past_counts, _ = patrol_shares(*withhold_last_week(tmp_path, scenario), "scope=places")
    assert ours > past_counts


def test_risks_are_the_same_to_the_last_digit_in_every_run(town):
    first, *others = (town("D,,", f"workspace=out-{number}")[1] for number in range(4))
    assert all(first.equals(other) for other in others)
    assert first["severity"].n_unique() == first["severity"].round(9).n_unique()


def test_a_report_with_a_mistyped_year_does_not_thin_out_the_others(town, tmp_path):
    before = town("D,,")[1]["probability"][0]
    with (tmp_path / "incidents.csv").open("a") as file:
        file.write("typo,2042-05-05 16:30,D,,\n")
    assert town(None, "incidents=incidents.csv")[1]["probability"][0] == pytest.approx(before, 0.1)
