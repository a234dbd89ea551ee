"""Reported thefts laid on the network, and the cards that were there on the day."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tapmine.features.day import Day
from tapmine.network.model import Network
from tapmine.records.day import RideDay, Rides
from tapmine.store.parts import Draft
from tapmine_kernels.jit import Float64s, Int64s, Structs, Uint32s
from tapmine_kernels.presence import REPORT, STRETCH, VISIT, Geometry, Journeys, find_present
from tapmine_kernels.units import DAY_MS

KEPT_A_DAY, FEWEST_KEPT = 100_000, 200  # Cards kept for all of a day's reports, and for each.


def _structs(table: pl.DataFrame, dtype: np.dtype) -> Structs:
    rows = table.select(dtype.names).cast(pl.Int64).to_numpy(order="c")
    return np.array(rows).reshape(-1).view(dtype)


def _numbered(labels: pl.Series, known: pl.Series, numbers: pl.Series, other: int) -> Uint32s:
    found = labels.replace_strict(known, numbers, default=other, return_dtype=pl.UInt32)
    return np.array(found.set(labels.is_null(), 0), np.uint32)


def checkable(
    incidents: pl.DataFrame, days: Sequence[Day], network: Network, blur_ms: int
) -> pl.DataFrame:
    """Give reports local times and the places that can be found; `unchecked` says why none can.

    `blur_ms` is how much earlier than the truth a record's time may be.
    """

    def known(column: str, kind: str, listed: pl.Series) -> pl.Expr:
        labels = pl.concat([listed.alias(kind), *(day.labels(kind) for day in days)]).unique()
        return pl.when(pl.col(column).is_in(labels.implode())).then(column)

    stop, to_stop = (known(c, "stop", network.stops["stop_id"]) for c in ("stop_id", "to_stop_id"))
    route = known("route", "route", network.patterns["route"])
    shifts = {day.number: day.utc_offset_ms - day.number * DAY_MS for day in days}
    shift = pl.col("day").to_physical().replace_strict(shifts, default=None, return_dtype=pl.Int64)
    has_place = pl.coalesce("stop_id", "to_stop_id", "route").is_not_null()
    return incidents.with_columns(
        from_ms=pl.col("from_ms") + shift - blur_ms,
        to_ms=pl.col("to_ms") + shift,
        stop_id=pl.coalesce(stop, to_stop),
        to_stop_id=pl.coalesce(to_stop, stop),
        route=route,
        lost_place=pl.coalesce(
            pl.when(found.is_null()).then(given)
            for given, found in (("stop_id", stop), ("to_stop_id", to_stop), ("route", route))
        ),
        unchecked=pl.when(shift.is_null())
        .then(pl.lit("no records that day"))
        .when(pl.col("to_ms") - pl.col("from_ms") > DAY_MS)
        .then(pl.lit("window over a day"))
        .when(has_place & pl.coalesce(stop, to_stop, route).is_null())
        .then(pl.lit("place not in the records")),
    )


@dataclass(frozen=True)
class Scenes:
    """Reports in order of time, with numbers for places and lines that hold on every day."""

    days: Int64s  # Of each report.
    stop_ids: pl.Series
    stop_places: pl.Series
    routes: pl.Series
    reports: Structs
    geometry: Geometry

    @classmethod
    def of(cls, reports: pl.DataFrame, network: Network) -> Self:
        stops = network.stops.select("stop_id", "station")
        named = pl.concat([reports["stop_id"], reports["to_stop_id"]]).drop_nulls().unique().sort()
        further = named.to_frame().join(stops, on="stop_id", how="anti", maintain_order="left")
        stops = stops.vstack(further.with_row_index("station", stops.height + 1)[stops.columns])
        routes = pl.concat([network.patterns["route"], reports["route"]]).drop_nulls()
        routes = routes.unique().sort()
        lines = pl.int_range(1, len(routes) + 1, eager=True)
        visits = (
            network.patterns.select(
                place="station",
                line=_numbered(network.patterns["route"], routes, lines, 0),
                pattern=pl.struct("route", "pattern").rle_id(),
            )
            .with_columns(at=pl.int_range(pl.len()).over("pattern"))
            .unique(["pattern", "place"], keep="first")
            .sort("place", "pattern")
        )
        table = reports.select(
            "from_ms",
            "to_ms",
            line=_numbered(reports["route"], routes, lines, 0),
            place=_numbered(reports["stop_id"], stops["stop_id"], stops["station"], 0),
            to_place=_numbered(reports["to_stop_id"], stops["stop_id"], stops["station"], 0),
        )
        stretches = (
            table.select("place", "to_place", reported="line")
            .with_row_index("report")
            .join(visits, on="place")
            .filter((pl.col("reported") == 0) | (pl.col("reported") == pl.col("line")))
            .join(visits.select("pattern", to_place="place", to_at="at"), ["pattern", "to_place"])
            .sort("report", "pattern")
        )
        starts = np.searchsorted(stretches["report"].to_numpy(), np.arange(table.height + 1))
        visit_starts = np.searchsorted(visits["place"].to_numpy(), np.arange(stops.height + 2))
        return cls(
            np.array(reports["day"].to_physical(), np.int64),
            *(stops["stop_id"], stops["station"], routes),
            _structs(table.with_columns(first=starts[:-1], end=starts[1:]), REPORT),
            (_structs(stretches, STRETCH), visit_starts, _structs(visits, VISIT)),
        )

    def numbers(self, day: RideDay) -> tuple[Uint32s, Uint32s]:
        """Return the place of each of a day's stop codes, and the line of each route code."""
        lines = pl.int_range(1, len(self.routes) + 1, eager=True)
        return (
            _numbered(day.labels("stop"), self.stop_ids, self.stop_places, 0),
            _numbered(day.labels("route"), self.routes, lines, len(lines) + 1),
        )

    def lists(self, reports: Structs) -> tuple[Int64s, Int64s]:
        """List some reports under each key by which `find_present` may come upon them."""
        stretches, visit_starts, _ = self.geometry
        places, entries = len(visit_starts) - 1, []
        for index, (_, _, line, place, to_place, first, end) in enumerate(reports.tolist()):
            lines = {line, *stretches["line"][first:end].tolist()} - {0}
            keys = ({place, to_place} - {0}) | {places + each for each in lines}
            entries += [(key, reports["from_ms"][index], index) for key in keys or {0}]
        keys_in_order, _, listed = np.array(sorted(entries), np.int64).T.copy()
        return np.searchsorted(keys_in_order, np.arange(places + len(self.routes) + 3)), listed


