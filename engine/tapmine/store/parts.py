"""A part is a folder of results that is whole or absent, and never changes."""

import io
import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import numpy as np
import polars as pl
import xxhash
from numpy.typing import DTypeLike, NDArray

from tapmine.store.digests import digest_file

INDEX = "part.json"
LARGE = 255


def owner_only(path: str, flags: int) -> int:
    """An `opener` for files that nobody else may read."""
    return os.open(path, flags, 0o600)


@dataclass(frozen=True)
class Part:
    """Holds columns (bare little-endian arrays), tables (Parquet) and `info` (JSON)."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @cached_property
    def _index(self) -> Any:
        return json.loads((self.folder / INDEX).read_bytes())

    @property
    def info(self) -> Any:
        return self._index["info"]

    def is_sound(self) -> bool:
        """Tell whether the part is there as written. A file that was touched is read through."""
        try:
            for name, (size, modified_ns, checksum) in self._index["files"].items():
                path = os.path.join(self.folder, name)
                stat = os.stat(path)
                if (stat.st_size, stat.st_mtime_ns) != (size, modified_ns):
                    if digest_file(Path(path)) != checksum:
                        return False
                    os.utime(path, ns=(modified_ns, modified_ns))
            return bool(self._index["checksum"] == _checksum(self._index))
        except FileNotFoundError, ValueError, KeyError, TypeError, AttributeError:
            return False

    def delete(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def has_column(self, name: str) -> bool:
        return name in self._index["dtypes"]

    def column(
        self, name: str, start: int = 0, stop: int | None = None, dtype: DTypeLike | None = None
    ) -> NDArray[Any]:
        """Read rows `start:stop` of a column, as `dtype` or as stored."""
        stored = np.dtype(self._index["dtypes"][name])
        stop = self._index["files"][name][0] // stored.itemsize if stop is None else stop
        values = np.empty(stop - start, stored)
        with open(f"{self.folder}/{name}", "rb", buffering=0) as file:
            file.seek(start * stored.itemsize)
            if file.readinto(values.data) != values.nbytes:
                raise OSError(f"{file.name} is damaged. Run the job again to rebuild it.")
        if self.has_column(f"{name}.at") and values.max(initial=0) == LARGE:
            values = self._with_large(name, values, lambda found: found + start)
        return values.astype(dtype or values.dtype, copy=False)

    def take(self, name: str, rows: NDArray[np.int64]) -> NDArray[Any]:
        """Read a few rows of a column."""
        values = self.mapped(name)[rows]
        return (
            self._with_large(name, values, rows.take) if self.has_column(f"{name}.at") else values
        )

    def _with_large(
        self, name: str, counts: NDArray[Any], row_of: Callable[[Any], Any]
    ) -> NDArray[np.uint32]:
        found, counts = np.flatnonzero(counts == LARGE), counts.astype(np.uint32)
        index = np.searchsorted(self.column(f"{name}.at"), row_of(found))
        counts[found] = self.column(f"{name}.large")[index]
        return counts

    def mapped(self, name: str) -> NDArray[Any]:
        """Return a column unread, for looking up a few rows. Keep it no longer than that."""
        if not self._index["files"][name][0]:
            return self.column(name)
        # Given a Path, NumPy resolves it, which costs more than the mapping.
        path = os.path.join(self.folder, name)
        return np.asarray(np.memmap(path, self._index["dtypes"][name], "r"))

    @property
    def table_names(self) -> list[str]:
        names = (name for name in self._index["files"] if name.endswith(".parquet"))
        return [name.removesuffix(".parquet") for name in names]

    def scan(self, name: str) -> pl.LazyFrame:
        return pl.scan_parquet(self.folder / f"{name}.parquet", glob=False, hive_partitioning=False)

    def table(self, name: str) -> pl.DataFrame:
        return self.scan(name).collect()


def _checksum(index: dict[str, Any]) -> str:
    content = json.dumps([index["info"], index["dtypes"], index["files"]])
    return xxhash.xxh3_64_hexdigest(content.encode())


class Draft:
    """A part being written."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.info: dict[str, Any] = {}
        self._dtypes: dict[str, str] = {}
        self._sizes: Counter[str] = Counter()
        self._checksums: dict[str, xxhash.xxh3_64] = {}
        self._files: dict[str, IO[bytes]] = {}
        self.closing = ExitStack()

    def has_column(self, name: str) -> bool:
        return name in self._dtypes

    def append(self, name: str, values: NDArray[Any], dtype: DTypeLike | None = None) -> None:
        """Add rows to a column. Its type is `dtype`, or else that of its first rows."""
        stored = self._dtypes.setdefault(name, np.dtype(dtype or values.dtype).str)
        self._write(name, np.ascontiguousarray(values, stored).reshape(-1).data)

    def append_counts(self, name: str, counts: NDArray[np.uint32]) -> None:
        """Add counts at a byte each. The few that are larger are listed apart."""
        if counts.max(initial=0) >= LARGE:
            rows = np.flatnonzero(counts >= LARGE)
            self.append(f"{name}.at", rows + self._sizes[name])
            self.append(f"{name}.large", counts[rows])
            counts = counts.clip(max=LARGE)
        self.append(name, counts, np.uint8)

    def write_table(self, name: str, table: pl.DataFrame) -> None:
        buffer = io.BytesIO()
        table.write_parquet(buffer, compression="lz4")
        self._write(f"{name}.parquet", buffer.getbuffer())

    def _write(self, name: str, data: memoryview) -> None:
        if name not in self._files:
            file = open(f"{self.folder}/{name}", "ab", opener=owner_only)  # noqa: SIM115
            self._files[name] = self.closing.enter_context(file)
            self._checksums[name] = xxhash.xxh3_64()
        self._checksums[name].update(data)
        self._sizes[name] += data.nbytes
        self._files[name].write(data)

    def seal(self) -> None:
        self.closing.close()
        files = {}
        for name, checksum in self._checksums.items():
            stat = os.stat(os.path.join(self.folder, name))
            files[name] = (stat.st_size, stat.st_mtime_ns, checksum.hexdigest())
        info = json.loads(json.dumps(self.info))
        index: dict[str, Any] = {"info": info, "dtypes": self._dtypes, "files": files}
        self._write(INDEX, memoryview(json.dumps(index | {"checksum": _checksum(index)}).encode()))


@contextmanager
def drafting(folder: Path) -> Iterator[Draft]:
    """Yield a draft that becomes the part at `folder` if all goes well."""
    draft = Draft(folder.with_name(f"draft-{uuid4().hex}"))
    draft.folder.mkdir(mode=0o700)
    try:
        with draft.closing:
            yield draft
            draft.seal()
        # A worker that was given up for dead may have finished the same part.
        if not (existing := Part(folder)).is_sound():
            existing.delete()
            draft.folder.rename(folder)
    finally:
        shutil.rmtree(draft.folder, ignore_errors=True)
