"""CSV files. Every cell is read as text, because type inference merges long or zero-led ids."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import numpy as np
import polars as pl
lazy import pyarrow as pa
lazy import pyarrow.csv

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.tables.files import File
from tapmine.tables.header import MAX_TITLE_ROWS, find_header, name_columns
from tapmine.tables.lines import count_byte, open_lines, read_lines, wrong_encoding
from tapmine.tables.pieces import Chunk, number_rows
from tapmine.tables.quotes import MOST_LINES_IN_A_CELL, requote_strays, unspace_quotes

SEPARATORS = ",;\t|"
HEAD_BYTES = 1 << 16
MOST_BLOCK_BYTES = 30 << 20  # The allocator would map fresh pages for each larger one.
LONGEST_CELL = 131_000  # The csv module refuses longer ones.
# A longer table was not typed by hand, so a last row that is short has been cut off.
MOST_TYPED_ROWS = 200


def _cells(line: str, separator: str) -> list[str]:
    rows = csv.reader([line[:LONGEST_CELL]], delimiter=separator, skipinitialspace=True)
    return next(rows, [])


class CsvReader:
    """With `pad_rows`, a row may leave out its last cells, as people and GTFS feeds do."""

    def __init__(
        self, file: File, table: Table, wanted: Collection[str], setting: str, pad_rows: bool
    ) -> None:
        self.file, self.encoding, self.setting = file, table.encoding, setting
        self.pad_rows = pad_rows
        with open_lines(file, table.encoding, setting) as (stream, _):
            head = read_lines(stream, HEAD_BYTES, file)
            text = head.decode("utf-8-sig")
        if "\0" in text.partition("\n")[0] or text.count("\0") > 10:
            raise wrong_encoding(file, table.encoding, setting)
        if not text.strip():
            raise InputError(f"{file.path}: the file is empty. Copy it again, or move it away.")
        lines = list(islice(io.StringIO(text, newline=""), MAX_TITLE_ROWS))
        self.line_bytes = len(head) // max(1, head.count(b"\n") or head.count(b"\r")) + 1
        declared = re.match(r'"?sep=([!#-~\t])"?[,;]*\s*$', lines[0], re.IGNORECASE)  # By Excel.
        wanted = wanted if table.header is True else ()

        def split(separator: str) -> list[list[str]]:
            rows = [_cells(line, separator) for line in lines]
            return [[], *rows[1:]] if declared else rows

        def fit(separator: str) -> tuple[int, int, int]:
            rows = split(separator)
            index, hits = find_header(rows, wanted)
            width = len(rows[index])
            return hits, sum(len(row) == width > 1 for row in rows), width

        present = [separator for separator in SEPARATORS if separator in text]
        self.separator = declared[1] if declared else max(present, key=fit, default=",")
        rows = split(self.separator)
        index, _ = find_header(rows, wanted)
        self.names = name_columns(_as_wide_as_rows(rows[index:]), table.header, file.path)
        if not self.names:
            raise InputError(
                f"{file.path}: no header in its first {MAX_TITLE_ROWS} lines. Add one."
            )
        self.skipped_lines = index + (table.header is True)
        bom_bytes = 3 * head.startswith(b"\xef\xbb\xbf")
        self.skipped_bytes = bom_bytes + len("".join(lines[: self.skipped_lines]).encode())

    def pieces(self, columns: Sequence[str], rows: int) -> Iterator[CsvBlock]:
        # Memory goes by bytes and by cells, so a piece has fewer rows when they are wide.
        size = rows * max(1, min(self.line_bytes, 96, self.line_bytes * 12 // len(self.names)))
        size = min(size, MOST_BLOCK_BYTES)
        first_line, position = self.skipped_lines + 1, 0
        with open_lines(self.file, self.encoding, self.setting) as (stream, raw):
            stream.read(self.skipped_bytes)
            block = read_lines(stream, size, self.file)
            while True:
                # An odd number of quotes may mean that the block ends inside a cell.
                if b'"' in block and count_byte(block, b'"') % 2:
                    block += _through_next_quote(stream, self.file)
                lines = count_byte(block, b"\n") or count_byte(block, b"\r")
                done = raw.tell()
                yield CsvBlock(self, columns, block, first_line, lines, done - position)
                first_line, position = first_line + lines, done
                if not (block := read_lines(stream, size, self.file)):
                    return


def _as_wide_as_rows(rows: list[list[str]]) -> list[str]:
    """Return the header, widened or narrowed where only it or only the rows end in a separator."""
    header, *below = rows
    usual = Counter(len(row) for row in below if row).most_common(1)
    width = usual[0][0] if usual else len(header)
    beyond = (cell for row in rows for cell in row[min(width, len(header)) :])
    return header if any(map(str.strip, beyond)) else (header + [""] * width)[:width]


def _through_next_quote(stream: IO[bytes], file: File) -> bytes:
    lines = []
    for _ in range(MOST_LINES_IN_A_CELL):
        lines.append(read_lines(stream, 0, file))
        if lines[-1].count(b'"') % 2:
            break
    return b"".join(lines)


@dataclass(frozen=True)
class CsvBlock:
    reader: CsvReader
    columns: Sequence[str]
    text: bytes
    first_line: int
    rows: int
    file_bytes: int

    @property
    def _is_open_ended(self) -> bool:
        return bool(self.text) and not self.text.endswith((b"\n", b"\r"))

    def decode(self) -> Chunk:
        frame = self._parse_regular()
        if frame is not None:
            chunk = Chunk(frame, number_rows(self.first_line, frame.height))
        else:
            chunk = self._decode_any(self.columns)
        if _blank_rows(chunk.frame) is None:
            return chunk
        # Only a row that is empty in the unmapped columns too is no row at all.
        is_blank = _blank_rows(self._decode_any(self.reader.names).frame)
        if is_blank is None:
            return chunk
        numbers = chunk.row_numbers[~is_blank.to_numpy()]
        return Chunk(chunk.frame.filter(~is_blank), numbers, chunk.malformed_rows)

    def _parse_regular(self) -> pl.DataFrame | None:
        """Parse with Polars, which is quicker, where no cell is quoted and every row is whole."""
        names, separator = self.reader.names, self.reader.separator
        rows = self.rows + self._is_open_ended
        if b'"' in self.text or len(names) < 2 or not rows:
            return None
        try:
            frame = pl.read_csv(
                self.text,
                has_header=False,
                schema=dict.fromkeys(names, pl.String),
                separator=separator,
                quote_char=None,
            )
        except pl.exceptions.PolarsError:
            return None
        # Polars refuses a long row when it reads every column, and pads a short one with null.
        is_whole = not frame.to_series(-1).has_nulls() or (
            count_byte(self.text, separator.encode()) == rows * (len(names) - 1)
        )
        return frame[list(self.columns)] if is_whole and frame.height == rows else None

    def _decode_any(self, columns: Sequence[str]) -> Chunk:
        separator = self.reader.separator.encode()
        text = unspace_quotes(self.text, separator)
        frame, ragged = self._parse(text, columns)
        is_merged = frame.height + len(ragged) < self.rows + self._is_open_ended
        if is_merged or count_byte(text, b'"') % 2:
            text = requote_strays(text, separator, len(self.reader.names))
            frame, ragged = self._parse(text, columns)
        count = frame.height + len(ragged)
        numbers = number_rows(self.first_line, count)
        filler = self.reader.separator + ' \t"\x1a'
        filled = {row: line for row, line in ragged.items() if line.strip(filler)}
        if count - 1 in filled and self._is_open_ended:
            self._refuse_if_cut_off(filled, int(numbers[-1]))
        mended = self._mend(filled)
        kept = np.delete(numbers, list(ragged))
        if mended:
            more = pl.DataFrame(
                list(mended.values()), dict.fromkeys(self.reader.names, pl.String), orient="row"
            )
            kept = np.append(kept, numbers[list(mended)])
            frame, kept = pl.concat([frame, more[list(columns)]])[kept.argsort()], np.sort(kept)
        return Chunk(frame, kept, [int(numbers[row]) for row in filled if row not in mended])

    def _mend(self, ragged: dict[int, str]) -> dict[int, list[str | None]]:
        """Return the rows that differ from the header only by empty cells at the end."""
        width, mended = len(self.reader.names), {}
        for row, line in ragged.items():
            is_one_line = len(line) < LONGEST_CELL and not re.search("[\r\n]", line)
            cells = _cells(line, self.reader.separator) if is_one_line else []
            is_wide_enough = len(cells) >= (1 if self.reader.pad_rows else width)
            if is_wide_enough and not any(map(str.strip, cells[width:])):
                mended[row] = [cell or None for cell in (cells + [""] * width)[:width]]
        return mended

    def _refuse_if_cut_off(self, ragged: dict[int, str], number: int) -> None:
        is_short = 0 < ragged[max(ragged)].count(self.reader.separator) < len(self.reader.names) - 1
        may_be_meant = self.reader.pad_rows and (len(ragged) > 1 or number <= MOST_TYPED_ROWS)
        if is_short and not may_be_meant:
            raise InputError(
                f"{self.reader.file.path}: the file is cut off in the middle of line {number}. "
                "Copy it again, or delete that line."
            )

    def _parse(self, text: bytes, columns: Sequence[str]) -> tuple[pl.DataFrame, dict[int, str]]:
        """Return the rows with the right number of cells, and the others by index."""
        reader = self.reader
        ragged: dict[int, str] = {}
        if not text:
            return pl.DataFrame(schema=dict.fromkeys(columns, pl.String)), ragged

        def skip(row: Any) -> str:
            ragged[row.number - 1] = row.text
            return "skip"

        try:
            if not text.isascii():  # PyArrow would print a ragged row that it cannot decode.
                text.decode()
            table = pa.csv.read_csv(
                pa.py_buffer(text),
                pa.csv.ReadOptions(
                    column_names=reader.names, use_threads=False, block_size=len(text) + 1
                ),
                pa.csv.ParseOptions(
                    delimiter=reader.separator, ignore_empty_lines=False, invalid_row_handler=skip
                ),
                pa.csv.ConvertOptions(
                    include_columns=columns,
                    column_types=dict.fromkeys(columns, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            )
        except pa.ArrowInvalid, UnicodeError:
            raise wrong_encoding(reader.file, reader.encoding, reader.setting) from None
        return pl.DataFrame(table), ragged


def _blank_rows(frame: pl.DataFrame) -> pl.Series | None:
    """Mark the rows that hold only spaces, or return None if there are none."""
    is_blank = pl.repeat(True, frame.height, eager=True)
    for column in frame:
        # Whatever is blank sorts before "!", and comparing is far quicker than stripping.
        is_blank &= (column.alias("") < "!").fill_null(True)
        if not is_blank.any():
            return None
    stripped = pl.all().str.strip_chars().fill_null("")
    return frame.select(pl.all_horizontal(stripped == "")).to_series()
