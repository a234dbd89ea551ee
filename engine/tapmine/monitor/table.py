"""Turn the columns of a user's table into series, and the charts back into its rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.detect.columns import named_column, read_values
from tapmine.errors import InputError
from tapmine.monitor.series import Charted, Series
from tapmine.tables.ids import id_labels
from tapmine.tables.numbers import is_empty, parse_numbers
from tapmine.tables.times import parse_times

YES_NO = {"true": "1", "false": "0", "yes": "1", "no": "0"}
FAMILY_NEEDS = {"bernoulli": "0 or 1", "poisson": "a count: whole, and not below 0"}


@dataclass(frozen=True)
class Arranged:
    rows: pl.DataFrame  # `row`, `group`, `time` and `value` in the order of `series`.
    series: Series


def _values(table: pl.DataFrame, name: str, family: str | None, where: str) -> pl.Series:
    cells, place = named_column(table, name, where)
    if cells.dtype == pl.String:
        words = cells.str.strip_chars().str.to_lowercase()
        cells = words.replace_strict(YES_NO, default=cells)
    values = read_values(cells, place)
    if family in FAMILY_NEEDS:
        misfits = (values < 0) | (values % 1 != 0) | ((values > 1) & (family == "bernoulli"))
        if len(bad := misfits.arg_true()):
            raise InputError(
                f"{place}, data row {bad[0] + 1}: {values[bad[0]]:g} is not "
                f"{FAMILY_NEEDS[family]}. Mend the cell, or choose another --family."
            )
    return values


def _times(cells: pl.Series, where: str, time_format: str | None) -> pl.Series:
    """Return dates and times as such, and years or any other numbers as numbers."""
    if cells.dtype in (pl.Duration, pl.Time):
        return cells.to_physical()
    if cells.dtype == pl.String and not time_format:
        cells = cells.str.strip_chars().str.replace(r"^(\d{4}-\d\d)$", "$1-01")
    times = parse_times(cells, where, time_format, setting="--time-format", dates_too=True)
    if time_format or cells.dtype.is_temporal() or not times.has_nulls():
        return times
    numbers = parse_numbers(cells, where)
    return numbers if numbers.count() > times.count() else times


def _ticks(rows: pl.DataFrame) -> np.ndarray:
    """Count time in each series' usual steps, so that an absent row does not shift the cycle."""
    gap = pl.col("time").to_physical().cast(pl.Float64).diff()
    gaps = rows.select("group", gap=pl.when(pl.col("group").diff() == 0).then(gap).otherwise(0))
    usual = pl.when(pl.col("gap") > 0).then("gap").quantile(0.5, "lower").over("group")
    steps = (pl.col("gap") / usual).round().fill_null(0).clip(0, 1e9).cast(pl.Int64)
    return gaps.select(steps.cum_sum().over("group")).to_series().to_numpy(writable=True)


def arrange(
    table: pl.DataFrame,
    where: str,
    value: str,
    family: str | None,
    time: str | None,
    time_format: str | None,
    by: list[str],
) -> Arranged:
    """Order the rows that have a value by series and time. Rows of one time keep their order."""
    rows = _values(table, value, family, where).to_frame("value").with_row_index("row")
    rows = rows.with_columns(time=pl.col("row") + 1, group=pl.lit(0, pl.Int64))
    if time:
        cells, place = named_column(table, time, where)
        rows = rows.with_columns(time=_times(cells, place, time_format))
        if len(bad := (rows["time"].is_null() & rows["value"].is_not_null()).arg_true()):
            found = "an empty cell" if is_empty(cells)[bad[0]] else f"{cells[bad[0]]!r:.40}"
            raise InputError(
                f"{place}, data row {bad[0] + 1}: {found} is not a time or a number. Mend it, "
                "give --time-format, or leave out --time to take the rows as they come."
            )
    for name in by:
        cells, place = named_column(table, name, where)
        labels = cells if cells.dtype.is_temporal() else id_labels(cells, place)
        within = labels.rank("dense").fill_null(0).cast(pl.Int64)
        group = pl.col("group") * (table.height + 1) + within
        rows = rows.with_columns(group.rank("dense").cast(pl.Int64))
    rows = rows.drop_nulls("value").sort("group", "time", "row")
    lengths = rows["group"].rle().struct.field("len").to_numpy()
    offsets = np.append(0, lengths.cumsum(dtype=np.int64))
    return Arranged(rows, Series(offsets, rows["value"].to_numpy(writable=True), _ticks(rows)))


def row_names(table: pl.DataFrame, names: list[str], where: str) -> pl.Series:
    """Return each row's cells in some columns, as text to show."""

    def as_text(cells: pl.Series, place: str) -> pl.Series:
        if cells.dtype == pl.Duration:
            return cells.dt.to_string("polars")
        return id_labels(cells, place) if cells.dtype == pl.Binary else cells.cast(pl.String)

    texts = [as_text(*named_column(table, name, where)).fill_null("") for name in names]
    blank = pl.repeat("", table.height, eager=True)
    return pl.select(pl.concat_str(texts or blank, separator=", ")).to_series()


def in_table_order(arranged: Arranged, charted: Charted, height: int) -> pl.DataFrame:
    """A row with no value has no statistic and no alarm."""
    statistic, alarm = np.full(height, np.nan), np.zeros(height, dtype=bool)
    rows = arranged.rows["row"].to_numpy()
    statistic[rows], alarm[rows] = charted.statistic, charted.alarm
    return pl.DataFrame({"statistic": statistic, "alarm": alarm}, nan_to_null=True)
