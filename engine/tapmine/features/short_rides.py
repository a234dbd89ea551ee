"""The network arranged for counting the stops that a ride travelled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tapmine.job.features import Features
from tapmine.network.model import Network
from tapmine.records.day import Rides
from tapmine_kernels.hops import find_short_rides, survey
from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint8s, Uint32s
from tapmine_kernels.units import MINUTE_MS


@dataclass(frozen=True)
class ShortRides:
    lines: pl.Series  # The network's routes, in order.
    surveyed: tuple[Int64s, Int64s, Uint32s, Uint8s]
    visit_starts: Int64s
    visits: Int32s
    most_hops: int
    short_ms: int

    @classmethod
    def of(cls, network: Network, settings: Features) -> Self:
        station, runs = pl.col("station").cast(pl.Int64), pl.col("run")
        is_loop = (station.first() == station.last()).over("run")
        visits = (
            network.patterns.with_columns(run=pl.struct("route", "pattern").rle_id())
            .select(
                station,
                line=pl.col("route").rank("dense") - 1,
                run=runs,
                position=pl.int_range(pl.len()),
                loop_length=(pl.len().over("run") - 1) * is_loop,
                onward=pl.when(runs == runs.shift(-1)).then(station.shift(-1)),
            )
            .sort("station", maintain_order=True)
        )
        pairs = visits.select("station", "onward").drop_nulls()
        links = pl.concat([pairs, pairs.select(station="onward", onward="station")])
        links = links.unique().sort("station")
        stations = np.arange(network.stops["station"].n_unique() + 2)
        most_hops = settings.short_ride_stops - 1
        link_starts = np.searchsorted(links["station"].to_numpy(), stations)
        rows = visits.select("line", "run", "position", "loop_length").to_numpy()
        return cls(
            network.patterns["route"].unique().sort(),
            survey(link_starts, np.array(links["onward"], np.int64), most_hops),
            np.searchsorted(visits["station"].to_numpy(), stations),
            np.array(rows, np.int32, order="C"),
            most_hops,
            round(settings.short_ride_minutes * MINUTE_MS),
        )

    def lines_of(self, routes: pl.Series) -> Int32s:
        """Return the line of each of a day's routes, or -1."""
        lines = routes.replace_strict(
            self.lines, pl.int_range(len(self.lines), eager=True), default=-1, return_dtype=pl.Int32
        )
        return np.array(lines, np.int32)

    def find(self, rides: Rides, station_of: Uint32s, line_of: Int32s) -> Bools:
        ridden = (
            rides.duration_ms,
            rides.board_stop,
            rides.alight_stop,
            rides.route,
            rides.given_hops,
        )
        network = (station_of, line_of, *self.surveyed, self.visit_starts, self.visits)
        return find_short_rides(*(*ridden, *network), self.most_hops, self.short_ms)
