"""Count crowds, suspects and reported thefts for each place and time of the week."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.features.day import Day
from tapmine.network.model import Network
from tapmine.records.clock import clock_ms, local_times
from tapmine_kernels.features import HOURS
from tapmine_kernels.jit import Float64s, Uint64s
from tapmine_kernels.units import HOUR_MS

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
MOMENTS_A_REPORT = 6


@dataclass(frozen=True)
class Week:
    """A grid of [places, periods]. `stops` gives each `stop_id` its place's `index`."""

    stops: pl.DataFrame
    place_count: int
    period_hours: int
    day_starts_at: dt.time

    @property
    def periods_a_day(self) -> int:
        return 24 // self.period_hours

    def periods(self) -> pl.DataFrame:
        """Return each period's name, whether it is at the weekend, and its middle hour."""
        monday = dt.datetime.combine(dt.date(2024, 1, 1), self.day_starts_at)
        length = dt.timedelta(hours=self.period_hours)
        starts = [monday + index * length for index in range(7 * self.periods_a_day)]
        return pl.DataFrame(
            {
                "period": f"{WEEKDAYS[start.weekday()]} {start:%H:%M}-{start + length:%H:%M}",
                "is_weekend": index // self.periods_a_day >= 5,
                "hour": (start.hour + start.minute / 60 + self.period_hours / 2) % 24,
            }
            for index, start in enumerate(starts)
        )

    def count_taps(self, days: Sequence[Day], suspects: Uint64s) -> tuple[Float64s, Float64s]:
        """Return all boardings and alightings in an average week, and those of `suspects`."""
        width = self.periods_a_day
        # The last place collects the taps that have no stop.
        crowd, theirs = np.zeros((2, self.place_count + 1, 7, width))
        period_of = np.minimum(np.arange(HOURS) // self.period_hours, width - 1)
        to_periods = np.eye(width, dtype=np.float32)[period_of.repeat(2)]
        weekdays = [day.date.weekday() for day in days]
        for day, weekday in zip(days, weekdays, strict=True):
            place = day.labels("stop").replace_strict(
                self.stops["stop_id"], self.stops["index"], default=self.place_count
            )
            place_of = place.to_numpy()
            taps = day.hourly().reshape(len(place), -1).astype(np.float32) @ to_periods
            for period in range(width):
                totals = np.bincount(place_of, taps[:, period], len(crowd))
                crowd[:, weekday, period] += totals / weekdays.count(weekday)
            rides = day.rides_of(day.find(suspects)[1])
            hours = ((rides.board_ms - day.start_ms) // HOUR_MS).clip(0, HOURS - 1)
            for stop in (rides.board_stop, rides.alight_stop):
                np.add.at(theirs[:, weekday], (place_of[stop], period_of[hours]), 1.0)
        return crowd[:-1].reshape(-1, 7 * width), theirs[:-1].reshape(-1, 7 * width)

    def count_thefts(self, incidents: pl.DataFrame, network: Network, zone: str | None) -> Float64s:
        """Share each report among the places and periods where it may have happened."""
        start, end = pl.col("from_ms"), pl.col("to_ms")
        moments = pl.DataFrame({"along": (np.arange(MOMENTS_A_REPORT) + 0.5) / MOMENTS_A_REPORT})
        instant = (start + (end - start) * pl.col("along")).cast(pl.Int64)
        clock = local_times(instant, zone).dt.replace_time_zone(None).to_physical()
        # 1 January 1970 was a Thursday.
        hour = (clock - clock_ms(self.day_starts_at)) // HOUR_MS + 3 * 24
        when = incidents.join(moments, how="cross").select(
            "incident_id", period=hour % (7 * 24) // self.period_hours
        )
        shares = self._whereabouts(incidents, network).join(when, on="incident_id")
        shares = shares.sort("index", "period", "share")  # Sums must not depend on a join's order.
        thefts = np.zeros((self.place_count, 7 * self.periods_a_day))
        at = shares["index"].to_numpy(), shares["period"].to_numpy()
        np.add.at(thefts, at, shares["share"].to_numpy() / MOMENTS_A_REPORT)
        return thefts

    def _whereabouts(self, incidents: pl.DataFrame, network: Network) -> pl.DataFrame:
        """Return `incident_id`, `index` and `share`: of a stretch or route, else of the stops."""
        stops = self.stops.select("stop_id", "station", "index", "boardings")
        stations = stops.group_by("station").agg(pl.col("index").min(), pl.col("boardings").sum())
        first, last = (
            pl.col(end).replace_strict(stops["stop_id"], stops["station"], default=None)
            for end in ("stop_id", "to_stop_id")
        )
        call = pl.col("call")
        ends = [
            call.filter(pl.col("station") == end).min().over("incident_id", "pattern")
            for end in (first, last)
        ]
        is_between = call.is_between(ends[0], ends[1]) | call.is_between(ends[1], ends[0])
        is_anywhere = pl.col("stop_id").is_null() & pl.col("to_stop_id").is_null()
        along = (
            incidents.select("incident_id", "route", "stop_id", "to_stop_id")
            .filter(pl.col("stop_id").is_null() == pl.col("to_stop_id").is_null())
            .join(network.patterns.with_row_index("call"), on="route")
            .filter(is_anywhere | is_between)
            .join(stations, on="station")
            .select("incident_id", "index", share=1 + is_anywhere * pl.col("boardings"))
        )
        named = (
            incidents.join(along, on="incident_id", how="anti")
            .unpivot(["stop_id", "to_stop_id"], index="incident_id")
            .join(stops, left_on="value", right_on="stop_id")
            .select("incident_id", "index", share=pl.lit(1, pl.Int64))
        )
        share = pl.col("share")
        return pl.concat([along, named]).with_columns(share / share.sum().over("incident_id"))
