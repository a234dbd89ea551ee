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
from tapmine_kernels import features as kernels
from tapmine_kernels.jit import Int32s, Int64s, Uint32s
from tapmine_kernels.norms import add_excess, file_legs
from tapmine_kernels.units import MINUTE_MS

MAX_FUNCTIONS = 1000
LEG_BYTES = 12
SHELVES, MOST_PAIRS = 256, 1 << 18
PLACE_COUNTS = ("boarding_stops", "regions", "max_route_repeats", "max_region_visits")
TRIP_COUNTS = ("trips", "function_transitions", "max_function_visits")


class _Batch:
    def __init__(self, rides: Rides, trip_gap_ms: int) -> None:
        self.rides, self.card_of = rides, kernels.number_cards(rides.offsets)
        times = rides.board_ms, rides.duration_ms
        self.trip_ends = kernels.find_trips(self.card_of, *times, trip_gap_ms)
        self.journey: tuple[Int32s, Int32s, Uint32s, Uint32s] = (
            *times,
            rides.board_stop,
            rides.alight_stop,
        )


Batches = Callable[[], Iterable[_Batch]]


@dataclass(frozen=True)
class FeatureUnit:
    job: Job
    network: Network
    short_rides: ShortRides
    gazetteer: Gazetteer

    def __call__(self, day: RideDay, draft: Draft) -> None:
        rows = self.job.resources.batch_rows
        gap_ms = round(self.job.features.trip_gap_minutes * MINUTE_MS)

        def read() -> Iterable[_Batch]:
            return (_Batch(rides, gap_ms) for rides in day.batches(rows))

        # Three passes follow. A day that fits is read once for them all.
        batches = list(read()).copy if day.ride_count <= 4 * rows else read
        stops = self._stops(day, batches)
        boardings, region_of = self._count(day, batches, stops, draft), stops.region_of
        draft.write_table("stops", stops.names)
        draft.append("region_code", region_of)
        draft.append("boardings", boardings)

        own = np.arange(len(region_of), dtype=np.uint32)
        self._norms(False, day, batches, own, boardings, draft)
        self._norms(True, day, batches, region_of, boardings, draft)

    def _stops(self, day: RideDay, batches: Batches) -> Stops:
        stops = self.gazetteer.stops_of(day)
        if self.network.stops.height and not self.network.has_functions:
            votes = sum(
                count_votes(
                    rides.offsets, rides.board_stop, rides.board_ms // MINUTE_MS, len(stops.keys)
                )
                for rides in (batch.rides for batch in batches())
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
        region_of, function_of = stops.region_of, stops.function_of
        line_of = self.short_rides.lines_of(day.labels("route"))
        hourly = np.zeros((2, kernels.HOURS, len(stops.keys)), np.uint32)
        by_route = np.zeros(len(line_of), np.int64)
        for batch in batches():
            rides, card_of, journey = batch.rides, batch.card_of, batch.journey
            is_short = self.short_rides.find(rides, stops.station_of, line_of)
            *counts, travel_s = kernels.count_rides(rides.offsets, rides.duration_ms, is_short)
            counts += [
                *kernels.count_places(card_of, *journey[2:], rides.route, region_of, len(line_of)),
                *kernels.count_trips(
                    card_of, batch.trip_ends, *journey[1:], function_of, int(function_of.max()) + 1
                ),
            ]
            names = ("rides", "short_rides", *PLACE_COUNTS, *TRIP_COUNTS)
            for name, values in zip(names, counts, strict=True):
                draft.append_counts(name, values)
            draft.append("travel_seconds", travel_s)
            kernels.count_by_hour(*journey, rides.route, day.start_ms, hourly, by_route)
        draft.append("hourly", hourly, np.min_scalar_type(int(hourly.max())))
        draft.append("route_rides", by_route)
        boardings: Int64s = hourly[0].sum(axis=0, dtype=np.int64)
        present = {
            "durations": hourly[1].any(),
            "boarding stops": boardings[1:].any(),
            "alighting stops": hourly[1, :, 1:].any(),
            "stops": len(stops.keys) > 1,
            "routes": len(line_of) > 1,
            "functions of regions": function_of.any(),
        }
        draft.info["inputs"] = [name for name, is_there in present.items() if is_there]
        return boardings

    def _norms(
        self,
        of_trips: bool,
        day: RideDay,
        batches: Batches,
        place_of: Uint32s,
        boardings: Int64s,
        draft: Draft,
    ) -> None:
        """Store each card's excess seconds on its rides; or on its trips, and the rare ones."""
        resources = self.job.resources
        excess_half_ms = np.zeros(day.card_count, np.int64)
        rare = np.zeros(day.card_count * of_trips, np.uint32)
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
            for batch in batches():
                card_of, first_card = batch.card_of, batch.rides.first_card
                lasts = batch.trip_ends if of_trips else np.arange(len(card_of), dtype=np.uint32)
                file_legs(card_of, lasts, *batch.journey, place_of, first_card, bits, ends, legs)
            fewest = self.job.features.norm_min_rides
            add_excess(legs, starts, ends, places << bits, fewest, excess_half_ms, rare)
        excess_s = np.empty(day.card_count, np.float32)
        np.divide(excess_half_ms, 2000, out=excess_s, casting="same_kind")
        draft.append("trip_excess_seconds" if of_trips else "excess_seconds", excess_s)
        if of_trips:
            draft.append_counts("rare_trips", rare)