def journeys(rides: Rides, place_of: Uint32s, line_of: Uint32s) -> Journeys:
    return (
        *(rides.board_ms, rides.duration_ms, rides.board_stop, rides.alight_stop, rides.route),
        *(place_of, line_of, rides.day.utc_offset_ms),
    )


def find_cards(scenes: Scenes, leaning: Float64s, rows: int, day: Day, out: Draft) -> None:
    """Store the crowd at each of a day's reports, and the likeliest cards in it."""
    reports = scenes.reports[scenes.days == day.number]
    kept = min(max(FEWEST_KEPT, KEPT_A_DAY // len(reports)), day.card_count)
    totals, heaps = np.zeros((len(reports), 3)), np.zeros((len(reports), kept, 3))
    numbers, lists = scenes.numbers(day), scenes.lists(reports)
    out.info["weight"] = sum(
        find_present(
            *(rides.offsets, journeys(rides, *numbers), reports, scenes.geometry, *lists),
            *(leaning, rides.first_card, totals, heaps),
        )
        for rides in day.batches(rows)
    )
    report, slot = np.nonzero(heaps[:, :, 0])
    present = day.rides_of(heaps[report, slot, 1].astype(np.int64))
    out.append("totals", totals)
    out.append("report", report, np.uint32)
    out.append("card_key", present.keys)
    out.append("rides", np.diff(present.offsets), np.uint32)
    out.append("fit", heaps[report, slot, 2], np.float32)
