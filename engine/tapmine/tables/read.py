"""Open any table and map its columns to roles."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tapmine.errors import InputError, suggest
from tapmine.job.base import Table
from tapmine.tables.delimited import CsvReader
from tapmine.tables.files import File, find_files
from tapmine.tables.header import find_column as find_column
from tapmine.tables.header import looks_like_data
from tapmine.tables.ids import binary_text
from tapmine.tables.jsonlines import JsonLinesReader
from tapmine.tables.parquet import ParquetReader
from tapmine.tables.pieces import Chunk, Piece, Reader
from tapmine.tables.sql import Formula, parse_sql
lazy from tapmine.tables.workbook import WorkbookReader

SOURCE_FILE = "source_file"
WHOLE_TABLE_BATCH_ROWS = 1 << 21


def open_reader(
    file: File, table: Table, wanted: Collection[str], setting: str, pad_rows: bool = False
) -> Reader:
    """Open `file`. The `wanted` names help to tell a header from a title above it."""
    if file.format == "parquet":
        return ParquetReader(file, keeps_types=pad_rows)
    if file.format == "jsonl":
        return JsonLinesReader(file, table.encoding, setting)
    if file.format == "xlsx":
        return WorkbookReader(file, table, wanted)
    return CsvReader(file, table, wanted, setting, pad_rows)


@dataclass(frozen=True)
class MappedPiece:
    """A piece of a file, with what turns its columns into roles."""

    file: File
    piece: Piece
    inputs: dict[str, int | str | None]  # By the names that the job uses: a column, or a constant.
    roles: dict[str, str | Formula]

    def decode(self) -> Chunk:
        chunk = self.piece.decode()
        inputs = pl.DataFrame(
            {
                name: chunk.frame.to_series(given)
                if isinstance(given, int)
                else pl.repeat(given, chunk.frame.height, dtype=pl.String, eager=True)
                for name, given in self.inputs.items()
            },
            height=chunk.frame.height,
        )
        columns = {
            role: inputs[how] if isinstance(how, str) else how.evaluate(inputs, self.file.path)
            for role, how in self.roles.items()
        }
        frame = pl.DataFrame({role: _plain(cells) for role, cells in columns.items()})
        return Chunk(frame, chunk.row_numbers, chunk.malformed_rows)


def _plain(cells: pl.Series) -> pl.Series:
    """Set aside the types that only say how a file was written."""
    is_usual = cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Datetime)
    if not is_usual and cells.null_count() == len(cells):
        return pl.Series(dtype=pl.String).clear(len(cells))
    return binary_text(cells) if cells.dtype == pl.Binary else cells


def map_pieces(
    file: File,
    table: Table,
    required: Sequence[str],
    optional: Sequence[str],
    setting: str,
    rows: int,
    pad_rows: bool = False,
) -> Iterator[MappedPiece]:
    """Yield pieces of `file` that decode to a column for each role that it has."""
    sources = {role: table.columns.get(role, role) for role in (*required, *optional)}
    roles = {
        role: how if isinstance(how, str) else parse_sql(how.sql, f"{setting}.columns.{role}")
        for role, how in sources.items()
    }
    needs = {
        role: [how] if isinstance(how, str) else how.expression.meta.root_names()
        for role, how in roles.items()
    }
    wanted = {name for names in needs.values() for name in names}
    reader = open_reader(file, table, wanted, f"{setting}.encoding", pad_rows)
    constants = {SOURCE_FILE: file.path, **file.hive_values}
    inputs: dict[str, int | str | None] = {}
    columns: list[str] = []
    missing: dict[str, str] = {}
    for role, names in needs.items():
        for name in names:
            if found := find_column(name, reader.names, file.path):
                columns += [found] * (found not in columns)
                inputs[name] = columns.index(found)
            elif found := find_column(name, constants, file.path):
                inputs[name] = constants[found]
            elif role in required or role in table.columns:
                missing[name] = f"{setting}.columns.{role}"
            else:
                del roles[role]
    if missing:
        raise _no_columns(file, missing, reader.names, setting)
    for piece in reader.pieces(columns or reader.names[:1], rows):
        yield MappedPiece(file, piece, inputs, roles)


def _no_columns(file: File, missing: dict[str, str], names: list[str], setting: str) -> InputError:
    # Without a header the first row is data, which may hold a card id.
    if file.format != "parquet" and looks_like_data(names):
        choices = f"its column. The first row looks like data: if so, set {setting}.header"
    else:
        choices = f"one of: {', '.join(names[:60])}"
    lines = (f"{file.path}: no column {n!r}. Set {key} to {choices}." for n, key in missing.items())
    return InputError("\n".join(lines))


def _whole(chunk: Chunk, file: File) -> pl.DataFrame:
    if chunk.malformed_rows:
        fault = (
            "not a JSON object. Mend the line."
            if file.format == "jsonl"
            else "more cells than the header has. Put quotes round a cell that holds the separator."
        )
        raise InputError(f"{file.path}, row {chunk.malformed_rows[0]}: {fault}")
    return chunk.frame


def _stack(frames: list[pl.DataFrame], where: str) -> pl.DataFrame:
    try:
        return pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{where}: its files give one column unlike types. Name one file."
        ) from None


def read_roles(
    table: Table, required: Sequence[str], optional: Sequence[str], setting: str
) -> pl.DataFrame:
    """Read a small table whole: the roles that it has, plus `file` and `row` for messages."""
    for role in table.columns:
        if role not in (*required, *optional):
            hint = suggest(role, (*required, *optional))
            raise InputError(f"{setting}.columns.{role} is not a role of this table. {hint}")
    files = find_files(table.path, setting)
    return _stack([read_file_roles(f, table, required, optional, setting) for f in files], setting)


def read_file_roles(
    file: File, table: Table, required: Sequence[str], optional: Sequence[str], setting: str
) -> pl.DataFrame:
    pieces = map_pieces(file, table, required, optional, setting, WHOLE_TABLE_BATCH_ROWS, True)
    return pl.concat(
        _whole(chunk, file).with_columns(file=pl.lit(file.path), row=pl.Series(chunk.row_numbers))
        for chunk in map(MappedPiece.decode, pieces)
    )


def named_table(path: Path, encoding: str) -> Table:
    """Describe a table that is named on the command line."""
    try:
        return Table(path=(str(path),), encoding=encoding)
    except ValueError:
        raise InputError(f"--encoding {encoding}: not a text encoding. Try cp1252.") from None


def read_table(path: Path, wanted: Collection[str] = (), encoding: str = "utf-8") -> pl.DataFrame:
    """Read every column of a table named on the command line. Only Parquet's are not text."""
    table = named_table(path, encoding)
    frames = []
    for file in find_files(table.path, "TABLE"):
        reader = open_reader(file, table, wanted, "--encoding", pad_rows=True)
        folders = {
            name: pl.lit(value, pl.String)
            for name, value in file.hive_values.items()
            if name not in reader.names and f"{name}=" not in table.path[0]
        }
        for piece in reader.pieces(reader.names, WHOLE_TABLE_BATCH_ROWS):
            frames.append(_whole(piece.decode(), file).with_columns(**folders))
    return _stack(frames, str(path))
