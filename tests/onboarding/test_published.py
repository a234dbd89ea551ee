"""The jobs in configs/, on the published files as they are."""

import csv
import datetime as dt
from itertools import pairwise

import polars as pl
import pytest

from jobs import ledger, run, table
from tapmine.job.load import load_job
from tapmine.job.yaml_file import read_yaml
from tapmine.presets import presets_dir

RIDES = ("boarding", "paired entry", "entry without exit")


@pytest.fixture
def published(shared, tmp_path):
    def placeholders(settings, prefix=""):
        for key, value in settings.items():
            if isinstance(value, dict):
                yield from placeholders(value, f"{prefix}{key}.")
            elif str(value).startswith("data/"):
                yield f"{prefix}{key}={shared / value}"

    def run_job(name, *overrides, until="features"):
        job = presets_dir() / f"{name}.yaml"
        paths = placeholders(read_yaml(job))
        return run(job, *paths, f"workspace={tmp_path / 'out'}", *overrides, until=until)

    return run_job


def test_every_bundled_job_is_valid():
    jobs = [load_job(path) for path in presets_dir().glob("*.yaml")]
    assert len(jobs) >= 7


def test_singapore_runs_to_leads_with_no_labels_or_network(published):
    project = published("singapore", until="leads")
    assert sum(ledger(project).values()) == 14_191
    assert table(project, "features")["card_id"].n_unique() == 500
    assert project.table("leads").collect()["rank"].to_list() == list(range(1, 501))


@pytest.mark.parametrize(
    ("name", "rows", "entries_and_boardings"),
    [
        ("shenzhen", 37_000, 27_739),
        ("shanghai", 1000, 508),
        ("riga", 3402, 3402),
        ("buenos-aires", 28_669, 25_718),
    ],
)
def test_the_ledger_balances_and_rides_are_kept(published, name, rows, entries_and_boardings):
    project = published(name)
    fates, rides = ledger(project), table(project, "rides").height
    assert sum(fates.values()) == rows
    assert rides == sum(fates.get(fate, 0) for fate in RIDES)
    assert 0.95 * entries_and_boardings <= rides <= entries_and_boardings


def test_shanghai_is_paired_as_by_a_naive_twin_and_has_functions(published, shared):
    with (shared / "data/shanghai/smartcard.txt").open(encoding="utf-8") as file:
        taps = sorted(
            (card, dt.datetime.fromisoformat(f"{day} {clock}"), fare != "0.00", station)
            for card, day, clock, station, _, fare, _ in list(csv.reader(file))[1:]
        )
    expected = []
    for (card, time, is_exit, station), after in pairwise([*taps, (None,) * 4]):
        if not is_exit:
            closes = after[0] == card and after[2] and after[1] - time <= dt.timedelta(hours=4)
            end = (after[1], after[3].split("号线")[1].strip()) if closes else (None, None)
            expected.append((card, time, station.split("号线")[1].strip(), *end))

    project = published("shanghai")
    rides = table(project, "rides").with_columns(pl.selectors.datetime().dt.replace_time_zone(None))
    found = rides.select("card_id", "board_time", "board_stop", "alight_time", "alight_stop")
    assert found.sort("card_id", "board_time").rows() == expected
    functions = project.table("places").collect()["function"].drop_nulls()
    assert set(functions) >= {"food", "education", "healthcare"}
    assert table(project, "features")["function_transitions"].max() >= 2


def test_the_sex_of_a_rider_in_buenos_aires_never_reaches_the_workspace(
    published, shared, tmp_path
):
    taps = pl.read_csv(shared / "data/buenos-aires/martes_trx.csv", infer_schema=False)
    taps.with_columns(sexo=pl.lit("TELLTALE")).write_csv(tmp_path / "taps.csv")
    project = published("buenos-aires", f"records.path={tmp_path / 'taps.csv'}")
    stored = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert stored
    assert not any(word in path.read_bytes() for path in stored for word in (b"TELLTALE", b"sexo"))
    assert "Avellaneda" in project.table("places").collect()["region"]


def test_the_tides_preset_reads_fare_transactions(tmp_path):
    rows = [("08:00", "Enter", "A"), ("08:01", "Add", "A"), ("08:20", "Transfer exit", "B")]
    (tmp_path / "fares.csv").write_text(
        "token_id,event_timestamp,fare_action,stop_id,pattern_id,vehicle_id,device_id\n"
        + "".join(f"T1,2024-03-01T{clock}:00Z,{word},{stop},,,\n" for clock, word, stop in rows)
    )
    places = f"records.path={tmp_path / 'fares.csv'}", f"workspace={tmp_path / 'out'}"
    project = run(presets_dir() / "tides.yaml", *places)
    assert table(project, "features")["travel_seconds"].to_list() == [1200]
