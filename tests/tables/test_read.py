import bz2
import csv
import datetime as dt
import gzip
import io
import json
import lzma
import pickle
import zipfile
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.tables.files import find_files
from tapmine.tables.ids import id_labels
from tapmine.tables.read import map_pieces, read_roles, read_table
from tapmine.tables.times import parse_times

CLEAN = b"card_id,stop\n007,North\n8,South\n"
ROWS = [("007", "North"), ("8", "South")]
JSON_LINES = b'{"card_id": "007", "stop": "North"}\n\n{"Stop": 1, "card_id": 8, "stop": "South"}'


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.csv", content)
    return buffer.getvalue()


def small(path, content=None, **options):
    if content is not None:
        path.write_bytes(content)
    table = Table(path=str(path), **options)
    return read_roles(table, ["card_id"], ["stop"], "labels").drop("file", "row")


def chunks(path, content, roles, rows=1000, **options):
    """Read as records are read: in pieces, which may travel to another machine."""
    path.write_bytes(content)
    table = Table(path=str(path), **options)
    (file,) = find_files(table.path, "records")
    pieces = map_pieces(file, table, roles, [], "records", rows)
    return [pickle.loads(pickle.dumps(piece)).decode() for piece in pieces]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CLEAN.replace(b",", b";")),
        ("a.tsv", CLEAN.replace(b",", b"\t")),
        ("a.txt", CLEAN.replace(b",", b"|").replace(b"\n", b"\r\n")),
        ("a.csv", CLEAN.replace(b"\n", b"\r")),
        ("a.csv", b"\xef\xbb\xbf" + CLEAN.rstrip()),
        ("a.csv", b"sep=:\n" + CLEAN.replace(b",", b":")),
        ("a.csv", b"Export, March\n\n Card ID ,STOP\n\n007,North\n , \n,\n8,South\n\n"),
        ("a.csv", b"card_id,stop\n007,North,\n8,South,\n"),
        ("a.csv", b"card_id,stop,\n007,North\n8,South,,\n"),
        ("a.csv", b'"card_id", "stop"\n"007", "North"\n"8", "South"\n'),
        ("a.csv", b'card_id,stop,note\n007,North,"two\nlines"\n8,South'),
        ("a.csv", b'card_id,note,stop\n007,"5 inch,North\n8,x,South\n'),
        ("a.csv.gz", gzip.compress(CLEAN, mtime=0)),
        ("a.csv.bz2", bz2.compress(CLEAN)),
        ("a.csv.xz", lzma.compress(CLEAN)),
        ("a.csv.zst", pa.compress(CLEAN, "zstd", asbytes=True)),
        ("a.zip", zipped(CLEAN)),
        ("a.jsonl", b"\xef\xbb\xbf" + JSON_LINES),
        ("a.ndjson.gz", gzip.compress(JSON_LINES, mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_reads_alike_however_it_was_saved(tmp_path, name, content):
    assert small(tmp_path / name, content).rows() == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_another_encoding_is_named_and_then_read(tmp_path, encoding):
    content = "card_id,stop\n7,人民广场\n".encode(encoding)
    with pytest.raises(InputError, match=r"labels\.encoding"):
        small(tmp_path / "a.csv", content)
    assert small(tmp_path / "a.csv", encoding=encoding).rows() == [("7", "人民广场")]


def test_a_hand_typed_row_may_leave_out_its_last_cells(tmp_path):
    rows = small(tmp_path / "a.csv", b"card_id,stop,note\n1\n2,A,x\n3,B").rows()
    assert rows == [("1", None), ("2", "A"), ("3", "B")]


def test_ragged_records_are_counted_even_when_a_long_and_a_short_row_cancel_out(tmp_path):
    (chunk,) = chunks(tmp_path / "a.csv", b"a,b,c\n1,2,3\n4,5\n6,7,8,9\n0,1,2\n", ["a"])
    assert (chunk.row_numbers.tolist(), chunk.malformed_rows) == ([2, 5], [3, 4])


def test_stray_quotes_swallow_no_rows(tmp_path):
    content = b'a,b\n1,"x\n2,y\n3,z"\n4,"p,q,r\n5,s\n'
    (chunk,) = chunks(tmp_path / "a.csv", content, ["a"])
    assert (chunk.frame["a"].to_list(), chunk.malformed_rows) == (["1", "2", "3", "5"], [5])


def test_a_row_that_is_empty_only_in_the_mapped_columns_is_still_a_row(tmp_path):
    (chunk,) = chunks(tmp_path / "a.csv", b"a,b\n,2\n,\n1,\n", ["a"])
    assert chunk.row_numbers.tolist() == [2, 4]


def test_broken_json_lines_are_counted_and_long_ids_stay_exact(tmp_path):
    content = b'{"a": 12345678901234567890123}\n[1]\n{"a": \n{"a": NaN}\n'
    (chunk,) = chunks(tmp_path / "a.jsonl", content, ["a"])
    assert chunk.frame["a"].to_list() == ["12345678901234567890123", None]
    assert chunk.malformed_rows == [2, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "empty"),
        ("a.csv", b"card,stop\n1,A\n", "labels.columns.card_id to one of: card, stop"),
        ("a.csv", b"card_id,stop,card_id\n1,A,2\n", "two columns"),
        ("a.csv", b"card_id,stop\n1,A\n2,B,C\n", "row 3: more cells"),
        ("a.csv", b"card_id,stop,day\n" + b"1,A,2\n" * 300 + b"1,A", "cut off"),
        ("a.csv.gz", gzip.compress(CLEAN)[:-9], "cut off"),
        ("a.jsonl", b'{"card_id": 1}\n{"card', "cut off"),
        ("a.json", b'[{"card_id": 1}]', "an object a line"),
        ("a.parquet", b"PAR1", "not a whole Parquet"),
        ("a.xlsx", CLEAN, "not a readable workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_a_message_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        small(tmp_path / name, content)


@pytest.mark.parametrize("method", ["DEFLATED", "BZIP2", "LZMA", "ZSTANDARD"])
@pytest.mark.parametrize("name", ["a.csv.zip", "a.xlsx"])
def test_a_damaged_zip_member_is_named_whatever_packed_it(tmp_path, name, method):
    member = "xl/worksheets/a"
    with zipfile.ZipFile(tmp_path / name, "w", getattr(zipfile, f"ZIP_{method}")) as archive:
        archive.writestr(member, CLEAN * 50)
    content = bytearray((tmp_path / name).read_bytes())
    start = content.index(member.encode()) + len(member) + 4
    content[start : start + 8] = b"\xff" * 8
    with pytest.raises(InputError, match=name):
        small(tmp_path / name, content)


@pytest.mark.parametrize("pattern", ["", "*", "*/a.csv", "**/*.csv"])
def test_a_closed_folder_or_a_broken_link_is_not_passed_over(tmp_path, monkeypatch, pattern):
    for folder in ("day=1", "day=2", "lost+found"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").write_bytes(CLEAN)
    closed = {"lost+found"}  # No mode closes a folder to root, who may be running this.
    monkeypatch.setattr("os.access", lambda path, *_, **__: Path(path).name not in closed)
    assert len(find_files([str(tmp_path / pattern)], "records")) == 2
    (tmp_path / "day=1/a.csv").unlink()
    (tmp_path / "day=1/a.csv").symlink_to("gone.csv")
    with pytest.raises(InputError, match=r"day=1/a\.csv: No such file"):
        find_files([str(tmp_path / pattern)], "records")
    closed.add("day=1")
    with pytest.raises(InputError, match="day=1: this folder is closed"):
        find_files([str(tmp_path / pattern)], "records")


def test_a_missing_header_is_named_without_showing_the_first_card(tmp_path):
    with pytest.raises(InputError, match=r"labels\.header") as raised:
        small(tmp_path / "a.csv", b"90817263,North\n")
    assert "90817263" not in str(raised.value)
    assert small(tmp_path / "a.csv", header=["card_id", "stop"]).rows() == [("90817263", "North")]


@pytest.mark.parametrize("sql", ["CAST(minutes AS DOUBLE) * 60", '"minutes"::float * 60'])
def test_decimal_commas_and_empty_words_reach_sql_casts(tmp_path, sql):
    content = b"minutes;name\n7,5;a,b\n 2 ;c\nN/A;d\n"
    (chunk,) = chunks(tmp_path / "a.csv", content, ["s", "name"], columns={"s": {"sql": sql}})
    assert chunk.frame.rows() == [(450, "a,b"), (120, "c"), (None, "d")]


def test_failing_sql_does_not_quote_the_cells(tmp_path):
    columns = {"card_id": {"sql": "CAST(card_id AS BIGINT)"}}
    with pytest.raises(InputError, match="TRY_CAST") as raised:
        small(tmp_path / "a.csv", b"card_id\nSECRET\n", columns=columns)
    assert "SECRET" not in str(raised.value)


def test_a_workbook_reads_like_its_csv(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d/m/yy h:mm"}) as book:
        book.add_worksheet().write_row(0, 0, ["Notes"])
        sheet = book.add_worksheet()
        sheet.write_row(0, 1, ["Labels"])
        sheet.write_row(2, 1, ["Card ID", "time", "day", "share", "long"])
        sheet.write_row(3, 1, ["007", dt.datetime(2024, 3, 1, 8, 5), dt.date(2024, 3, 1), 1 / 3])
        sheet.write_row(5, 1, [8, None, None, 2, 1234567890123456789])
    table = read_table(tmp_path / "a.xlsx", ["card_id"])
    assert table.drop("long").rows() == [
        ("007", "2024-03-01 08:05:00", "2024-03-01", str(1 / 3)),
        ("8", None, None, "2"),
    ]
    with pytest.raises(InputError, match="rounded"):
        id_labels(table["long"], "long")


def workbook(path, cells):
    with xlsxwriter.Workbook(path) as book:
        sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
        for place, value in cells.items():
            sheet.write(place, value, bold)
    return path


def test_a_rounded_id_is_refused_among_text_ids_too_but_long_text_is_exact(tmp_path, caplog):
    cells = {"B1": "card_id", "C1": "stop", "B2": "1234567890123456000", "B3": 7, "C3": "NA"}
    found = small(workbook(tmp_path / "a.xlsx", cells))
    assert found.rows() == [("1234567890123456000", None), ("7", "NA")]
    found = small(workbook(tmp_path / "a.xlsx", cells | {"B4": 1234567890123456000}))
    assert found["card_id"].to_list() == ["1234567890123456000", "7", "1.23456789012346E+18"]
    with pytest.raises(InputError, match="rounded"):
        id_labels(found["card_id"], "card_id")
    assert not caplog.records


def test_a_rounded_id_in_json_is_refused(tmp_path):
    found = small(tmp_path / "a.jsonl", b'{"card_id": 1.23e+17}\n{"card_id": 7e+3}\n')
    assert found["card_id"][1] == "7000"
    with pytest.raises(InputError, match="rounded"):
        id_labels(found["card_id"], "card_id")


def test_a_far_cell_is_refused_only_if_it_holds_something(tmp_path):
    cells = {"A1": "card_id", "A2": 7}
    assert small(workbook(tmp_path / "a.xlsx", cells | {"XFD1048576": None})).rows() == [("7",)]
    with pytest.raises(InputError, match="stray cell"):
        small(workbook(tmp_path / "a.xlsx", cells | {"XFD1048576": "x"}))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"card_id" + b",a" * 10_000 + b"\n", "over 10,000 columns"),
        ("a.jsonl", json.dumps(dict.fromkeys(range(10_001))).encode(), "over 10,000 columns"),
        ("a.csv", b"card_id\n" + b"7" * 5_000_000, "over 4 MB"),
        ("a.jsonl", b'{"card_id": 1}\n{"a": %b}\n' % (b"[" * 10**5 + b"]" * 10**5), "row 2"),
    ],
    ids=range(4),
)
def test_a_table_past_a_limit_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        small(tmp_path / name, content)


def test_too_many_files_operators_or_unpacked_bytes_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="over 300 operators"):
        small(tmp_path / "a.csv", CLEAN, columns={"stop": {"sql": "||".join(["stop"] * 302)}})
    monkeypatch.setattr("tapmine.tables.workbook.MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacked"):
        small(workbook(tmp_path / "a.xlsx", {"A1": "card_id", "A2": "7" * 20_000}))
    monkeypatch.setattr("tapmine.tables.files.MAX_FILES", 1)
    with pytest.raises(InputError, match="over 1 files"):
        small(tmp_path)


def test_half_a_letter_in_a_json_name_is_no_column(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(b'{"\\ud800": 1}\n')
    with pytest.raises(InputError, match="no line is a JSON object"):
        read_table(tmp_path / "a.jsonl")


def test_an_accent_matches_however_it_is_stored(tmp_path):
    content = "card_id,arre\u0302t\n7,A\n".encode()
    assert small(tmp_path / "a.csv", content, columns={"stop": "arr\u00eat"}).rows() == [("7", "A")]


@pytest.mark.parametrize("pattern", ["*", "**/*.csv"])
def test_a_wildcard_skips_the_folders_that_a_writer_leaves_beside_its_data(tmp_path, pattern):
    folder = tmp_path / "_data [1]"
    (folder / "_temporary").mkdir(parents=True)
    for name in ("a.csv", "_temporary/b.csv"):
        (folder / name).write_bytes(CLEAN)
    table = Table.model_validate(pattern, context={"folder": folder})
    assert [file.path for file in find_files(table.path, "records")] == [str(folder / "a.csv")]


def test_hive_folders_are_columns_and_markers_are_not_tables(tmp_path):
    frame = pl.DataFrame(ROWS, ["card_id", "stop"], orient="row")
    frame.write_parquet(tmp_path / "a", partition_by="stop")
    for file in (tmp_path / "a").rglob("*.parquet"):
        pl.read_parquet(file).drop("stop").write_parquet(file)
    (tmp_path / "a" / "_SUCCESS").touch()
    assert small(tmp_path / "a").rows() == read_table(tmp_path / "a").rows() == ROWS


def test_ordinary_parquet_files_read_as_arrow_reads_them(shared):
    paths = sorted((shared / "reference" / "parquet").glob("*.parquet"))
    assert paths
    for path in paths:
        ours, theirs = read_table(path), pl.DataFrame(pa.parquet.read_table(path))
        rows = 2 if "int96" in path.name else ours.height  # The rest overflow nanoseconds.
        assert ours.head(rows).equals(theirs.head(rows)), path.name


cells = st.text('ab1 ,;"é', max_size=4).filter(lambda cell: cell.strip() == cell)


@given(
    rows=st.lists(st.tuples(cells.filter(bool), cells, cells), max_size=12),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    piece_rows=st.sampled_from([1, 3, 100]),
)
def test_csv_matches_the_csv_module_however_it_is_cut_into_pieces(
    tmp_path, rows, separator, ending, piece_rows
):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(["xyz", *rows])
    parts = chunks(tmp_path / "a.csv", text.getvalue().encode(), ["z", "x"], piece_rows)
    found = pl.concat(part.frame for part in parts).fill_null("").rows()
    assert found == [(z, x) for x, _, z in rows]
    assert [n for part in parts for n in part.row_numbers] == list(range(2, len(rows) + 2))


scraps = st.sampled_from([*(bytes([b]) for b in b',;"\n\r\t \0\xff1{}[]:*^$'), b"card_id", b"sep="])


@settings(max_examples=300)
@given(
    start=st.sampled_from([b"", CLEAN, JSON_LINES + b"\n"]),
    noise=st.lists(scraps, max_size=25),
    name=st.sampled_from(["a.csv", "a.csv", "a.jsonl", "a.csv.gz", "a.parquet"]),
)
def test_noise_gives_a_table_or_a_message(tmp_path, start, noise, name):
    (tmp_path / name).write_bytes(start + b"".join(noise))
    for read in (small, read_table):
        try:
            assert read(tmp_path / name).width
        except InputError as error:
            assert name in str(error)


def test_a_zip_that_cannot_be_opened_is_to_be_unpacked(tmp_path):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.csv", CLEAN)
        archive.getinfo("inner.csv").compress_type = 9  # Deflate64, as Windows packs large files.
    with pytest.raises(InputError, match="unpack it"):
        small(tmp_path / "a.zip", buffer.getvalue())


def test_a_column_name_is_never_a_pattern(tmp_path):
    (chunk,) = chunks(tmp_path / "a.csv", b"^a$,b\n1,2\n", ["b"])
    assert chunk.frame.rows() == [("2",)]
    assert read_table(tmp_path / "a.csv").columns == ["^a$", "b"]


def test_epoch_microseconds_written_as_floats_are_times(tmp_path):
    (chunk,) = chunks(tmp_path / "a.jsonl", b'{"time": 1.7105115e+15}\n', ["time"])
    assert parse_times(chunk.frame["time"], "time").dt.epoch("s").to_list() == [1710511500]
