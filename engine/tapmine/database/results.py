"""One run's results, as its catalog names them. Cards are keys here; `present` names them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from tapmine.errors import InputError
from tapmine.features.day import Day
from tapmine.features.history import Block
from tapmine.records.clock import local_times
from tapmine.records.day import Rides
from tapmine.store.parts import Part
from tapmine.store.workspace import Catalog, Workspace
from tapmine_kernels.jit import Uint64s
from tapmine_kernels.units import DAY_MS


class Results:
    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self.workspace, self.catalog = workspace, catalog
        self._parts: dict[str, Part] = {}

    def sound_part(self, name: str) -> Part:
        if name not in self._parts:
            if not (part := self.workspace.part(name)).is_sound():
                raise InputError(f"{part.folder} is damaged. Run the job again to rebuild it.")
            self._parts[name] = part
        return self._parts[name]

    @property
    def timezone(self) -> str | None:
        return self.catalog["timezone"]  # type: ignore[no-any-return]

    @property
    def missing_features(self) -> dict[str, str]:
        """The features that are null, each with the input that it lacks."""
        return self.catalog["missing_features"]  # type: ignore[no-any-return]

    @cached_property
    def days(self) -> list[Day]:
        """Every stored day that has a ride, in order."""
        rides, features = self.catalog["days"], self.catalog["features"]
        return [
            Day(self.sound_part(rides[day]), self.sound_part(features[day])) for day in features
        ]

    def window(self, window_days: int) -> list[Day]:
        """Return the days among the data's last `window_days`."""
        last = self.catalog["last_day"]
        return [day for day in self.days if last - window_days < day.number <= last]

    def part(self, stage: str) -> Part | None:
        entry = self.catalog["stages"].get(stage)
        return self.sound_part(entry["part"]) if entry else None

    def table(self, name: str) -> pl.LazyFrame | None:
        """Return a table that a stage stored, if one did."""
        for entry in self.catalog["stages"].values():
            if name in entry["tables"]:
                part = self.sound_part(entry["part"])
                days = map(self.sound_part, part.info.get(f"daily {name}", ()))
                return pl.concat(each.scan(name) for each in (part, *days))
        return None

    @property
    def placeholders(self) -> Uint64s:
        """The keys of ids that stand for many riders, in order. They are never suspects."""
        part = self.part("quality")
        return part.column("placeholders") if part else np.empty(0, np.uint64)

    def card_days(self, cards: Uint64s) -> pl.DataFrame:
        """Return the `features` rows of a few cards."""
        return Block.of(self.days, cards).frame(self.catalog["history_days"], self.missing_features)

    def rides_of(self, cards: Uint64s, days: Sequence[Day] | None = None) -> pl.DataFrame:
        """Return the `rides` rows of a few cards, in order of day, card and boarding."""
        distinct = np.unique(cards)
        found = [(day, day.find(distinct)[1]) for day in (self.days if days is None else days)]
        frames = (self.ride_frame(day.rides_of(index)) for day, index in found if len(index))
        return pl.concat([pl.DataFrame(schema=self.ride_schema), *frames])

    @property
    def ride_schema(self) -> pl.Schema:
        text, time = pl.String, pl.Datetime("ms", self.timezone)
        columns: dict[str, Any] = {"card_key": pl.UInt64, "day": pl.Date, "route": text}
        columns |= {
            "board_stop": text,
            "board_time": time,
            "alight_stop": text,
            "alight_time": time,
        }
        return pl.Schema(columns | {"vehicle": text, "mode": text, "exit_inferred": pl.Boolean})

    def ride_frame(self, rides: Rides) -> pl.DataFrame:
        day, stops = rides.day, rides.day.labels("stop")
        board_ms = pl.col("board_ms").cast(pl.Int64) + day.number * DAY_MS
        alight_ms = pl.when(pl.col("duration_ms") >= 0).then(board_ms + pl.col("duration_ms"))
        return pl.DataFrame({"board_ms": rides.board_ms, "duration_ms": rides.duration_ms}).select(
            card_key=np.repeat(rides.keys, np.diff(rides.offsets)),
            day=day.date,
            route=day.labels("route").gather(rides.route),
            board_stop=stops.gather(rides.board_stop),
            board_time=local_times(board_ms, self.timezone),
            alight_stop=stops.gather(rides.alight_stop),
            alight_time=local_times(alight_ms, self.timezone),
            vehicle=day.labels("vehicle").gather(rides.vehicle),
            mode=day.labels("mode").gather(rides.mode),
            exit_inferred=(rides.alight_stop > 0) & day.part.info["exits_are_inferred"],
        )

    def card_ids(self, cards: pl.Series, days: Sequence[Day] | None = None) -> pl.Series:
        """Return the raw id of each card key, or null for a card that is not in the records."""
        keys = left = cards.drop_nulls().unique().sort().to_numpy()
        ids = pl.Series("card_id", dtype=pl.String).clear(len(keys))
        for day in reversed(self.days if days is None else days):
            if len(left) and len(found := day.find(left)[0]):
                ids.scatter(np.searchsorted(keys, left[found]), day.card_ids(left[found]))
                left = np.delete(left, found)
        index = pl.Series(np.searchsorted(keys, cards.fill_null(0).to_numpy()))
        return ids.gather(index.set(cards.is_null(), None))
