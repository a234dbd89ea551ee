"""JSON Lines files. As in CSV, every value is read as text."""

import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.errors import InputError
from tapmine.tables.files import File
from tapmine.tables.header import name_columns
from tapmine.tables.lines import count_byte, open_lines, read_lines, wrong_encoding
from tapmine.tables.pieces import Chunk, number_rows

# Writers often leave out empty values, so a name may not show in the first few rows.
HEAD_BYTES = 1 << 21
BOM = b"\xef\xbb\xbf"
# Polars would spell 1.23e+17 out in digits, and so hide an id that was rounded.
LARGE_EXPONENT = re.compile(rb"\+(?<=\d[eE]\+)(?:1[5-9]|2\d)[,}\s]")


def _keys(line: bytes) -> list[str] | None:
    """Return the names on a line, or None if it is not one JSON object."""
    try:
        names = list(json.loads(line).keys())
        "".join(names).encode()  # JSON can spell half a letter, which no column can be called.
    except ValueError, AttributeError, RecursionError:
        return None
    return names


def _spelt_if_large(number: str) -> str | float:
    return number if abs(float(number)) >= 1e15 else float(number)


class JsonLinesReader:
    def __init__(self, file: File, encoding: str, setting: str) -> None:
        self.file, self.encoding, self.setting = file, encoding, setting
        with open_lines(file, encoding, setting) as (stream, _):
            head = read_lines(stream, HEAD_BYTES, file)
            if "\0" in head.decode():
                raise wrong_encoding(file, encoding, setting)
        self.names = list({key: None for line in head.split(b"\n") for key in _keys(line) or ()})
        name_columns(self.names, True, file.path)
        if not self.names:
            raise InputError(
                f"{file.path}: no line is a JSON object. Save it as JSON Lines, an object a line."
            )

    def pieces(self, columns: Sequence[str], rows: int) -> Iterator[JsonBlock]:
        first_line, position = 1, 0
        with open_lines(self.file, self.encoding, self.setting) as (stream, raw):
            while block := read_lines(stream, rows * 128, self.file).removeprefix(BOM):
                lines = count_byte(block, b"\n") + (not block.endswith(b"\n"))
                done = raw.tell()
                yield JsonBlock(self, columns, block, first_line, lines, done - position)
                first_line, position = first_line + lines, done


@dataclass(frozen=True)
class JsonBlock:
    reader: JsonLinesReader
    columns: Sequence[str]
    text: bytes
    first_line: int
    rows: int
    file_bytes: int

    def decode(self) -> Chunk:
        numbers = number_rows(self.first_line, self.rows)
        frame = None if LARGE_EXPONENT.search(self.text) else self._parse(self.text)
        if frame is not None and frame.height == self.rows:
            return Chunk(frame, numbers)
        try:
            self.text.decode()
        except UnicodeError:
            reader = self.reader
            raise wrong_encoding(reader.file, reader.encoding, reader.setting) from None
        lines = self.text.split(b"\n")[: self.rows]
        is_row = np.array([_keys(line) is not None for line in lines])
        malformed = [int(numbers[i]) for i in np.flatnonzero(~is_row) if lines[i].strip()]
        if numbers[-1] in malformed and not self.text.endswith(b"\n"):
            raise InputError(
                f"{self.reader.file.path}: the file is cut off in the middle of line "
                f"{numbers[-1]}. Copy it again, or delete that line."
            )
        # Python writes a missing number as NaN, which JSON lacks.
        rows = (
            json.loads(lines[i], parse_float=_spelt_if_large, parse_constant=lambda _: None)
            for i in np.flatnonzero(is_row)
        )
        frame = self._parse("\n".join(map(json.dumps, rows)).encode())
        if frame is None:
            raise InputError(f"{self.reader.file.path}: not valid JSON Lines. Export it again.")
        return Chunk(frame, numbers[is_row], malformed)

    def _parse(self, text: bytes) -> pl.DataFrame | None:
        try:
            return pl.read_ndjson(io.BytesIO(text), schema=dict.fromkeys(self.columns, pl.String))
        except pl.exceptions.PolarsError:
            return None
