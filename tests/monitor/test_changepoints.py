import datetime as dt
import json
import math

import numpy as np
import polars as pl
import pytest

from bench.monitor import alarm_times
from tapmine.monitor.models import METHODS

RATIO_METHODS = ["cusum", "shiryaev-roberts"]
WORKED = ("--family", "bernoulli", "--before", 1 / 30, "--after", 1 / 7, "--threshold", 50)


@pytest.fixture
def charted(cli, tmp_path):
    def run(columns, *options):
        pl.DataFrame(columns).write_csv(tmp_path / "in.csv")
        files = (tmp_path / "in.csv", "-o", tmp_path / "out.parquet")
        code, _, error = cli("changepoints", *files, "--value", "x", *options)
        return pl.read_parquet(files[-1]) if code == 0 else (code, error)

    return run


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def test_the_worked_example_holds(cli, charted):
    _, text, _ = cli("thresholds", *WORKED, "--series", 6_000_000)
    assert all(figure in text for figure in ("4.2857", "0.8867", "1,223", "33.9", "4,905"))
    found = charted({"x": [0, 1, 0, 1, 1, 1]}, *WORKED)
    up, down = 30 / 7, 180 / 203
    wanted = [1, up, up * down, up**2 * down, up**3 * down, up]
    assert found["statistic"].to_list() == pytest.approx(wanted)
    assert found["alarm"].arg_true().to_list() == [4]


def test_a_budget_over_many_series_sets_the_threshold(cli):
    (row,) = json.loads(cli("thresholds", "--budget", 10, "--series", 6_000_000, "--json")[1])
    assert row["false_alarms_per_step"] == pytest.approx(10, 0.01)


def test_published_charts_are_reproduced(shared, charted):
    published = json.loads((shared / "reference/control_charts.json").read_text())
    for name, sign, side in (("nist", 1, "s_hi"), ("nist", -1, "s_lo"), ("montgomery", 1, "")):
        case = published[f"{name}_cusum"]
        shift, first = 2 * case["k_data_units"], case["first_alarm_1based"]
        model = ("--before", case["target"], "--after", case["target"] + sign * shift, "--sd", 1)
        found = charted(
            {"x": case["x"]}, *model, "--threshold", math.exp(shift * case["h_data_units"])
        )
        sums = found["statistic"].log() / shift
        wanted = case.get("s_hi_at_1based") or dict(enumerate(case[side], 1))
        for row in filter(lambda row: int(row) <= first, wanted):
            assert sums[int(row) - 1] == pytest.approx(wanted[row], abs=0.011)
        assert found["alarm"].arg_true().first() == (first - 1 if sign > 0 else None)
    case = published["nist_individuals"]
    z = 3 * np.abs(np.array(case["x"]) - case["center"]) / (case["ucl"] - case["center"])
    found = charted({"x": case["x"]}, "--method", "shewhart")
    assert found["statistic"].to_list() == pytest.approx(z, 1e-4)


@pytest.mark.parametrize("method", RATIO_METHODS)
def test_real_changes_are_found_with_no_model_given(shared, method):
    assert "1898" <= alarm_times("nile.csv", "value", "time", method)[0] <= "1908"
    assert "1891" <= alarm_times("coal_yearly.csv", "disasters", "year", method)[0] <= "1901"
    for source in (
        ("cta_daily_boardings.csv", "total_rides", "service_date"),
        ("cta_daily_counts.csv", "pocket_picking", "date"),
    ):
        assert any(time.startswith("2020-03") for time in alarm_times(*source, method))
    times = alarm_times("nyc_taxi.csv", "value", "timestamp", method)
    windows = json.loads((shared / "reference/series/nyc_taxi_labels.json").read_text())["windows"]
    assert sum(any(first <= time <= last for time in times) for first, last in windows) >= 4
    assert len({time[:10] for time in times}) <= 25


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("family", [(), ("--family", "normal")])
@pytest.mark.parametrize(
    "x", [[], [5], [3, 9, 4], [0] * 30 + [2], [2] + [0] * 30, [1] * 100, [0.0] * 100, [0.3] * 100]
)
def test_short_empty_or_constant_series_raise_no_alarm(charted, x, family, method):
    found = charted({"x": x}, "--method", method, *family)
    assert found.columns == ["x", "statistic", "alarm"]
    assert found["statistic"].is_finite().sum() == len(x)
    assert not found["alarm"].any()


