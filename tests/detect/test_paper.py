import json
import shutil

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from detect.towns import town
from jobs import at, make_job, run, table
from tapmine.detect.two_step import pool_days
from tapmine.presets import presets_dir
from tapmine.simulate import Scenario, simulate

SMALL = ("paper.screen_days=1500", "paper.other_days=800", "leads.top=100")


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    simulate(folder, Scenario(cards=4000, days=10, seed=5, thief_one_in=80))
    shutil.copy(presets_dir() / "paper.yaml", folder)
    return folder


def leads_of(city, *overrides):
    return table(run(city / "paper.yaml", *SMALL, *overrides, until="leads"), "leads")


def thieves_among(city, leads, **which):
    thieves = pl.read_parquet(city / "truth/cards.parquet").filter(is_thief=True, **which)
    return len(set(thieves["card_id"].cast(str)) & set(leads["card_id"]))


@given(cards=st.lists(st.lists(st.sampled_from([0.0, 1, 2.5]), min_size=1)), days=st.integers(1, 4))
def test_a_cards_score_is_the_mean_of_its_highest_days(cards, days):
    keys = np.repeat(np.arange(len(cards), dtype=np.uint64), [len(card) for card in cards])
    found = pool_days(keys, np.array([day for card in cards for day in card]), days)
    assert found.tolist() == [sum(sorted(card)[-days:]) / days for card in cards]


def test_the_preset_finds_unlabelled_thieves_and_says_why(city):
    leads = leads_of(city)
    assert leads["rank"].to_list() == list(range(1, 101))
    assert leads["score"].is_sorted(descending=True)
    assert thieves_among(city, leads, labelled=False) >= 8  # Chance would give 0.6.
    assert leads["reasons"].str.contains(r"^Stood out on \d+ of \d+ days, most on 20").all()
    assert leads["reasons"].str.contains(r"more than on .*% of card-days").mean() > 0.9


def test_the_models_are_stored_as_data(city):
    stored = run(city / "paper.yaml", *SMALL, until="leads").results().part("leads").info
    model = json.loads(json.dumps(stored["paper_model"]))
    for step in ("screen", "ranker"):
        assert len(model[step]["vectors"][0]) == len(model["columns"]) == 40


def test_leads_do_not_depend_on_threads_blocks_or_the_workspace(city, monkeypatch):
    expected = leads_of(city, "resources.threads=2")
    monkeypatch.setattr("tapmine.detect.card_days.MOST_BLOCK_ROWS", 999)
    found = leads_of(city, "resources.threads=1", "workspace=other")
    assert_frame_equal(found, expected, check_exact=True)


def test_without_labels_it_still_leans_to_thieves(city):
    assert thieves_among(city, leads_of(city, "labels=", "leads.top=500")) >= 20  # By chance, 6.


def rides_of(card, count, minutes):
    return [
        {
            "card_id": card,
            "board_time": at(f"{6 + ride // 2}:{ride % 2 * 30}"),
            "duration_s": 60 * minutes,
        }
        for ride in range(count)
    ]


def test_without_labels_a_busy_card_outranks_one_that_is_merely_odd(tmp_path):
    rides = [ride for card in range(300) for ride in rides_of(f"c{card}", 3, 15 + card % 10)]
    rides += rides_of("idle", 1, 6) + rides_of("busy", 19, 21)
    job = make_job(tmp_path, {"a.parquet": rides}, detect={"method": "paper"})
    leads = table(run(job, until="leads"), "leads")
    assert leads.height == 302
    assert leads["card_id"][0] == "busy"
    assert "Rides that day: 19, more than on 99.6%" in leads["reasons"][0]
    assert leads.filter(card_id="idle")["score"].item() < 1e-6


@pytest.mark.parametrize("cards", [0, 1, 100])
@pytest.mark.parametrize("label", ["", "c0,1\n"])
def test_next_to_nothing_and_equal_cards_get_finite_scores(tmp_path, cards, label):
    rows = "".join(f"c{card},2024-03-04 08:00:00\n" for card in range(cards))
    (tmp_path / "labels.csv").write_text("card_id,label\n" + label)
    settings = {
        "labels": "labels.csv",
        "detect": {"method": "paper"},
        "outliers": {"columns": "rides"},
    }
    project = run(
        make_job(tmp_path, {"a.csv": "card_id,board_time\n" + rows}, **settings), until=None
    )
    assert table(project, "leads")["score"].is_finite().sum() == cards
    assert table(project, "outliers").is_empty()


def test_the_outliers_stage_flags_what_the_fences_do(city):
    assert "outliers" not in run(city / "paper.yaml", *SMALL, until="leads").summary.tables
    project = run(city / "paper.yaml", *SMALL, "outliers={columns: [rides], factor: 3}", until=None)
    days = table(project, "features")
    placeholders = days.filter(pl.col("rides") > 200)
    days = days.join(placeholders, on="card_id", how="anti").select("card_id", "day", "rides")
    low, high = np.quantile(days["rides"], [0.25, 0.75], method="weibull")
    expected = days.filter(pl.col("rides") > high + 3 * (high - low))
    assert expected.height > 100
    assert_frame_equal(table(project, "outliers").drop("score"), expected, check_row_order=False)


def test_an_unknown_feature_for_outliers_gets_the_nearest_name(cli, city):
    code, _, error = cli("run", city / "job.yaml", "--set", "outliers.columns=[ride]")
    assert (code, "Did you mean 'rides'" in error) == (2, True)


def test_a_new_length_of_history_reaches_the_leads_and_the_outliers(tmp_path):
    rides = town(days=6, commuters=60, look_alikes=2, thieves=2)
    settings = {"detect": {"method": "paper"}, "outliers": {"columns": "rides_median"}}
    job = make_job(tmp_path, {"a.parquet": rides}, **settings)
    run(job, "workspace=out", until=None)
    again, fresh = (
        run(job, "features.history_days=2", f"workspace={name}", until=None)
        for name in ("out", "fresh")
    )
    assert_frame_equal(table(again, "leads"), table(fresh, "leads"))
    assert_frame_equal(table(again, "outliers"), table(fresh, "outliers"))


def test_a_list_longer_than_any_city_holds_every_card(tmp_path):
    files = {"a.parquet": rides_of("a", 2, 9) + rides_of("b", 3, 9)}
    job = make_job(tmp_path, files, detect={"method": "paper"}, leads={"top": 10**10})
    assert table(run(job, until="leads"), "leads").height == 2
