import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tapmine.casework.columns import read_column, read_columns
from tapmine.casework.synonyms import load_synonyms
from tapmine.errors import InputError

SYNONYMS = load_synonyms()
PIECES = "5|10|180|1.8|0|'|\"|ft|m|cm|s|-|+|,|.| |late |over |twenty |tall|1e999|\u0663|\u00b2|\0"


def read(trait, *cells, synonyms=SYNONYMS):
    return read_column(pl.Series(trait, cells), synonyms, is_prose=True)


def words(column):
    return [[column.labels[i] for i in np.flatnonzero(row > 0)] for row in column.encoded()]


@pytest.mark.parametrize(
    ("trait", "value", "spellings"),
    [
        ("age", 25, "25|25.0|about 25|~25|25ish|20-30|20 to 30|25 yrs|25yo|twenty-five|mid 20s"),
        ("age", 25, "mid-twenties|20 \u2013 30|approx. 25|c.25|twenty five|25 years old"),
        ("age", 34.5, "30s|30's|thirties|thirtes|thirty-something|in his 30s"),
        ("age", 30, "late 20s to early 30s|late 20s/early 30s|thirty|twenty to forty"),
        ("age", 26.5, "mid to late 20s|mid-late twenties"),
        ("age", 54, "50+|over 50|>50"),
        ("age", 48, "middle-aged|Middle aged|midle aged"),
        ("age", 18, "late teens"),
        ("height", 180, "180|180cm|1.8m|1,80 m|1m80|1.80|175-185|175cm - 185cm|1.75-1.85m|1800mm"),
        ("height", 177.8, "5'10\"|5'10|5\u201910\u201d|5ft 10in|5 foot 10|5-10|70 in|70|5ft10"),
        ("height", 177.8, "five foot ten|5' 10''|5'8-6'0|5'9\"-5'11\"|5'9-11|5 ft. 10 in.|5'-10\""),
        ("height", 177.8, "5ft 8 - 6ft|5 feet, 10 inches|5.10|about 5'10|5'8\" to 6'"),
        ("height", 182.88, "6ft|6'|six foot|6|6 ft 0 in|6.0 ft"),
        ("height", 167.64, "5.5 ft|5ft-6ft|5'-6'"),
        ("height", 186.5, "tall|TALL|quite tall|tal"),
        ("accomplices", 0, "0|none|alone|no|on his own|Alnoe"),
        ("accomplices", 2, "2|two|with 2 others|1-3|group of three"),
    ],
)
def test_a_figure_a_range_or_a_word_gives_the_same_value(trait, value, spellings):
    cells = spellings.split("|")
    values = dict(zip(cells, read(trait, *cells)[0].values, strict=True))
    assert values == pytest.approx(dict.fromkeys(cells, value))


def test_a_vague_word_is_trusted_less_than_a_figure():
    errors = read("height", "186", "180-192", "tall")[0].errors
    assert errors[0] < errors[1] < errors[2]


def test_what_cannot_be_read_is_a_gap_and_is_counted():
    (ages,) = read("age", "", None, "?", "N/A", "not seen", "999", "-1", "blue", "0")
    assert not ages.is_known.any()
    assert ages.unread == 4


def test_abbreviations_and_misspellings_are_one_value():
    cells = "Birmingham", "Bham", "B'ham", "brummie accent", "Birmingam", " BRIMINGHAM "
    assert words(read("accent", *cells)[0]) == [["birmingham"]] * 6
    assert words(read("accent", "Cornish", "cornish", "Cornsh")[0]) == [["cornish"]] * 3
    assert words(read("Gender", "M", "female", "femal", "male")[0]) == [
        [value] for value in ("male", "female", "female", "male")
    ]


def test_one_hair_column_gives_colour_and_length():
    colour, length = read("Hair", "short, dark brown", "long", "dark")
    assert words(colour) == [["brown"], [], ["black", "brown"]]
    assert words(length) == [["short"], ["long"], []]


def test_every_two_categories_are_equally_far_apart():
    rows = read("build", "slim", "medium", "heavy")[0].encoded()
    assert {np.linalg.norm(rows[a] - rows[a - 1]) for a in range(3)} == {np.float32(2**0.5)}


def test_a_user_adds_synonyms_without_losing_the_others(tmp_path):
    path = tmp_path / "words.yaml"
    path.write_text("words: {accent: {birmingham: [yam yam]}}\nranges: {age: {young: [10, 20]}}")
    synonyms = load_synonyms(path)
    assert words(read("accent", "Yam-Yam", "bham", synonyms=synonyms)[0]) == [["birmingham"]] * 2
    assert read("age", "young", synonyms=synonyms)[0].values[0] == 15
    path.write_text("word: {}")
    with pytest.raises(InputError, match="Did you mean 'words'"):
        load_synonyms(path)


@settings(max_examples=150)
@given(st.lists(st.sampled_from(PIECES.split("|"))).map("".join) | st.text())
def test_any_cell_is_a_plausible_value_or_a_gap(cell):
    for trait, least, most in (("age", 1, 110), ("height", 110, 230), ("accomplices", 0, 30)):
        (value,) = read(trait, cell)[0].values
        assert np.isnan(value) or least <= value <= most
    (accent,) = read("accent", cell)
    assert np.nansum(accent.encoded()) == pytest.approx(float(accent.is_known[0]))


def test_a_sentence_gives_its_traits_and_fills_only_gaps():
    table = pl.DataFrame(
        {
            "Description": [
                "Man in his late 20s, about 5'10\", skinny, short dark hair, Bham accent, alone",
                "Tall, medium build, aged 40-50, bald, spoke with an Irish accent; two others",
            ],
            "age": ["", "60"],
        }
    )
    columns = read_columns(table, [], SYNONYMS, "test").columns
    assert {column.name: column.readings().to_list() for column in columns} == {
        "accent": ["birmingham", "irish"],
        "accomplices": [0, 2],
        "age": [28, 60],
        "build": ["slim", "medium"],
        "hair_colour": ["black or brown", "bald"],
        "hair_length": ["short", "bald"],
        "height": [177.8, 186.5],
    }


def test_only_the_start_of_an_endless_cell_is_read():
    (build,) = read("build", "." * 70 + " slim", "." * 80 + " slim")
    assert build.readings().to_list() == ["slim", None]
    sentences = [f"Tall, bald, {'etc ' * words}with an Irish accent" for words in (200, 250)]
    columns = read_columns(pl.DataFrame({"description": sentences}), [], SYNONYMS, "test").columns
    assert {c.name: c.readings().to_list() for c in columns}["accent"] == ["irish", None]
