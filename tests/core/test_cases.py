"""Faults in fare records that users of similar tools have met."""

import datetime as dt
import time
from itertools import permutations

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from jobs import at, ledger, make_job, run, table
from tapmine import InputError
from tapmine.records import ingest
from tapmine.records.ledger import LEDGER_SCHEMA, ledger_rows
from tapmine.records.sources import Source

TAPS = {"layout": "taps"}


def taps(*events, card=1, day=0, **more):
    pairs = (event.split(" ") for event in events)
    return [{"card_id": card, "action": a, "time": at(clock, day), **more} for a, clock in pairs]


def minutes(project):
    rides = table(project, "rides").sort("board_time")
    return (rides["alight_time"] - rides["board_time"]).dt.total_minutes().to_list()


@pytest.mark.parametrize(
    ("mode", "expected"), [("MÉTRO", 20), (" me\u0301tro", 20), ("", 20), ("bus", None)]
)
def test_an_exit_closes_an_entry_of_its_mode_however_that_is_spelt(tmp_path, mode, expected):
    rows = taps("in 08:00", mode="Métro") + taps("out 08:20", mode=mode)
    assert minutes(run(make_job(tmp_path, {"a.csv": rows}, TAPS))) == [expected]


def test_a_top_up_between_entry_and_exit_changes_nothing(tmp_path):
    for number, events in enumerate(permutations(["in 08:00", "topup 08:00", "out 08:20"])):
        project = run(make_job(tmp_path / str(number), {"a.csv": taps(*events)}, TAPS))
        assert minutes(project) == [20]
        assert ledger(project) == {"paired entry": 1, "paired exit": 1, "ignored action": 1}


@pytest.mark.parametrize(
    ("events", "expected", "set_aside"),
    [
        (["out 09:10", "in 17:00", "out 17:30"], [30], [(2, "exit without entry")]),
        (["in 08:00", "in 18:00", "out 18:25"], [None, 25], []),
        (["in 08:00", "out 18:00"], [None], [(3, "exit without entry")]),
        (["in 8:00:00", "void 8:00:05", "in 8:00:20"], [None], [(2, "voided tap"), (3, "void")]),
        (["in 08:00", "in 08:20", "out 08:20", "out 08:50"], [20, 30], []),
        (["out 08:00", "in 08:00"], [0], []),
        (["in 08:00", "Gift 08:05", "out 08:09"], [9], [(3, "unmapped action: Gift")]),
        (
            ["in 02:58", "void 03:01", "out 03:10"],
            [],
            [(2, "voided tap"), (3, "void"), (4, "exit without entry")],
        ),
    ],
)
def test_nothing_is_paired_by_guesswork(tmp_path, events, expected, set_aside):
    project = run(make_job(tmp_path, {"a.csv": taps(*events)}, TAPS))
    assert minutes(project) == expected
    assert table(project, "set_aside").select("row", "reason").rows() == set_aside
    assert sum(ledger(project).values()) == len(events)


def test_sequence_orders_the_taps_of_one_instant(tmp_path):
    rows = taps("out 08:00", sequence=1) + taps("in 08:00", sequence=2)
    assert minutes(run(make_job(tmp_path, {"a.csv": rows}, TAPS))) == [None]


def test_a_ride_across_two_files_and_two_days_is_in_the_earlier_day(tmp_path):
    job = make_job(tmp_path, {"a.csv": taps("in 02:55", day=1)}, TAPS)
    assert minutes(run(job)) == [None]
    project = run(make_job(tmp_path, {"b.csv": taps("out 03:15", day=1)}, TAPS))
    assert minutes(project) == [20]
    assert table(project, "features")["day"].to_list() == [at("0:00").date()]
    assert ledger(project) == {"paired entry": 1, "paired exit": 1}


@pytest.mark.parametrize("layout", ["taps", "rides"])
def test_a_wrong_device_clock_gives_no_negative_ride_and_is_named(tmp_path, layout):
    rows = []
    for card in range(200):
        gate, out = ("G7", "07:30") if card < 50 else ("G1", "08:30")
        if layout == "taps":
            rows += taps("in 08:00", card=card, device="G0") + taps(
                f"out {out}", card=card, device=gate
            )
        else:
            rows += [
                {
                    "card_id": card,
                    "board_time": at("8:00"),
                    "alight_time": at(out),
                    "alight_stop": gate,
                }
            ]
    project = run(make_job(tmp_path, {"a.csv": rows}, {"layout": layout}))
    assert set(minutes(project)) == {30, None}
    assert table(project, "quality").select("kind", "subject").rows() == [("suspect device", "G7")]


