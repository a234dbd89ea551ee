"""Text as two columns of a part: the bytes, and where each string starts."""

import numpy as np
import polars as pl
import pyarrow as pa

from tapmine.store.parts import Draft, Part
from tapmine.tables.buffers import from_arrow, text_buffers


def append_names(draft: Draft, names: pl.Series, column: str = "name") -> None:
    """Null is stored as empty text. For a card, that means the id is its integer key."""
    starts, text = text_buffers(names)
    if f"{column}_bytes" not in draft.info:
        draft.append(f"{column}_starts", np.zeros(1, np.int64))
    written = draft.info.get(f"{column}_bytes", 0)
    draft.append(f"{column}_starts", starts[1:] + (written - starts[0]))
    draft.append(f"{column}_text", text[starts[0] : starts[-1]])
    draft.info[f"{column}_bytes"] = written + int(starts[-1] - starts[0])


def read_names(part: Part, start: int, stop: int, column: str = "name") -> pl.Series | None:
    if not part.has_column(f"{column}_starts"):
        return None
    starts = part.column(f"{column}_starts", start, stop + 1)
    text = part.column(f"{column}_text", int(starts[0]), int(starts[-1]))
    buffers = map(pa.py_buffer, (starts - starts[0], text))
    return from_arrow(pa.LargeStringArray.from_buffers(stop - start, *buffers))
