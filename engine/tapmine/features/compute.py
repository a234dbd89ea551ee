"""The unit of work that computes one day's features."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from tapmine.errors import InputError
from tapmine.features.short_rides import ShortRides
from tapmine.features.stops import Gazetteer, Stops, ranks
from tapmine.job.schema import Job
from tapmine.network.model import Network
from tapmine.network.rhythm import count_votes, rhythm_functions
from tapmine.records.day import RideDay, Rides
from tapmine.store.parts import Draft
from tapmine_kernels.features import COUNTS, HOURS, count_by_hour, count_features
from tapmine_kernels.jit import Int64s, Uint32s
from tapmine_kernels.norms import EACH_RIDE_ALONE, add_excess, file_legs, number_cards

MAX_FUNCTIONS = 1000
LEG_BYTES = 12
SHELVES, MOST_PAIRS = 256, 1 << 18
Batches = Callable[[], Iterable[Rides]]


@dataclass(frozen=True)
class FeatureUnit:
    job: Job
    network: Network
    short_rides: ShortRides
    gazetteer: Gazetteer

    def __call__(self, day: RideDay, draft: Draft) -> None:
        rows = self.job.resources.batch_rows
        # Three passes follow. A day that fits is read once for them all.
        held = list(day.batches(rows)) if day.ride_count <= 4 * rows else None

        def batches() -> Iterable[Rides]:
            return day.batches(rows) if held is None else held

        stops = self._stops(day, batches)
        boardings, region_of = self._count(day, batches, stops, draft), stops.region_of
        draft.write_table("stops", stops.names)
        draft.append("region_code", region_of)
        draft.append("boardings", boardings)

        own = np.arange(len(region_of), dtype=np.uint32)
        self._norms("excess_seconds", day, batches, own, boardings, EACH_RIDE_ALONE, draft)
        rare = self._norms(
            "trip_excess_seconds", day, batches, region_of, boardings, self._gap_ms, draft
        )
        draft.append_counts("rare_trips", rare)

    @property
    def _gap_ms(self) -> int:
        return round(self.job.features.trip_gap_minutes * 60_000)

    def _stops(self, day: RideDay, batches: Batches) -> Stops:
        stops = self.gazetteer.stops_of(day)
        if self.network.stops.height and not self.network.has_functions:
            votes = sum(
                count_votes(
                    rides.offsets, rides.board_stop, rides.board_ms // 60_000, len(stops.keys)
                )
                for rides in batches()
            )
            functions = rhythm_functions(stops.names, np.asarray(votes))
            names = stops.names.with_columns(functions)
            stops = replace(stops, names=names, function_of=ranks(functions))
        if stops.function_of.max() > MAX_FUNCTIONS:
            raise InputError(
                f"network.stops: over {MAX_FUNCTIONS:,} different functions. The column should "
                "hold kinds of place, such as home or work."
            )
        return stops

    def _count(self, day: RideDay, batches: Batches, stops: Stops, draft: Draft) -> Int64s:
        """Store what each card's own rides decide, and return the boardings at each stop."""
        station_of, region_of, function_of = stops.station_of, stops.region_of, stops.function_of
        line_of = self.short_rides.lines_of(day.labels("route"))
        hourly = np.zeros((len(stops.keys), HOURS, 2), np.uint32)
        by_route = np.zeros(len(line_of), np.int64)
        complete = 0
        for rides in batches():
            journey = (rides.board_ms, rides.duration_ms, rides.board_stop, rides.alight_stop)
            is_short = self.short_rides.find(rides, station_of, line_of)
            counts, travel_s = count_features(
                *(rides.offsets, *journey, rides.route, is_short, region_of, function_of),
                *(len(line_of), int(function_of.max()) + 1, self._gap_ms),
            )
            for name, values in zip(COUNTS, counts, strict=True):
                draft.append_counts(name, values)
            draft.append("travel_seconds", travel_s)
            count_by_hour(*journey, rides.route, day.start_ms, hourly, by_route)
            complete += int(np.count_nonzero(rides.duration_ms >= 0))
        draft.append("hourly", hourly, np.min_scalar_type(int(hourly.max())))
        draft.append("route_rides", by_route)
        boardings: Int64s = hourly[:, :, 0].sum(axis=1, dtype=np.int64)
        present = {
            "durations": complete,
            "boarding stops": boardings[1:].any(),
            "alighting stops": hourly[1:, :, 1].any(),
            "stops": len(stops.keys) > 1,
            "routes": len(line_of) > 1,
            "functions of regions": function_of.any(),
        }
        draft.info["inputs"] = [name for name, is_there in present.items() if is_there]
        return boardings

    def _norms(
        self,
        name: str,
        day: RideDay,
        batches: Batches,
        place_of: Uint32s,
        boardings: Int64s,
        gap_ms: int,
        draft: Draft,
    ) -> Uint32s:
        """Store each card's excess seconds, and return its rare legs (for trips only)."""
        resources = self.job.resources
        excess_half_ms = np.zeros(day.card_count, np.int64)
        rare = np.zeros(day.card_count * (gap_ms != EACH_RIDE_ALONE), np.uint32)
        # Few shelves keep their ends in the cache, and few pairs on each keep their tallies there.
        places = int(place_of.max()) + 1
        bits = max(0, min(places // SHELVES, MOST_PAIRS // places).bit_length() - 1)
        # No place starts more legs than it has boardings. Too many legs take several passes.
        room = np.bincount(place_of >> bits, boardings * (place_of > 0)).astype(np.int64) + 1
        most_legs = resources.working_bytes // resources.thread_count // 6 // LEG_BYTES
        passes = (np.cumsum(room) - room) // most_legs
        for number in np.unique(passes) if "durations" in draft.info["inputs"] else ():
            sizes = room * (passes == number)
            starts = np.where(sizes > 0, np.cumsum(sizes) - sizes + 1, -1)
            ends, legs = starts.copy(), np.empty((sizes.sum() + 1, 3), np.uint32)
            for rides in batches():
                journey = (rides.board_ms, rides.duration_ms, rides.board_stop, rides.alight_stop)
                card_of = number_cards(rides.offsets, rides.first_card)
                file_legs(card_of, *journey, place_of, gap_ms, bits, ends, legs)
            fewest = min(self.job.features.norm_min_rides, len(legs))
            add_excess(legs, starts, ends, places << bits, fewest, excess_half_ms, rare)
        for first in range(0, day.card_count, resources.batch_rows):
            draft.append(
                name, excess_half_ms[first : first + resources.batch_rows] / 2000, np.float32
            )
        return rare