def test_a_ratio_that_meets_the_threshold_exactly_is_an_alarm(charted):
    model = ("--family", "bernoulli", "--before", 0.1, "--after", 0.3, "--threshold", 27)
    assert charted({"x": [1, 1, 1]}, *model)["alarm"].to_list() == [False, False, True]


@pytest.mark.parametrize("method", METHODS)
def test_vast_values_give_a_finite_alarm(charted, method):
    found = charted({"x": [*noise(30), 1e99]}, "--method", method)
    assert found["statistic"].is_finite().all()
    assert found["alarm"][-1]


def test_groups_in_any_order_equal_separate_runs(charted):
    parts = {"007": noise(60) + 3 * (np.arange(60) > 40), "7": np.abs(noise(60, 1)).round()}
    table = pl.concat(
        pl.DataFrame({"g": name, "t": np.arange(60), "x": x}) for name, x in parts.items()
    ).sample(fraction=1, shuffle=True, seed=0)
    found = charted(table, "--by", "g", "--time", "t")
    assert found["t"].cast(int).equals(table["t"])
    for name, x in parts.items():
        own = found.filter(g=name).sort(pl.col("t").cast(int))
        assert own["statistic"].to_list() == pytest.approx(charted({"x": x})["statistic"].to_list())


@pytest.mark.parametrize("absent", [lambda day: day % 11 == 0, lambda day: day % 7 > 4])
def test_absent_days_do_not_shift_the_week(charted, absent):
    days = np.array([day for day in range(200) if not absent(day)])
    x = noise(len(days), 1) + 20 * (days % 7 == 2) + 4 * (days >= 150)
    dates = [dt.date(2024, 1, 1) + dt.timedelta(int(day)) for day in days]
    alarms = days[charted({"t": dates, "x": x}, "--time", "t")["alarm"]]
    assert 150 <= alarms[0] <= 154
    assert alarms[-1] < 170


def test_later_rows_do_not_change_earlier_statistics(charted):
    early, whole = (charted({"x": noise(rows)})["statistic"][:50] for rows in (50, 200))
    assert early.equals(whole)


def test_empty_cells_and_columns_of_our_names_are_kept(charted):
    model = ("--before", 0, "--after", 1, "--sd", 1)
    found = charted({"x": [1.5, None, 1.5], "alarm": ["a", "b", "c"]}, *model)
    assert found["statistic"].to_list() == pytest.approx([math.e, None, math.e**2])
    assert found["alarm_input"].to_list() == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (("--family", "bernoulli"), "data row 2"),
        (("--family", "poisson", "--before", 0), "above 0"),
        (("--before", 1, "--after", 1), "no change"),
        (("--before", 1, "--after", 2, "--direction", "down"), "contradicts"),
        (("--before", "nan"), "--before"),
        (("--sd", 0), "--sd"),
        (("--false-alarm-every", 0), "more than 1"),
        (("--threshold", 1), "above 1"),
        (("--time", "t"), "'soon' is not a time"),
        (("--by", "tt"), "Did you mean 't'"),
    ],
)
def test_faults_are_named(charted, options, said):
    code, error = charted({"t": ["2024-01-01", "soon"], "x": [1, 2]}, *options)
    assert code == 2
    assert said in error


@pytest.mark.parametrize("rows", [0, 40])
def test_a_plot_keeps_names_as_text(charted, tmp_path, rows):
    columns = {"g": pl.Series([r"$\bad$"] * rows, dtype=str), "x": noise(rows)}
    charted(columns, "--by", "g", "--plot", tmp_path / "chart.svg")
    assert (r"$\bad$" in (tmp_path / "chart.svg").read_text()) == bool(rows)


@pytest.mark.parametrize("option", ["--time", "--by"])
def test_durations_and_binary_ids_can_be_named_and_drawn(cli, tmp_path, option):
    waits = [dt.timedelta(minutes=row) for row in range(30)]
    pl.DataFrame({"x": [*noise(29), 50], "wait": waits, "id": [b"\xff"] * 30}).write_parquet(
        source := tmp_path / "in.parquet"
    )
    named = ["--time", "wait"] if option == "--time" else ["--by", "wait", "--by", "id"]
    files = ("-o", tmp_path / "out.parquet", "--plot", tmp_path / "chart.svg")
    code, out, _ = cli("changepoints", source, "--value", "x", *named, *files)
    assert (code, "At: 29m" in out) == (0, option == "--time")
