"""How long each ride of the `rides` layout took."""

import numpy as np
import polars as pl

from tapmine.records.clock import Instants
from tapmine_kernels.jit import Bools, Int32s, Int64s
from tapmine_kernels.records import NO_EXIT
from tapmine_kernels.units import HOUR_MS

LONGEST_RIDE_MS = 12 * HOUR_MS
IMPOSSIBLE_MS = 2**50


def between(board: Instants, alight: Instants) -> tuple[Int64s | int, Int64s]:
    """Return the boardings' offsets and the durations. Repeated times read as the shortest ride."""
    offset_ms, duration_ms = board.offset_ms, alight.local_ms - board.local_ms
    if np.any(change_ms := alight.offset_ms - board.offset_ms):
        duration_ms -= change_ms
    if board.shift_ms is not None or alight.shift_ms is not None:
        board_shift = 0 if board.shift_ms is None else board.shift_ms
        alight_shift = 0 if alight.shift_ms is None else alight.shift_ms
        early_ms = duration_ms
        for later_in, later_out in (
            (0, alight_shift),
            (board_shift, 0),
            (board_shift, alight_shift),
        ):
            other_ms = early_ms + later_out - later_in
            is_better = (other_ms >= 0) & ((other_ms < duration_ms) | (duration_ms < 0))
            offset_ms = np.where(is_better, board.offset_ms - later_in, offset_ms)
            duration_ms = np.where(is_better, other_ms, duration_ms)
    for is_unusable in (alight.is_missing, alight.is_skipped):
        if is_unusable is not None:
            duration_ms[np.flatnonzero(is_unusable)] = IMPOSSIBLE_MS
    return offset_ms, duration_ms


def from_seconds(seconds: pl.Series) -> Int64s:
    whole_ms = (seconds * 1000).round().clip(-IMPOSSIBLE_MS, IMPOSSIBLE_MS).fill_null(IMPOSSIBLE_MS)
    return whole_ms.to_numpy().astype(np.int64)


def as_stored(duration_ms: Int64s, is_absent: Bools) -> Int32s:
    """Mark absent and impossible exits. Unlike impossible ones stay unlike, so are no repeats."""
    stored = duration_ms.astype(np.int32)
    rows = np.flatnonzero(duration_ms.view(np.uint64) > LONGEST_RIDE_MS)
    marks = NO_EXIT - 1 - duration_ms[rows] % (2**31 - 19)
    stored[rows] = np.where(is_absent[rows], NO_EXIT, marks)
    return stored
