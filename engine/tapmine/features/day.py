"""A stored day with its features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import DTypeLike, NDArray

from tapmine.records.day import RideDay
from tapmine.store.parts import Part
from tapmine_kernels.features import HOURS
from tapmine_kernels.jit import Uint32s


@dataclass(frozen=True)
class Day(RideDay):
    features: Part

    def feature(
        self,
        name: str,
        first_card: int = 0,
        end_card: int | None = None,
        dtype: DTypeLike | None = np.float32,
    ) -> NDArray[Any]:
        """Return one of FEATURES, in the order of the day's cards."""
        return self.features.column(name, first_card, end_card, dtype)

    def regions(self) -> tuple[Uint32s, pl.Series]:
        """Return each stop's region code on this day, and each code's name. Code 0 is no stop."""
        region_of = self.features.column("region_code")
        first_stops = np.unique(region_of, return_index=True)[1]
        return region_of, self.features.table("stops")["region"].gather(first_stops)

    def hourly(self) -> Uint32s:
        """Return `[stop, hour of the service day]`'s boardings `[0]` and timed exits `[1]`."""
        return self.features.column("hourly", dtype=np.uint32).reshape(2, HOURS, -1).T
