import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel

from tapmine.errors import InputError
from tapmine.job.load import load_job
from tapmine.job.schema import Job


def load(folder, text="records: a.csv", *overrides):
    (folder / "job.yaml").write_text(text, "utf-8")
    return load_job(folder / "job.yaml", overrides)


def test_paths_are_relative_to_the_job_and_overrides_read_as_if_written_in_it(tmp_path):
    text = "records: a.csv\nday_starts_at: 23:30\nnetwork: {stops: s.csv}"
    job = load(tmp_path, text, "network.stops.crs=EPSG:3414", "records.path=[b.csv, c.csv]")
    assert job.records.path == (str(tmp_path / "b.csv"), str(tmp_path / "c.csv"))
    assert (job.network.paths(), job.network.stops.crs) == ([str(tmp_path / "s.csv")], "EPSG:3414")
    assert str(job.day_starts_at) == "23:30:00"


def test_every_fault_is_reported_at_once_with_the_nearest_key(tmp_path):
    with pytest.raises(InputError) as raised:
        load(tmp_path, "recods: a.csv\nleads: {top: 0}\ntimezone: Asia/Shangai")
    for words in ("'records'?", "records.path is required", "leads.top", "'Asia/Shanghai'?"):
        assert words in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("records: a\nrecords: b", "line 2"),
        ("records: *.csv", "quotes"),
        ("- a", "a job is YAML with keys"),
        ("records: a\nnetwork: {roads: r, regions: p}", "keep one"),
        ("records: a\nnetwork: {categories: {fod: [cafe]}}", "'food'"),
        ("records: a\nleads[0]: 1\nstr: 2", r"unknown key leads\[0\]. Did you mean 'leads'"),
        ('records: "C:\\Users\\UFFFFFFFF"', "single quotes"),
        ('records: "\\UFFFFFFFF"', "single quotes"),
        ("records: a\nleads:\n\u00a0\u00a0top: 5", "line 3: a no-break space"),
        ("records:\u00a0a", "line 1: a no-break space"),
    ],
    ids=range(10),
)
def test_a_faulty_job_gets_a_message(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def nested_aliases(level):
    lines = (f"a{i + 1}: &a{i + 1} " + level % ", ".join([f"*a{i}"] * 9) for i in range(12))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 1_000_001, "over 1 MB"),
        ("a: " + "[" * 5000, "30 levels"),
        ("a: &a [*a]", "30 levels"),
        (nested_aliases("[%s]"), "100,000 keys and values"),
        (nested_aliases("{<<: [%s]}"), "100,000 keys and values"),
        ("records: {path: a, columns: {route: {sql: " + "a" * 10_001 + "}}}", "at most 10000"),
    ],
    ids=range(6),
)
def test_a_job_past_a_limit_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


def test_codes_and_dates_keep_their_spelling(tmp_path):
    text = "records: {path: 2024-03-01, actions: {entry: [01], exit: 1}}\nleads: {top: 010}"
    job = load(tmp_path, text)
    assert job.records.path == (str(tmp_path / "2024-03-01"),)
    assert (job.records.actions.entry, job.records.actions.exit) == (("01",), ("1",))
    assert job.leads.top == 10


def test_a_role_with_no_column_takes_its_default(tmp_path):
    assert load(tmp_path, "records: {path: a, columns: {route: }}").records.columns == {}


def test_an_override_changes_one_use_of_an_alias(tmp_path):
    text = "records: a\nlabels: &t {path: b}\nincidents: *t"
    job = load(tmp_path, text, "labels.encoding=gbk")
    assert (job.labels.encoding, job.incidents.encoding) == ("gbk", "utf-8")


def keys(model=Job):
    for name, field in model.model_fields.items():
        yield name
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from (f"{name}.{inner}" for inner in keys(field.annotation))


scalars = st.sampled_from([None, True, -1, 0, 10**30, 1e308, "", " ", "\0", "a", "1h", "*[", "../"])
values = st.recursive(
    scalars,
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["path", "sql", "time", ""]), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=400)
@given(key=st.sampled_from(list(keys())), value=values)
def test_any_value_of_any_setting_gives_a_job_or_a_message(tmp_path, key, value):
    try:
        assert load(tmp_path, "records: a.csv", f"{key}={json.dumps(value)}").records.path
    except InputError as error:
        assert key.split(".")[0] in str(error)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*":-[]{},&*!?|>'\"%#\n\t 1a", "records", "!!int ", "<<", ": "])))
def test_noise_gives_a_job_or_a_message(tmp_path, scraps):
    try:
        assert load(tmp_path, "".join(scraps)).records.path
    except InputError as error:
        assert "job.yaml" in str(error)
