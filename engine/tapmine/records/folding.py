"""A ride's two taps are stored beside it, as what the ride itself does not say of them.

A field is stored as its exclusive or with what the ride implies. That is mostly 0, and a column of
zeros is left out.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine.records.columns import Columns
from tapmine_kernels.pairing import ENTRY, EXIT

ENTRIES, EXITS = "entry_", "exit_"  # Before the names of their columns.


def flipped(
    values: NDArray[Any], side: str, name: str, ride: Callable[[str], NDArray[Any]]
) -> NDArray[Any]:
    """Turn a field into what is stored, or that back into the field. `ride` gives ride columns."""
    likely: Any
    if name in ("route", "vehicle", "mode"):
        likely = ride(name)
    elif name == "stop":
        likely = ride("stop" if side == ENTRIES else "to_stop")
    elif name == "time_ms":
        likely = ride("time_ms") if side == ENTRIES else ride("time_ms") + ride("duration_ms")
    elif name == "action":
        likely = (ride("duration_ms") >= 0) * np.uint8(ENTRY if side == ENTRIES else EXIT)
    else:
        return values
    return values ^ likely  # type: ignore[no-any-return]


def fold(rides: Columns, entries: Columns, exits: Columns) -> dict[str, Columns]:
    """Return each side's columns to store. For a ride that has no exit, `exits` has anything."""
    has_exit = rides["duration_ms"] >= 0
    folded: dict[str, Columns] = {ENTRIES: {}, EXITS: {}}
    for side, taps in ((ENTRIES, entries), (EXITS, exits)):
        for name, values in taps.items():
            rest = flipped(values, side, name, rides.__getitem__)
            folded[side][name] = rest if side == ENTRIES else rest * has_exit
    return folded
