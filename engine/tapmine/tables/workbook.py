"""Excel workbooks, which are small enough to read whole."""

import logging
import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import BytesIO

import fastexcel
import polars as pl

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.tables.files import DAMAGE, File
from tapmine.tables.header import MAX_TITLE_ROWS, find_header, name_columns
from tapmine.tables.pieces import Chunk, number_rows

MAX_UNPACKED_BYTES = 500 * 10**6
MAX_CELLS = 30 * 10**6
EXCEL_DIGITS = 15
LONG_NUMBER = rf"^-?\d{{{EXCEL_DIGITS + 1},}}$"
LAST_CELL = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>\s*<[fvi]')
logging.getLogger("fastexcel.types.dtype").setLevel(logging.ERROR)  # It warns of each empty column.


@dataclass(frozen=True)
class SheetSlice:
    frame: pl.DataFrame
    numbers: pl.Series
    rows: int
    file_bytes: int

    def decode(self) -> Chunk:
        return Chunk(self.frame, self.numbers.to_numpy())


class WorkbookReader:
    """Reads the sheet with the most wanted names, or else the first that holds anything."""

    def __init__(self, file: File, table: Table, wanted: Collection[str]) -> None:
        self.file = file
        try:
            book = fastexcel.read_excel(_content(file))
            heads = {name: _head(book, name) for name in book.sheet_names}
            wanted = wanted if table.header is True else ()
            fits = {name: find_header(rows, wanted) for name, rows in heads.items() if rows}
            if not fits:
                raise InputError(f"{file.path}: every sheet is empty. Name another file.")
            sheet = max(fits, key=lambda name: fits[name][1])
            index = fits[sheet][0]
            skipped = index + (table.header is True)
            cells = _cells(book, sheet, skipped)
        except (fastexcel.FastExcelError, RuntimeError, *DAMAGE) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(
                f"{file.path}: not a readable workbook ({cause}). Save it again, as xlsx or CSV."
            ) from None
        self.names = name_columns(heads[sheet][index], table.header, file.path)
        frame = pl.DataFrame(dict(zip(self.names, cells, strict=True)))
        is_row = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        self.frame = frame.filter(is_row)
        self.numbers = pl.Series(number_rows(skipped + 1, frame.height)).filter(is_row)

    def pieces(self, columns: Sequence[str], rows: int) -> Iterator[SheetSlice]:
        starts = range(0, max(1, self.frame.height), rows)
        for start in starts:
            part = self.frame[list(columns)].slice(start, rows)
            numbers = self.numbers.slice(start, rows)
            yield SheetSlice(part, numbers, part.height, self.file.size // len(starts))


def _content(file: File) -> bytes:
    with file.open() as raw:
        content = raw.read(MAX_UNPACKED_BYTES + 1)
    parts = zipfile.ZipFile(BytesIO(content)) if zipfile.is_zipfile(BytesIO(content)) else None
    members = parts.infolist() if parts else []
    if max(len(content), sum(member.file_size for member in members)) > MAX_UNPACKED_BYTES:
        raise InputError(f"{file.path}: over 500 MB unpacked. Save it as CSV.")
    sheets = (parts.read(m) for m in members if parts and m.filename.startswith("xl/worksheets/"))
    # A sheet is held as a full grid. Its stated corner is quick to find, but counts mere formats.
    if any(_area(xml, LAST_CELL) > MAX_CELLS < _area(xml, FILLED_CELL) for xml in sheets):
        raise InputError(
            f"{file.path}: a sheet spans over {MAX_CELLS:,} cells. Delete any stray cell far from "
            "the table, or save it as CSV."
        )
    return content


def _area(xml: bytes, cell: re.Pattern[bytes]) -> int:
    """Count the cells from A1 to the farthest row and column that `cell` finds."""
    rows = columns = 0
    for found in cell.finditer(xml):
        column = sum((letter - 64) * 26**place for place, letter in enumerate(found[1][::-1]))
        rows, columns = max(rows, int(found[2])), max(columns, column)
    return rows * columns


def _cells(book: fastexcel.ExcelReader, sheet: str, skipped: int) -> list[pl.Series]:
    """Return each column as the text that a CSV file would hold, so that both read alike."""
    load = partial(book.load_sheet, sheet, header_row=None, skip_rows=skipped)
    columns = list(map(_as_text, load(schema_sample_rows=None).to_polars()))
    if any(text.str.contains(LONG_NUMBER).any() for text in columns):
        # Only a cell that holds a number, and not its digits as text, has a truth value.
        for text, truth in zip(columns, load(dtypes="boolean").to_polars(), strict=True):
            rows = (text.str.contains(LONG_NUMBER) & truth.is_not_null()).arg_true()
            # Excel drops further digits. In this spelling, an id that lost them is refused.
            text.scatter(rows, pl.Series([f"{float(n):.14E}" for n in text[rows]], dtype=pl.String))
    return columns


def _head(book: fastexcel.ExcelReader, sheet: str) -> list[list[str]]:
    top = book.load_sheet(
        sheet, header_row=None, skip_rows=0, n_rows=MAX_TITLE_ROWS, dtypes="string"
    )
    return [[cell or "" for cell in row] for row in top.to_polars().rows()]


def _as_text(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_float():
        longest = pl.Series(
            [f"{n:.0f}" if n and abs(n) >= 10**EXCEL_DIGITS else None for n in cells]
        )
        return longest.cast(pl.String).fill_null(cells.cast(pl.String).str.strip_suffix(".0"))
    if cells.dtype == pl.Datetime:
        if (cells.dt.year() < 1900).all():
            return cells.dt.to_string("%H:%M:%S")
        is_date = (cells == cells.dt.truncate("1d")).all()
        return cells.dt.to_string("%Y-%m-%d" if is_date else "%Y-%m-%d %H:%M:%S%.f")
    return cells.cast(pl.String) if cells.dtype != pl.Duration else cells.dt.to_string("iso")
