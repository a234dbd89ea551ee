"""The memory behind a Polars column, to arrays for kernels and from Arrow's."""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray


def from_arrow(cells: pa.Array | pa.ChunkedArray) -> pl.Series:
    """As `pl.Series`, which would import PyArrow's compute functions: 40 ms of each run."""
    return pl.DataFrame(pa.table([cells], [""])).to_series()


def raw_numbers(cells: pl.Series) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Return the numbers, with anything in place of null; and which are given, unless all are."""
    if not cells.has_nulls():
        return cells.to_numpy(), None
    array = cells.rechunk().to_arrow()
    bits, values = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    is_given = np.unpackbits(np.frombuffer(bits, np.uint8), count=rows.stop, bitorder="little")
    return np.frombuffer(values, array.type.to_pandas_dtype())[rows], is_given[rows].view(np.bool_)


def text_buffers(text: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """Return where each cell starts, then the last one's end; and the UTF-8. Null is empty."""
    text = text.fill_null("") if text.has_nulls() else text
    array = text.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return starts, np.frombuffer(data or b"", np.uint8)
