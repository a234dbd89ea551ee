"""A piece's rows in order of service day, and within a day by range of keys."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tapmine.job.schema import Job
from tapmine.records.clock import Instants, clock_change_ms, clock_ms
from tapmine.records.columns import put, take
from tapmine_kernels.jit import Bools, Uint64s, frozen
from tapmine_kernels.records import BUCKETS, place_by_day
from tapmine_kernels.units import DAY_MS, MINUTE_MS


class Placing:
    """A tap near its day's edge is also lent to the day beyond, as part of its halo."""

    def __init__(self, keys: Uint64s, when: Instants, is_kept: Bools, job: Job) -> None:
        settings, start_ms = job.records, clock_ms(job.day_starts_at)
        first, last = ((local_ms - start_ms) // DAY_MS for local_ms in when.span_ms)
        edges = range(first - 1, last + 3)
        reach_ms = np.zeros(len(edges), np.int64)
        if settings.layout == "taps":
            reach_ms += (settings.longest_ride_minutes + settings.void_window_minutes) * MINUTE_MS
            reach_ms += [clock_change_ms(day, job.timezone) for day in edges]
        self._places, self._lent, starts = place_by_day(
            keys, frozen(when.local_ms), is_kept, edges[0] * DAY_MS + start_ms, reach_ms
        )
        self._own_count, self._kept_count = len(keys), int(starts[-1])
        is_halo = np.zeros(len(self._places), np.bool_)
        is_halo[self._places[len(keys) :]] = True
        self.is_halo = is_halo[: self._kept_count]
        # By day: the first record of each bucket, and the end.
        self.starts = {
            edges[i]: starts[i * BUCKETS : (i + 1) * BUCKETS + 1].copy()
            for i in np.flatnonzero(np.diff(starts[::BUCKETS])).tolist()
        }
        self.own_rows = {
            day: int(ends[-1] - ends[0] - np.count_nonzero(is_halo[ends[0] : ends[-1]]))
            for day, ends in self.starts.items()
        }

    def arranged(self, values: NDArray[Any]) -> NDArray[Any]:
        out = np.empty(len(self._places), values.dtype)
        put(values, self._places, out)
        if len(self._lent):
            put(take(values, self._lent), self._places[self._own_count :], out)
        return out[: self._kept_count]
