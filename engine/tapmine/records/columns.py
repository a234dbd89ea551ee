"""Records as a column for each field. A column that would hold only zeros may be left out."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint32s, Uint64s, frozen
from tapmine_kernels.order import sort_ties
from tapmine_kernels.records import put_rows, take_rows

Columns = dict[str, NDArray[Any]]

# Each column of codes, and the kind of label that they stand for.
KINDS = {
    "stop": "stop",
    "to_stop": "stop",
    "device": "device",
    "route": "route",
    "vehicle": "vehicle",
    "mode": "mode",
}
TYPES: dict[str, type] = {
    "key": np.uint64,
    "time_ms": np.int32,  # Since UTC midnight of the service date.
    "duration_ms": np.int32,
    "hops": np.uint8,  # Stops travelled plus 1, or 0 where the record does not say.
    "sequence": np.int32,
    "action": np.uint8,
    "clock_shift_min": np.uint8,  # How much later an ambiguous local time may be.
    "is_halo": np.bool_,  # A neighbouring day's tap, copied here as context.
    "source": np.uint32,
    "row": np.uint32,
    **dict.fromkeys(KINDS, np.uint32),
}
# What orders a card's records of one instant. Two that agree on all of it are one, repeated.
RIDE_CONTENT = ("duration_ms", "hops", "stop", "to_stop", "route", "vehicle", "mode")
TAP_CONTENT = ("sequence", "action", "stop", "device", "route", "vehicle", "mode")


def code_type(count: int) -> type:
    """Not a byte for a few: a kernel would be compiled afresh when a job outgrew that."""
    return np.uint16 if count <= 1 << 16 else np.uint32


def take(values: NDArray[Any], rows: Uint32s) -> NDArray[Any]:
    out, bits = np.empty(len(rows), values.dtype), f"u{values.itemsize}"
    take_rows(frozen(values.view(bits)), rows, out.view(bits))
    return out


def put(values: NDArray[Any], places: Uint32s, out: NDArray[Any]) -> None:
    bits = f"u{values.itemsize}"
    put_rows(frozen(values.view(bits)), places, out.view(bits))


def take_all(columns: Columns, rows: Uint32s) -> Columns:
    return {name: take(values, rows) for name, values in columns.items()}


def rows_where(is_wanted: Bools) -> Uint32s:
    return np.flatnonzero(is_wanted).astype(np.uint32)


def rows_of_ranges(firsts: Int64s, ends: Int64s) -> Int64s:
    """Return every row from each of `firsts` up to its end."""
    sizes = ends - firsts
    shifts: Int64s = np.repeat(ends - np.cumsum(sizes), sizes)
    return shifts + np.arange(len(shifts))


def same_as_previous(values: NDArray[Any]) -> Bools:
    is_same = np.zeros(len(values), np.bool_)
    np.equal(values[1:], values[:-1], out=is_same[1:])
    return is_same


class InOrder(NamedTuple):
    """Records by card, time and content. `rows` says where each is in its columns."""

    rows: Uint32s
    keys: Uint64s
    time_ms: Int32s
    is_same_instant: Bools  # As the card's record before it.
    is_repeat: Bools


def sort_within_cards(
    keys: Uint64s, order: Uint32s, columns: Columns, content: Sequence[str]
) -> InOrder:
    """Put each card's part of `order` in order of time, then of content. `keys` are in `order`."""
    time_ms, is_tied = take(columns["time_ms"], order), same_as_previous(keys)
    sort_ties(time_ms, order, is_tied)
    is_involved, is_repeat = is_tied.copy(), np.zeros(len(keys), np.bool_)
    is_involved[:-1] |= is_tied[1:]
    if len(at := np.flatnonzero(is_involved)):
        rows, are_tied = order[at], is_tied[at]
        for name in content:
            if name in columns:
                sort_ties(take(columns[name], rows).astype(np.int32), rows, are_tied)
        order[at], is_repeat[at] = rows, are_tied
    return InOrder(order, keys, time_ms, is_tied, is_repeat)
