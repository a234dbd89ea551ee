import datetime as dt
import json
import zipfile

import polars as pl
import pytest

from tapmine.job.load import load_job


@pytest.fixture
def init(cli, tmp_path, monkeypatch):
    """Propose a job for files given as paths or as text; return it and its lines marked CHECK."""
    monkeypatch.chdir(tmp_path)

    def propose(*paths, **texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        code, out, err = cli("init", *paths, *(f"{name}.csv" for name in texts))
        assert code == 0, err
        doubts = [line.split(":")[0].strip("# ") for line in out.splitlines() if "# CHECK:" in line]
        return load_job(tmp_path / "job.yaml"), [key for key in doubts if key != "timezone"]

    return propose


@pytest.mark.parametrize(
    ("path", "layout", "card"),
    [
        ("singapore/2014_AUG_01_15_samples500_hashID.csv", "rides", "CRD_NUM"),
        ("shenzhen/14_14.csv", "taps", "card_no"),
        ("shanghai/smartcard.txt", "taps", "卡号"),
        ("riga/tickets_validation_2.csv", "boardings", "ValidTalonaId"),
        ("buenos-aires/martes_trx.csv", "taps", "id_tarjeta"),
    ],
)
def test_the_job_proposed_for_a_real_export_passes_check(init, cli, shared, path, layout, card):
    job, _ = init(shared / "data" / path)
    assert (job.records.layout, job.records.columns["card_id"]) == (layout, card)
    code, out, _ = cli("check", "job.yaml")
    assert (code, "Set aside" in out) == (0, False)


def test_tides_gets_its_preset_with_every_action_of_the_standard(init, cli, shared):
    fields = json.loads((shared / "data/tides/fare_transactions.schema.json").read_text())["fields"]
    words = next(f["constraints"]["enum"] for f in fields if f["name"] == "fare_action")
    rows = "".join(f"T1,2024-03-01T08:00:00Z,{word},A\n" for word in words)
    job, doubts = init(fares="token_id,event_timestamp,fare_action,stop_id\n" + rows)
    assert sorted(word for _, listed in job.records.actions for word in listed) == sorted(words)
    assert (doubts, cli("check", "job.yaml")[0]) == ([], 0)


@pytest.mark.parametrize(
    "header",
    [
        "Card Number,TapInTime,Origin,TapOutTime,Destination,Line",
        "id_tarjeta,fecha_subida,parada_subida,fecha_bajada,parada_bajada,línea",
        "Kartennummer,Einstiegszeit,Einstiegshaltestelle,Ausstiegszeit,Ausstiegshaltestelle,Linie",
        "卡号,进站时间,进站站点,出站时间,出站站点,线路",
    ],
)
def test_rides_are_recognised_in_several_languages(init, header):
    job, doubts = init(rides=f"{header}\n7,2024-03-01 08:00,A,2024-03-01 08:20,B,5\n")
    roles = ("card_id", "board_time", "board_stop", "alight_time", "alight_stop", "route")
    assert (job.records.columns, doubts) == (dict(zip(roles, header.split(","), strict=True)), [])


def test_what_cannot_be_told_is_marked(init):
    rows = "1,7,01/02/2024 08:00,IN\n2,7,01/02/2024 08:20,OUT\n3,8,01/02/2024 09:00,ZZ\n"
    job, doubts = init(taps="n,who,when,what\n" + rows)
    assert (job.records.columns["card_id"], job.records.actions.exit) == ("who", ("OUT",))
    assert doubts == ["time_format", "actions", "card_id"]


def test_a_file_with_no_header_puts_no_card_id_in_the_job(init, tmp_path):
    rows = (f"9081726{row % 2},2024-03-01 08:0{row}\n" for row in range(5))
    job, _ = init(taps="".join(rows))
    assert job.records.columns == {"card_id": "column_1", "time": "column_2"}
    assert "9081726" not in (tmp_path / "job.yaml").read_text()


def test_a_typed_date_and_time_are_joined(init, cli, tmp_path):
    cells = {"card": [1], "date": [dt.datetime(2024, 3, 1)], 'the "time": #1': [dt.time(8)]}
    pl.DataFrame(cells).write_parquet(tmp_path / "taps.parquet")
    init("taps.parquet")
    assert "2024-03-01 to 2024-03-01" in cli("check", "job.yaml")[1]


def test_other_tables_go_to_their_own_settings(init):
    taps = "card_id,time,stop_id\n7,2024-03-01 08:00,A\n"
    job, _ = init(a=taps, b=taps, stops="stop_id,lat,lon\nA,48,2\n", known="card_id,label\n7,1\n")
    assert [len(table.path) for table in (job.records, job.network.stops, job.labels)] == [2, 1, 1]


def test_a_job_is_replaced_only_when_named(init, cli, tmp_path):
    init(taps="card_id,time\n7,2024-03-01 08:00\n")
    (tmp_path / "job.yaml").write_text("mine")
    assert (cli("init", "taps.csv")[0], (tmp_path / "job.yaml").read_text()) == (2, "mine")
    assert cli("init", "taps.csv", "-o", "taps.csv")[0] == 2
    assert "Replaced" in cli("init", "taps.csv", "-o", "job.yaml")[2]


@pytest.mark.parametrize("date", ["3/15/2024 12:00:00 AM", "15/3/2024 00:00:00", "2024-03-15 0:00"])
def test_a_date_written_as_its_midnight_is_joined_to_the_time(init, cli, date):
    job, doubts = init(taps=f"card,date,time\n7,{date},08:05:00\n")
    assert (doubts, "time" in job.records.columns["time"].sql) == ([], True)
    assert "2024-03-15 to 2024-03-15" in cli("check", "job.yaml")[1]


def test_a_column_may_be_named_like_a_pattern(init):
    job, _ = init(taps="card,time,^a$\n7,2024-03-01 08:00,1\n")
    assert job.records.columns == {"card_id": "card", "time": "time"}


def test_a_damaged_zip_file_gets_a_message(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "card,time\n")
    (tmp_path / "a.zip").write_bytes((tmp_path / "a.zip").read_bytes().replace(b"PK\1\2", b"----"))
    code, _, err = cli("init", tmp_path / "a.zip", "-o", tmp_path / "job.yaml")
    assert (code, "cannot be read" in err) == (2, True)
