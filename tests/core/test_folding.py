"""A stored day gives back its taps exactly, so late files need none of the earlier ones."""

import datetime as dt
import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from jobs import ledger, make_job, run, table, write

ACTIONS = {name: [name] for name in ("entry", "exit", "boarding", "void")}
RECORDS = {"layout": "taps", "actions": ACTIONS}
# London's clocks go back at 02:00 on the 27th.
START = dt.datetime(2024, 10, 26, 18)


def random_taps(rng, count, card_name):
    def sometimes(*values):
        return rng.choice([*values, None])

    return [
        {
            "card_id": card_name(rng.randrange(60)),
            "time": START + dt.timedelta(minutes=10 * rng.randrange(200)),
            "action": rng.choices(list(ACTIONS), (6, 6, 1, 1))[0],
            "stop": sometimes(*map(str, range(300))),
            "route": sometimes("1", "2"),
            "vehicle": sometimes("a", "b"),
            "mode": sometimes("bus", "bus", "bus", "metro"),
            "device": sometimes("d1", "d2", "d3"),
            "sequence": rng.randrange(2),
        }
        for _ in range(count)
    ]


@pytest.mark.parametrize(("seed", "card_name"), [(1, int), (2, "card {}".format)])
def test_files_that_come_and_go_give_what_they_would_together(tmp_path, seed, card_name):
    rng = random.Random(seed)
    files = {f"{n}.parquet": random_taps(rng, 500, card_name) for n in range(4)}
    files["3.parquet"] += files["0.parquet"][:40]
    settings = {"records": RECORDS, "timezone": "Europe/London"}
    together = run(make_job(tmp_path / "together", files, **settings), until="leads")
    job = make_job(tmp_path / "apart", {"0.parquet": files.pop("0.parquet")}, **settings)
    for name, taps in files.items():
        run(job)
        next((job.parent / "records").iterdir()).unlink()
        write(job.parent / "records" / name, taps)
    apart = run(job, until="leads")
    assert len(ledger(apart)) == 8  # Every fate.
    for name in ("ledger", "rides", "set_aside", "quality"):
        ours, theirs = (
            table(project, name).with_columns(pl.col("^file$").str.extract(r"(\d).parquet"))
            for project in (apart, together)
        )
        assert_frame_equal(ours, theirs)


def test_a_late_entry_takes_the_exit_and_a_late_exit_sets_the_earlier_aside(tmp_path):
    def tap(minutes, action, route):
        time = START + dt.timedelta(minutes=minutes)
        return {"card_id": 7, "time": time, "action": action, "route": route}

    job = make_job(tmp_path, {"a.csv": [tap(0, "entry", None), tap(30, "exit", "red")]}, RECORDS)
    assert table(run(job), "rides")["route"].to_list() == ["red"]
    (tmp_path / "records" / "a.csv").unlink()
    write(tmp_path / "records" / "b.csv", [tap(10, "entry", None), tap(20, "exit", "blue")])
    project = run(job)
    assert table(project, "rides").sort("board_time")["route"].to_list() == [None, "blue"]
    (file, row, reason), *others = table(project, "set_aside").rows()
    assert (file[-5:], row, reason, others) == ("a.csv", 3, "exit without entry", [])


@pytest.mark.parametrize(("entry", "leaving"), [("00:10", "05:05"), ("01:55", "06:50")])
def test_a_ride_pairs_across_days_when_the_clocks_go_forward(tmp_path, entry, leaving):
    """The clock shows nearly five hours, but the ride took under four."""
    taps = f"card_id,time,action\n7,2024-03-31 {entry},entry\n7,2024-03-31 {leaving},exit\n"
    day_start = {"00:10": "00:15", "01:55": "06:45"}[entry]
    job = make_job(
        tmp_path, {"a.csv": taps}, RECORDS, timezone="Europe/Paris", day_starts_at=day_start
    )
    assert ledger(run(job)) == {"paired entry": 1, "paired exit": 1}
