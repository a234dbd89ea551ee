"""What a day's stops are, by the network."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.network.model import Network
from tapmine.records.day import RideDay
from tapmine.tables.ids import read_ids
from tapmine_kernels.jit import Int64s, Uint32s


def ranks(labels: pl.Series) -> Uint32s:
    """Number the distinct labels in order, from 1. Null is 0."""
    return np.array(labels.rank("dense").fill_null(0), np.uint32)


def _closed_up(codes: Uint32s) -> Uint32s:
    """Renumber codes without gaps. The first is 0."""
    return (np.cumsum(np.bincount(codes) > 0, dtype=np.uint32) - 1)[codes]


@dataclass(frozen=True)
class Stops:
    """A row for each stop, in order of key, so the first is for no stop."""

    keys: Int64s
    names: pl.DataFrame  # Of its region and function.
    station_of: Uint32s
    region_of: Uint32s
    function_of: Uint32s

    def chosen(self, keys: Int64s) -> Stops | None:
        rows = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        if (self.keys[rows] != keys).any():
            return None
        names = self.names if len(keys) == len(self.keys) else self.names[rows]
        codes = map(_closed_up, (self.region_of[rows], self.function_of[rows]))
        return Stops(keys, names, self.station_of[rows], *codes)


class Gazetteer:
    """Most days use no stop that the last did not, and then need no looking up."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._known: Stops | None = None

    def stops_of(self, day: RideDay) -> Stops:
        keys = day.label_keys("stop")
        if self._known and (stops := self._known.chosen(keys)):
            return stops
        ids = pl.concat([day.labels("stop"), self._network.stops["stop_id"].alias("stop")])
        all_keys, rows = np.unique(read_ids(ids, "network").keys, return_index=True)
        places = self._network.places(ids.gather(rows))
        self._known = known = Stops(
            all_keys,
            places.select("region", "function"),
            np.array(places["station"].fill_null(0), np.uint32),
            ranks(places["region"]),
            ranks(places["function"]),
        )
        stops = known.chosen(keys)
        assert stops
        return stops