def test_an_hour_without_exits_at_a_busy_station_is_an_outage(tmp_path):
    rows = [
        {"card_id": f"{hour} {stop} {n}", "board_time": at(f"{hour}:00"), "alight_stop": stop,
         "alight_time": None if (stop, hour) == ("B", 9) else at(f"{hour}:20")}
        for hour in range(7, 12) for stop in "AB" for n in range(40)
    ]  # fmt: skip
    quality = table(run(make_job(tmp_path, {"a.parquet": rows})), "quality")
    assert quality.select("kind", "subject").rows() == [("outage", "B")]
    assert "09:00" in quality["detail"][0]


def test_the_hosts_zone_changes_nothing(tmp_path, monkeypatch):
    tables = []
    with monkeypatch.context() as patch:
        for number, zone in enumerate(["Pacific/Auckland", "America/Lima"]):
            patch.setenv("TZ", zone)
            time.tzset()
            job = make_job(tmp_path / str(number), {"a.csv": taps("in 02:50", "out 03:20")}, TAPS)
            tables.append(table(run(job), "rides"))
    time.tzset()
    assert_frame_equal(*tables)


def zurich(folder, date, *events):
    rows = "".join(f"{card},{action},{date} {clock}\n" for card, action, clock in events)
    files = {"a.csv": "card_id,action,time\n" + rows}
    return run(make_job(folder, files, TAPS, timezone="Europe/Zurich"))


def test_a_skipped_hour_is_counted_and_the_run_goes_on(tmp_path):
    project = zurich(
        tmp_path, "2023-03-26", (1, "in", "01:50"), (1, "out", "03:10"), (2, "in", "02:30")
    )
    assert minutes(project) == [20]
    assert ledger(project)["time skipped by a clock change"] == 1


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ("02:50", "02:10", 20),
        ("02:10", "02:40", 30),
        ("02:50", "03:10", 20),
        ("01:50", "02:10", 20),
    ],
)
def test_a_repeated_hour_reads_as_the_shortest_ride(tmp_path, start, end, expected):
    paired = zurich(tmp_path / "taps", "2023-10-29", (1, "in", start), (1, "out", end))
    text = f"card_id,board_time,alight_time\n1,2023-10-29 {start},2023-10-29 {end}\n"
    whole = run(make_job(tmp_path / "rides", {"a.csv": text}, timezone="Europe/Zurich"))
    assert minutes(paired) == [expected]
    assert_frame_equal(table(paired, "rides"), table(whole, "rides"))


def test_service_days_follow_the_local_clock(tmp_path):
    text = "card_id,board_time\n1,2024-03-01T18:59:00Z\n2,2024-03-01T19:00:00Z\n"
    rides = table(run(make_job(tmp_path, {"a.csv": text}, timezone="Asia/Shanghai")), "rides")
    assert rides["day"].to_list() == [dt.date(2024, 3, 1), dt.date(2024, 3, 2)]


def test_hours_past_24_stay_in_their_service_day(tmp_path):
    columns = {"columns": {"board_time": {"sql": "date || ' ' || time"}}}
    job = make_job(tmp_path, {"a.csv": "card_id,date,time\n1,2024-03-01,25:10:00\n"}, columns)
    expected = (dt.date(2024, 3, 1), dt.datetime(2024, 3, 2, 1, 10))
    assert table(run(job), "rides").select("day", "board_time").row(0) == expected


def test_a_file_sent_twice_counts_once(tmp_path):
    rows = taps("in 08:00", "out 08:20")
    project = run(make_job(tmp_path, {"a.csv": rows, "again.parquet": rows}, TAPS))
    assert minutes(project) == [20]
    assert ledger(project)["repeat"] == 2


@pytest.mark.parametrize("rows", ["", "1,2024-03-01 08:00\n"])
@pytest.mark.parametrize("layout", ["rides", "boardings"])
def test_next_to_nothing_gives_the_usual_tables(tmp_path, rows, layout):
    header = "card_id,board_time\n" if layout == "rides" else "card_id,time\n"
    project = run(make_job(tmp_path, {"a.csv": header + rows}, {"layout": layout}), until=None)
    assert ("no rides" in str(project.summary)) == (not rows)
    assert {"rank", "card", "score", "reasons"} <= set(project.table("leads").collect().columns)
    for name in project.summary.tables:
        floats = project.table(name).collect().select(pl.selectors.float())
        assert not any(column.is_nan().any() for column in floats)


