"""Parquet files, read in slices by Polars, or by PyArrow where whole row groups will do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from tapmine.errors import InputError
from tapmine.tables.buffers import from_arrow
from tapmine.tables.files import File
from tapmine.tables.pieces import Chunk, number_rows

FAULTS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, pa.ArrowException, OSError)
# The two libraries agree on these.
PLAIN_TYPES = (pl.Int32, pl.Int64, pl.Float64, pl.String, pl.Datetime)


def _scan(file: File) -> pl.LazyFrame:
    options = dict(file.storage_options) or None
    return pl.scan_parquet(file.path, glob=False, hive_partitioning=False, storage_options=options)


def _unreadable(file: File, error: BaseException) -> InputError:
    cause = (str(error).splitlines() or ["no detail"])[0]
    return InputError(
        f"{file.path}: not a whole Parquet file ({cause}). It may be cut off or still being "
        "written: copy it again, or move it away."
    )


@dataclass(frozen=True)
class ParquetSlice:
    file: File
    columns: Sequence[str]
    first: int
    rows: int
    file_bytes: int

    def decode(self) -> Chunk:
        try:
            wanted = _scan(self.file).select(pl.selectors.by_name(self.columns))
            frame = wanted.slice(self.first, self.rows).collect()
        except FAULTS as error:
            raise _unreadable(self.file, error) from None
        return Chunk(frame, number_rows(self.first + 1, frame.height))


@dataclass(frozen=True)
class RowGroups(ParquetSlice):
    """Decoded on the calling thread, with repetitive text left as categories."""

    metadata: pq.FileMetaData
    groups: range

    def decode(self) -> Chunk:
        try:
            group = self.metadata.row_group(self.groups[0])
            repetitive = [
                chunk.path_in_schema
                for chunk in map(group.column, range(group.num_columns))
                if chunk.path_in_schema in self.columns
                and chunk.total_uncompressed_size < 3 * chunk.num_values
            ]
            with pq.ParquetFile(
                self.file.path, metadata=self.metadata, read_dictionary=repetitive, pre_buffer=False
            ) as file:
                table = file.read_row_groups(self.groups, self.columns, use_threads=False)
            frame = pl.DataFrame({name: _series(table[name]) for name in self.columns})
        except FAULTS as error:
            raise _unreadable(self.file, error) from None
        return Chunk(frame, number_rows(self.first + 1, frame.height))


def _series(column: pa.ChunkedArray) -> pl.Series:
    if not pa.types.is_dictionary(column.type):
        return from_arrow(column)
    # Polars would look each cell up among all the categories that it has ever seen.
    chunks = column.unify_dictionaries().chunks  # `combine_chunks` takes 12 ns a cell.
    words = from_arrow(chunks[0].dictionary).cast(pl.String)
    codes = pa.chunked_array([chunk.indices.view(pa.uint32()) for chunk in chunks])
    return words.cast(pl.Enum(words))[from_arrow(codes)]  # A third of what `gather` takes.


class ParquetReader:
    def __init__(self, file: File, keeps_types: bool = True) -> None:
        self.file, self.keeps_types = file, keeps_types
        try:
            self.schema = _scan(file).collect_schema()
        except FAULTS as error:
            raise _unreadable(file, error) from None
        self.names = self.schema.names()

    def pieces(self, columns: Sequence[str], rows: int) -> Iterator[ParquetSlice]:
        is_plain = all(self.schema[name] in PLAIN_TYPES for name in columns)
        try:
            if is_plain and not (self.keeps_types or self.file.is_remote):
                metadata = pq.read_metadata(self.file.path)
                sizes = [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]
                if sum(sizes) and max(sizes) <= 2 * rows:
                    return self._row_groups(columns, metadata, sizes, rows)
            return self._slices(columns, _scan(self.file).select(pl.len()).collect().item(), rows)
        except FAULTS as error:
            raise _unreadable(self.file, error) from None

    def _row_groups(
        self, columns: Sequence[str], metadata: pq.FileMetaData, sizes: list[int], rows: int
    ) -> Iterator[RowGroups]:
        first_group = first = count = 0
        for end, size in enumerate(sizes, 1):
            count += size
            if end == len(sizes) or count + sizes[end] > rows:
                file_bytes = self.file.size * count // metadata.num_rows
                groups = range(first_group, end)
                yield RowGroups(self.file, columns, first, count, file_bytes, metadata, groups)
                first_group, first, count = end, first + count, 0

    def _slices(self, columns: Sequence[str], total: int, rows: int) -> Iterator[ParquetSlice]:
        count = max(1, -(-total // rows))
        for index in range(count):
            first, end = total * index // count, total * (index + 1) // count
            yield ParquetSlice(self.file, columns, first, end - first, self.file.size // count)
