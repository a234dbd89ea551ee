"""One day's hourly activity in each region, and its flows between regions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tapmine.database.places import SMALLEST_SHOWN_COUNT, shown
from tapmine.features.day import Day
from tapmine.records.clock import local_times
from tapmine.store.parts import Draft, Part
from tapmine.tables.ids import read_ids
from tapmine_kernels.features import HOURS
from tapmine_kernels.flows import count_flows, file_destinations
from tapmine_kernels.jit import Int64s, Uint32s
from tapmine_kernels.units import DAY_MS, HOUR_MS

PASS_BATCHES = 30  # Destinations held at once, in batches of rides.


def schemas(zone: str | None) -> dict[str, pl.Schema]:
    time, text, count = pl.Datetime("ms", zone), pl.String(), pl.UInt32()
    return {
        "flows": pl.Schema({"time": time, "origin": text, "destination": text, "rides": count}),
        "activity": pl.Schema(
            {"time": time, "region": text, "boardings": count, "alightings": count}
        ),
    }


def hour_starts(day: Day, hours: Int64s, zone: str | None) -> pl.Expr:
    return local_times(pl.lit(day.number * DAY_MS + day.start_ms + hours * HOUR_MS), zone)


def _flows(day: Day, region_of: Uint32s, boardings: Int64s, rows: int) -> Int64s:
    """Return (hour, origin, destination, rides). Only a busy cell can start a flow to show."""
    sizes = (boardings * (boardings >= SMALLEST_SHOWN_COUNT)).ravel()
    passes = (np.cumsum(sizes) - sizes) // (PASS_BATCHES * rows)
    found = [np.empty((0, 3), np.int64)]
    has_exits = day.part.has_column("to_stop") and sizes.any()
    for number in range(int(passes[-1]) + 1 if has_exits else 0):
        room = sizes * (passes == number)
        starts = np.where(room > 0, np.cumsum(room) - room, -1)
        ends, destinations = starts.copy(), np.empty(room.sum() + 1, np.uint32)
        for rides in day.batches(rows):
            journey = (rides.board_ms, rides.board_stop, rides.alight_stop)
            file_destinations(*journey, region_of, day.start_ms, HOURS, ends, destinations)
        flows = np.empty((len(destinations) // SMALLEST_SHOWN_COUNT, 3), np.int64)
        count = count_flows(starts, ends, destinations, len(boardings), SMALLEST_SHOWN_COUNT, flows)
        found.append(flows[:count])
    cell, destination, total = np.concatenate(found).T
    table = np.stack([cell % HOURS, cell // HOURS, destination, total])
    # Not in the order met, which follows the cards' ids.
    return table[:, np.argsort((table[0] * len(boardings) + table[1]) * len(boardings) + table[2])]


def count_traffic(zone: str | None, rows: int, day: Day, out: Draft) -> None:
    region_of, names = day.regions()
    by_stop, order = day.hourly(), np.argsort(region_of)
    firsts = np.searchsorted(region_of[order], np.arange(len(names)))
    counts = by_stop[order[firsts]]
    if len(names) < len(order):
        counts = np.diff(by_stop[order].cumsum(0, np.uint32)[np.append(firsts[1:], 0) - 1], 1, 0, 0)
    counts[0] = 0
    out.append("counts", counts, np.min_scalar_type(int(counts.max())))
    out.append("keys", read_ids(("region " + names).fill_null(""), "region").keys)
    out.info["totals"] = counts.sum(axis=0, dtype=np.int64).tolist()

    hour, origin, destination, rides = _flows(
        day, region_of, counts[:, :, 0].astype(np.int64), rows
    )
    flows = pl.select(
        time=hour_starts(day, hour, zone),
        origin=names.gather(origin),
        destination=names.gather(destination),
        rides=pl.Series(rides, dtype=pl.UInt32),
    )
    out.write_table("flows", flows)
    hour, region = np.nonzero(np.maximum(*counts.T) >= SMALLEST_SHOWN_COUNT)
    boardings, alightings = counts[region, hour].astype(np.uint32).T
    activity = pl.DataFrame({"boardings": boardings, "alightings": alightings}).select(
        hour_starts(day, hour, zone).alias("time"),
        pl.lit(names.gather(region)).alias("region"),
        shown("boardings"),
        shown("alightings"),
    )
    out.write_table("activity", activity)


@dataclass(frozen=True)
class Traffic:
    day: Day
    part: Part

    @cached_property
    def totals(self) -> Int64s:
        """The city's `[hour, side]`, where side 0 is boardings and 1 is alightings."""
        return np.array(self.part.info["totals"], np.int64)

    def counts(self) -> Uint32s:
        """Return `[region, hour, side]`."""
        return self.part.column("counts").reshape(-1, HOURS, 2)

    def counts_like(self, other: Traffic) -> Uint32s:
        """Return the counts by the region codes of another day."""
        own, wanted = self.part.column("keys"), other.part.column("keys")
        order = np.argsort(own)
        rows = order.take(np.searchsorted(own, wanted, sorter=order), mode="clip")
        return self.counts()[np.where(own[rows] == wanted, rows, 0)]
