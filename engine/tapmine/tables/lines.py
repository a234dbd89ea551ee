"""Text files, compressed or not, as blocks of whole UTF-8 lines."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np
lazy import pyarrow as pa

from tapmine.errors import InputError
from tapmine.tables.files import DAMAGE, File

MAX_LINE_BYTES = 1 << 22


def _only_member(raw: IO[bytes]) -> IO[bytes]:
    archive = zipfile.ZipFile(raw)
    members = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    members = [name for name in members if not name.endswith("/")]
    if len(members) != 1:
        raise zipfile.BadZipFile(f"it holds {len(members)} files, not one; unpack it")
    try:
        return archive.open(members[0])
    except RuntimeError:
        raise zipfile.BadZipFile("it has a password or an unusual compression; unpack it") from None


def _by_arrow(raw: IO[bytes], codec: str) -> IO[bytes]:
    return io.BufferedReader(pa.CompressedInputStream(raw, codec))


DECOMPRESSORS: dict[str | None, Any] = {
    None: lambda raw: raw,
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": partial(_by_arrow, codec="zstd"),
    ".lz4": partial(_by_arrow, codec="lz4"),
}


def wrong_encoding(file: File, encoding: str, setting: str) -> InputError:
    return InputError(
        f"{file.path}: not {encoding} text. Set {setting} to the file's encoding, "
        "such as cp1252, gbk or utf-16. If it is not text, give it its ending, such as .parquet."
    )


@contextmanager
def open_lines(file: File, encoding: str, setting: str) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """Yield the file as UTF-8 bytes, and the raw file, whose position shows the progress."""
    try:
        with file.open() as raw:
            stream = DECOMPRESSORS[file.compression](raw)
            if encoding != "utf-8":
                source = pa.PythonFile(stream, mode="r")
                stream = io.BufferedReader(pa.transcoding_input_stream(source, encoding, "utf-8"))
            yield stream, raw
    except UnicodeError:
        raise wrong_encoding(file, encoding, setting) from None
    except DAMAGE as error:
        raise InputError(
            f"{file.path}: cannot be read ({error}). It may be cut off or still being written: "
            "copy it again, or move it away."
        ) from None


def read_lines(stream: IO[bytes], size: int, file: File) -> bytes:
    """Read about `size` bytes, up to the end of a line."""
    is_plain = isinstance(getattr(stream, "raw", None), io.FileIO)
    if is_plain:  # Finding the end first saves copying the block.
        start = stream.tell()
        stream.seek(size, io.SEEK_CUR)
    else:
        block = stream.read(size)
    rest = stream.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        raise InputError(f"{file.path}: a line is over 4 MB long. Save the file with a row a line.")
    if is_plain:
        stream.seek(start)
        return stream.read(max(0, min(size + len(rest), os.fstat(stream.fileno()).st_size - start)))
    return block + rest


def count_byte(block: bytes, byte: bytes) -> int:
    # Far quicker than bytes.count, while each slice stays in the cache.
    cells, step = np.frombuffer(block, np.uint8), 1 << 18
    slices = (cells[start : start + step] for start in range(0, len(cells), step))
    return sum(int(np.count_nonzero(part == ord(byte))) for part in slices)