def test_a_missing_feed_day_is_a_gap_and_lowers_no_history(tmp_path):
    files = {
        f"{day}.csv": [{"card_id": 1, "board_time": at(clock, day)} for clock in ("8:00", "17:00")]
        for day in (0, 1, 2, 3, 5, 6)
    }
    project = run(make_job(tmp_path, files))
    last = table(project, "features").row(-1, named=True)
    assert (last["active_days"], last["rides_median"], last["rides_std"]) == (6, 2, 0)
    assert table(project, "quality").select("kind", "day").rows() == [
        ("missing day", at("0:0", 4).date())
    ]


def test_one_outsized_id_is_reported_and_is_no_lead(tmp_path):
    rows = [{"card_id": n * (n % 10 > 2), "board_time": at(f"8:00:{n}")} for n in range(1000)]
    project = run(make_job(tmp_path, {"a.parquet": rows[::-1]}), until="leads")
    assert table(project, "quality").select("kind", "card_id").rows() == [("placeholder id", "0")]
    assert set(table(project, "leads")["card_id"]) == {str(n) for n in range(1000) if n % 10 > 2}


def test_counts_pass_32_bits():
    sources = [Source(name, 0, 0, set_aside={"repeat": 2_000_000_000}) for name in "abc"]
    rows = pl.DataFrame(ledger_rows(sources, {}), LEDGER_SCHEMA, orient="row")
    assert rows["rows"].sum() == 6_000_000_000


@pytest.mark.parametrize(("limit", "where"), [(2, "a.csv"), (3, "2024-03-04")])
def test_a_file_or_day_past_the_limit_of_rows_is_refused(tmp_path, monkeypatch, limit, where):
    monkeypatch.setattr(ingest, "MAX_ROWS", limit)
    rows = [{"card_id": card, "board_time": at("8:00")} for card in range(3)]
    with pytest.raises(InputError, match=f"{where}: over {limit} rows"):
        run(make_job(tmp_path, {"a.csv": rows, "b.csv": rows}))


def test_a_wrong_clock_far_ahead_moves_neither_the_window_nor_retention(tmp_path):
    rows = [{"card_id": n, "board_time": at("8:00", 4000 * (n == 0))} for n in range(300)]
    project = run(make_job(tmp_path, {"a.parquet": rows}, retention_days=7), until="leads")
    assert table(project, "leads").height == 299
    assert table(project, "quality")["kind"].to_list() == ["stray day"]


@pytest.mark.parametrize(("bad_rows", "stops"), [(5, False), (6, True)])
def test_a_file_with_too_many_unreadable_rows_stops_the_run(tmp_path, bad_rows, stops):
    lines = [f"99887766{n},{'soon' if n < bad_rows else at('8:00')}\n" for n in range(100)]
    job = make_job(tmp_path, {"a.csv": "card_id,board_time\n" + "".join(lines)})
    if stops:
        with pytest.raises(InputError, match=r"(?s)a\.csv: 6 of 100 .*row 2.*soon") as caught:
            run(job)
        assert "99887766" not in str(caught.value)
    else:
        assert ledger(run(job)) == {"ride without exit": 95, "unreadable time": 5}


def test_a_column_of_unreadable_exits_stops_the_run(tmp_path):
    rows = [{"card_id": n, "board_time": at("8:00"), "alight_time": "08:30"} for n in range(9)]
    with pytest.raises(InputError, match="alight_time is '08:30'"):
        run(make_job(tmp_path, {"a.csv": rows}))


def test_ids_are_exact_labels_across_files_of_any_type(tmp_path):
    text = "card_id,board_time\n" + "".join(
        f"{c},{at('9:00')}\n" for c in (" 7.0", "007", "9" * 40)
    )
    files = {"a.parquet": [{"card_id": 7, "board_time": at("8:00")}], "b.csv": text}
    features = table(run(make_job(tmp_path, files)), "features")
    assert features.select("card_id", "rides").rows() == [("007", 1), ("7", 2), ("9" * 40, 1)]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("1,maybe\n", "row 2: label is 'maybe'"),
        ("1,1\n1,0\n", "both 1 and 0"),
        (",1\n", "no card_id"),
    ],
)
def test_a_bad_label_is_named_before_the_records_are_read(tmp_path, labels, message):
    job = make_job(tmp_path, {"a.csv": "not,records\n"}, labels="labels.csv")
    (tmp_path / "labels.csv").write_text("card_id,label\n" + labels)
    with pytest.raises(InputError, match=message):
        run(job, until="leads")
