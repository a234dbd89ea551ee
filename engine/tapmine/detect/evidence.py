"""The evidence of one day. Only cards with a busy day have any, which keeps it small."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine.database.stage import Context
from tapmine.features.day import Day
from tapmine.job.schema import Job
from tapmine.records.day import Rides
from tapmine.store.parts import Draft
from tapmine.tables.ids import card_keys
from tapmine_kernels.evidence import MARKS, WIDTH, mark_days
from tapmine_kernels.jit import Int64s, Uint8s, Uint32s, Uint64s

Columns = dict[str, NDArray[Any]]
# Reads one day's column: the cards' `key` in order, their `marks` (WIDTH each), or their `haunts`.
BusyDay = Callable[[str], NDArray[Any]]
FULL_SCALE = 250
PACE = [name.startswith("boards_in") for name in MARKS]


@dataclass(frozen=True)
class _Scene:
    """What a day's boardings say of its stops and hours. No lost exit can change it."""

    day: Day
    region_of: Uint32s
    bit_of: Uint64s
    crowding_of: Uint8s  # The share of boardings that were at quieter stops.
    rush_of: Uint8s  # An hour's boardings against the busiest hour's.

    @classmethod
    def of(cls, day: Day) -> _Scene:
        boardings = day.hourly()[:, :, 0]
        by_stop, by_hour = boardings.sum(axis=1, dtype=np.int64), boardings.sum(axis=0)
        ranked = np.sort(by_stop[1:])
        below = np.append(0, ranked.cumsum())
        crowding = below[np.searchsorted(ranked, by_stop)] / max(below[-1], 1)
        crowding[0] = 0.5
        region_of, regions = day.regions()
        # Codes last a day, so days are compared by a hash of each region's name.
        hashes = card_keys("r" + regions, "region").fill_null(0).to_numpy()[region_of]
        return cls(
            day,
            region_of,
            (np.uint64(1) << (hashes >> np.uint64(58))) * (hashes > 0),
            (FULL_SCALE * crowding).astype(np.uint8),
            (FULL_SCALE * by_hour // by_hour.max()).astype(np.uint8),
        )

    def mark(self, rides: Rides, index: Int64s | None, busy_rides: int) -> Columns:
        """`index` gives the places of chosen cards among the day's."""
        day, busy = self.day, np.flatnonzero(np.diff(rides.offsets) >= busy_rides)
        marks, haunts = mark_days(
            *(busy, rides.offsets, rides.board_ms, rides.duration_ms, rides.board_stop),
            *(rides.alight_stop, rides.route, self.region_of, self.bit_of, self.crowding_of),
            *(self.rush_of, day.start_ms, day.utc_offset_ms),
        )
        cards = busy + rides.first_card if index is None else index[busy]
        marks[:, -1] = day.features.take("short_rides", cards).clip(max=255)
        if not day.part.info["has_fine_times"]:
            marks[:, PACE] = 0
        return {"key": rides.keys[busy], "marks": marks.reshape(-1), "haunts": haunts}


def store_evidence(busy_rides: int, rows: int, day: Day, out: Draft) -> None:
    scene = _Scene.of(day)
    for rides in day.batches(rows):
        for name, column in scene.mark(rides, None, busy_rides).items():
            out.append(name, column)


def stored_evidence(context: Context, days: Sequence[Day]) -> list[BusyDay]:
    """Return each day's evidence, which is computed once and kept in the workspace."""
    busy_rides = context.job.detect.busy_rides
    unit = partial(store_evidence, busy_rides, context.job.resources.batch_rows)
    return [part.mapped for part in context.daily("evidence", unit, days, busy_rides)]


def fresh_evidence(job: Job, day: Day, cards: Uint64s | None = None) -> BusyDay:
    """Compute a day's evidence in memory: of `cards`, which are in order, or else of all."""
    scene, busy_rides = _Scene.of(day), job.detect.busy_rides
    if cards is not None:
        index = day.find(cards)[1]
        return scene.mark(day.rides_of(index), index, busy_rides).__getitem__
    found = [scene.mark(rides, None, busy_rides) for rides in day.batches(job.resources.batch_rows)]
    return {name: np.concatenate([some[name] for some in found]) for name in found[0]}.__getitem__


def marks_of(day: BusyDay) -> Uint8s:
    return day("marks").reshape(-1, WIDTH)
