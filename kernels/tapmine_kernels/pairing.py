"""Entries and exits into rides. Taps are in order of card, time, sequence and action."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine_kernels.jit import Bools, Int32s, Uint8s, Uint32s, Uint64s, inlined, kernel

# In the order that taps of one instant are sorted in.
BOARDING, ENTRY, EXIT, VOID = range(4)
FATES = (
    "boarding",
    "entry without exit",
    "exit without entry",
    "void",
    "voided tap",
    "paired entry",
    "paired exit",
    "repeat",
)
# A tap's fate is its action's until something happens to it.
VOIDED, PAIRED_ENTRY, PAIRED_EXIT, REPEAT = range(4, 8)
_CLOSED_MS = -(2**40)


@kernel
def apply_voids(keys: Uint64s, time_ms: Int32s, window_ms: int, fates: Uint8s) -> None:
    """A void cancels the card's tap just before it."""
    for tap in range(1, len(fates)):
        if fates[tap] == VOID:
            last = tap - 1
            while last and fates[last] == REPEAT:
                last -= 1
            is_recent = time_ms[tap] - time_ms[last] <= window_ms
            if keys[last] == keys[tap] and fates[last] not in (VOID, REPEAT) and is_recent:
                fates[last] = VOIDED


@inlined
def _fits(key: Any, time_ms: Any, mode: Any, entry: tuple[Any, Any, Any]) -> Any:
    entry_key, until_ms, entry_mode = entry
    same_mode = (entry_mode == mode) | (entry_mode == 0) | (mode == 0)
    return (entry_key == key) & (time_ms <= until_ms) & same_mode


@kernel
def pair_taps(
    keys: Uint64s,
    time_ms: Int32s,
    is_tied: Bools,
    actions: Uint8s,
    modes: NDArray[Any],
    is_halo: Bools,
    longest_ms: int,
    fates: Uint8s,
) -> tuple[Uint32s, Uint32s]:
    """Return the taps that start the day's rides, and those that end them, and update `fates`.

    A ride with no exit ends at its own start. An exit closes the entry just before it and no other.
    `is_tied` marks the taps of the same instant and sequence as the one before.
    """
    size = np.uint32(len(keys))
    starts, ends = np.empty(size + 1, np.uint32), np.empty(size + 1, np.uint32)
    zero, one = np.uint32(0), np.uint32(1)
    count = ride = entry = start = middle = leaving = end = zero
    entry_key, until_ms, entry_mode = np.uint64(0), _CLOSED_MS, zero
    for i in range(size):
        tap = np.uint32(i)
        if tap < end or (tap + one < size and is_tied[tap + one]):
            # An instant's entries and boardings are start:middle, and the rest leaving:end.
            if tap >= end:
                start = middle = end = tap
                while end == tap or (end < size and is_tied[end]):
                    middle, end = np.uint32(middle + (actions[end] < EXIT)), np.uint32(end + one)
                leaving = middle
            if leaving < end and (
                start == middle
                or fates[leaving] != EXIT
                or _fits(keys[tap], time_ms[tap], modes[leaving], (entry_key, until_ms, entry_mode))
            ):
                tap, leaving = leaving, np.uint32(leaving + one)
            else:
                tap, start = start, np.uint32(start + one)
        fate, key, mode = fates[tap], keys[tap], np.uint32(modes[tap])
        if fate <= ENTRY:
            starts[count] = ends[count] = entry = tap
            ride = size if is_halo[tap] else count
            count = np.uint32(count + (not is_halo[tap]))
            entry_key, entry_mode = key, mode
            until_ms = time_ms[tap] + longest_ms if fate == ENTRY else _CLOSED_MS
        elif (fate == EXIT) & _fits(key, time_ms[tap], mode, (entry_key, until_ms, entry_mode)):
            fates[entry], fates[tap], ends[ride] = PAIRED_ENTRY, PAIRED_EXIT, tap
            until_ms = _CLOSED_MS
    return starts[:count], ends[:count]
