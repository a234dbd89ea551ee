"""Write a table for a user: whole or not at all, and with text that stays text."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import polars as pl
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from tapmine.errors import InputError

FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
PLAIN_NUMBER = r"^\s*[+-]?(\d[\d.,]*|\.\d+)?([eE][+-]?\d+)?\s*$"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft, readable by its owner alone, that replaces `path` if all goes well."""
    draft = path.with_name(f".{uuid4().hex}.tmp{path.suffix}")
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "Is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(mode=0o600)
    except (
        PermissionError,
        FileExistsError,
        NotADirectoryError,
        IsADirectoryError,
        FileNotFoundError,
    ) as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Name another file."
        ) from None
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def check_output(path: Path) -> None:
    if path.suffix.lower() not in (".parquet", ".csv"):
        raise InputError(f"{path}: name a file that ends in .parquet or .csv.")


def _defused(text: pl.Expr) -> pl.Expr:
    """Put a quote before text that a spreadsheet would run as a formula."""
    is_formula = text.str.contains(FORMULA_START) & ~text.str.contains(PLAIN_NUMBER)
    return pl.when(is_formula).then("'" + text).otherwise(text)


def _for_csv(table: pl.LazyFrame) -> pl.LazyFrame:
    schema = table.collect_schema()
    names = pl.DataFrame({"name": schema.names()}).select(_defused(pl.col("name"))).to_series()
    columns = []
    for index, dtype in enumerate(schema.dtypes()):
        column = pl.nth(index)
        if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
            column = _defused(column.cast(pl.List(pl.String)).list.join("; "))
        elif dtype.is_nested():
            column = pl.struct(column).struct.json_encode()
        elif dtype == pl.Binary:
            column = column.bin.encode("hex")
        elif dtype == pl.Duration:
            column = column.dt.to_string("iso")
        elif dtype in (pl.String, pl.Categorical, pl.Enum):
            column = _defused(column.cast(pl.String))
        columns.append(column.alias(names[index]))
    return table.select(columns)


def write_table(table: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write `table` as Parquet or CSV, by the ending of `path`."""
    check_output(path)
    with replacing(path) as draft:
        if path.suffix.lower() == ".csv":
            _for_csv(table.lazy()).sink_csv(draft)
        else:
            table.lazy().sink_parquet(draft, compression="lz4", statistics=False)


def write_numbers(
    batches: Iterable[pl.DataFrame],
    schema: pl.Schema,
    path: Path,
    empty: Collection[str],
    repetitive: Collection[str],
) -> None:
    """Write a long table of numbers as Parquet. Only the `empty` columns may hold nulls.

    Of the floats, only the `repetitive` are compressed: the rest shrink little, and slowly.
    """
    uncopied = pl.CompatLevel.newest()
    fields = pl.DataFrame(schema=schema).to_arrow(compat_level=uncopied).schema
    fields = pa.schema(field.with_nullable(field.name in empty) for field in fields)
    whole = [name for name, dtype in schema.items() if dtype.is_integer() or dtype == pl.Date]
    packed = [name for name, dtype in schema.items() if dtype == pl.String or name in repetitive]
    options = {
        "compression": dict.fromkeys(schema, "none") | dict.fromkeys(packed, "snappy"),
        "column_encoding": dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        "use_dictionary": False,
        "write_statistics": False,
        "write_batch_size": 1 << 15,
        "max_rows_per_page": 1 << 18,  # The system takes large writes more quickly.
        "store_schema": False,
    }
    with (
        replacing(path) as draft,
        # Appending, because ext4 makes a file that was truncated wait for the disk as it closes.
        pa.OSFile(str(draft), "a") as file,
        pq.ParquetWriter(file, fields, **options) as writer,
    ):
        for batch in batches:
            table = batch[schema.names()].to_arrow(compat_level=uncopied)
            writer.write_table(pa.table(table.columns, schema=fields))


def with_results(table: pl.DataFrame, results: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Return `table` plus `results`, and a note on each input column renamed to make room."""
    notes = []
    for name in results.columns:
        if name in table.columns:
            spare = f"{name}_input"
            while spare in table.columns:
                spare += "_input"
            table = table.rename({name: spare})
            notes.append(f"The input's column {name!r} is kept as {spare!r}.")
    return table.hstack(results), notes
