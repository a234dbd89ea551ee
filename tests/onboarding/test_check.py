import pytest

RIDES = "card_id,board_time,board_stop\n90817263,2024-03-01 08:00,A\n5,2024-03-01 09:00,B\n"


@pytest.fixture
def check(cli, tmp_path):
    def check_texts(job, **tables):
        (tmp_path / "job.yaml").write_text(job)
        for name, text in {"rides": RIDES, **tables}.items():
            (tmp_path / f"{name}.csv").write_text(text)
        return cli("check", tmp_path / "job.yaml")

    return check_texts


def test_a_sound_job_gets_its_needs_and_coverage_and_no_workspace(check, tmp_path):
    code, out, _ = check("records: rides.csv\nnetwork: {stops: stops.csv}", stops="stop_id\nA\n")
    assert code == 0
    for words in ("1 of the 2 stops", "Disk:", "Memory:", "2024-03-01", "No faults"):
        assert words in out
    assert not (tmp_path / "out").exists()


def test_faults_of_the_job_and_of_every_input_come_at_once(check):
    code, out, err = check(
        "records: [rides.csv, wrong.csv, late.csv, absent/*.csv]\n"
        "lead: {top: 5}\ntimezone: Mars\nworkspace: rides.csv/out\n"
        "network: {stops: stops.csv, routes: routes.csv}\nlabels: labels.csv\nincidents: none.csv",
        wrong="card,board_time\n1,2024-03-01 08:00\n",
        late="card_id,board_time\n1,90817263x\n",
        stops="stop_id,lat,lon\nA,300,2\n",
        routes="route,stop_id\n1,A\n",
        labels="card_id,label\n90817263,perhaps\n",
    )
    assert code == 2
    for words in ("'leads'", "Mars", "workspace", "absent", "wrong.csv", "late.csv", "stops.csv"):
        assert words in err
    assert all(name in err for name in ("routes.csv", "labels.csv", "none.csv"))
    assert "90817263" not in out + err


@pytest.mark.parametrize("records", ["", "records: {layout: tap, path: rides.csv}", "records: {}"])
def test_other_inputs_are_checked_even_when_the_records_cannot_be(check, records):
    code, _, err = check(f"{records}\nnetwork: {{gtfs: feed.zip}}")
    assert (code, err.count("error:"), "feed.zip" in err) == (2, 2, True)


def test_only_the_start_of_a_large_file_is_read_and_the_rest_estimated(check, monkeypatch):
    monkeypatch.setattr("tapmine.onboarding.check.SAMPLE_ROWS", 1000)
    rides = "card_id,board_time\n" + "1,2024-03-01 08:00\n" * 50_000 + "1,never\n"
    code, out, _ = check("records: rides.csv", rides=rides)
    assert (code, "about 49," in out or "about 50," in out, "Set aside" in out) == (0, True, False)


@pytest.mark.parametrize("stray", ["layout: taps", "labels: {path: labels.csv, layout: taps}"])
def test_a_layout_in_the_wrong_place_is_named_and_the_records_still_checked(check, stray):
    code, out, err = check(f"records: rides.csv\n{stray}", labels="card_id,label\n")
    assert (code, "unknown key" in err, "Records: 1 file" in out) == (2, True, True)


def test_a_file_of_other_settings_gets_its_first_faults(check):
    code, _, err = check("".join(f"key{number}: 1\n" for number in range(300)))
    assert (code, err.count("error:")) == (2, 50)
