"""The first half of a run: from files to stored days and their features."""

from collections import Counter
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import polars as pl

from tapmine.database.inputs import Inputs
from tapmine.database.stage import build_daily, daily_part, ensure_daily
from tapmine.errors import InputError
from tapmine.features.compute import FeatureUnit
from tapmine.features.names import missing_features
from tapmine.features.short_rides import ShortRides
from tapmine.features.stops import Gazetteer
from tapmine.network.exits import infer_exits
from tapmine.network.snap import snap
from tapmine.progress import Log
from tapmine.records.build import DayOrder, build_day
from tapmine.records.day import RideDay
from tapmine.records.files import record_files, record_pieces
from tapmine.records.ingest import Ingest, Recipe
from tapmine.records.ledger import ledger_rows
from tapmine.records.normalise import Snap
from tapmine.store.digests import digest
from tapmine.store.parts import Part
from tapmine.store.pool import Pool
from tapmine.store.workspace import Catalog, Workspace
from tapmine.tables.files import File

# Raise it when the same files would give other stored rides.
READING_VERSION = 4
READ_SETTINGS = {"layout", "columns", "encoding", "header", "crs", "time_format"}
TAP_SETTINGS = {"actions", "longest_ride_minutes", "void_window_minutes"}


def _build_with_features(unit: FeatureUnit, key: str, order: DayOrder) -> None:
    """Compute a day's features while its rides are still in the system's cache."""
    build_day(order)
    if (day := RideDay(order.part)).ride_count:
        build_daily(unit, (day, daily_part("features", order.part, key)))


class Days:
    def __init__(self, inputs: Inputs, workspace: Workspace, pool: Pool, log: Log) -> None:
        self.inputs, self.job, self.workspace = inputs, inputs.job, workspace
        self.pool, self.log = pool, log
        settings = self.job.features.model_dump(exclude={"history_days", "placeholder_rides"})
        self.feature_key = digest(settings, inputs.digest_of("network"))

    @cached_property
    def feature_unit(self) -> FeatureUnit:
        network = self.inputs.network
        short_rides = ShortRides.of(network, self.job.features)
        return FeatureUnit(self.job, network, short_rides, Gazetteer(network))

    def _snaps(self, files: list[File], earlier: Catalog) -> bool:
        """Tell whether stops come from coordinates, and so depend on the network."""
        if self.job.records.layout == "rides":
            return False
        if not files:
            return any("lat" in source["roles"] for source in earlier["sources"][-1:])
        return "lat" in next(record_pieces(files[-1], self.job, 100)).roles

    def _snap(self) -> Snap | None:
        if self.job.records.layout == "rides":
            return None
        return partial(snap, self.inputs.network, self.job.network, crs=self.job.records.crs)

    def _builder(self) -> tuple[Callable[[DayOrder], None], Any, pl.Series | None]:
        build = partial(_build_with_features, self.feature_unit, self.feature_key)
        network, records = self.inputs.network, self.job.records
        if records.layout != "boardings" or network.patterns.is_empty():
            return build, None, None
        infer = partial(infer_exits, network, walking_limit_m=records.walking_limit_m)
        return build, infer, network.stops["stop_id"]

    def _recipe(self, files: list[File], earlier: Catalog, epoch: int) -> Recipe:
        job, records, network = self.job, self.job.records, self.inputs.digest_of("network")
        read = records.model_dump(
            include=READ_SETTINGS | (TAP_SETTINGS if records.layout == "taps" else set())
        )
        snapped_to = network if self._snaps(files, earlier) else None
        read_key = digest(READING_VERSION, epoch, read, job.timezone, job.day_starts_at, snapped_to)
        exits = (network, records.walking_limit_m) if records.layout == "boardings" else None
        build_key = digest(read_key, records.has_fine_times, exits)
        return Recipe(read_key, build_key, self.inputs.forgotten, self._snap, self._builder)

    def _files(self, earlier: Catalog) -> list[File]:
        erasures = len(self.inputs.forgotten) - earlier.get("erasures", 0)
        if erasures < 0:
            raise InputError(
                f"{self.workspace.root}/desk.sqlite has lost its list of erased cards. Restore it "
                "from a backup; or run with --rebuild, and then forget those cards again."
            )
        try:
            return record_files(self.job)
        except InputError:
            if earlier and erasures:  # Erasing needs only what is stored.
                return []
            raise

    def update(self, earlier: Catalog, epoch: int) -> tuple[Catalog, list[str], Counter[str]]:
        """Return the catalog's entries for days, the parts that they name, and what changed."""
        files = self._files(earlier)
        recipe = self._recipe(files, earlier, epoch)
        ingest = Ingest(self.job, self.workspace, recipe, self.pool, self.log)
        ingest.run(files, earlier)

        ridden = [day for day in map(RideDay, ingest.days.values()) if day.ride_count]
        tasks = [(day, daily_part("features", day.part, self.feature_key)) for day in ridden]
        if stale := [task for task in tasks if not Part(task[1].folder).is_sound()]:
            ensure_daily("features", self.feature_unit, stale, self.pool, self.log)
            ingest.changes["day with new or mended features"] = len(stale)
        inputs = {name for _, part in tasks for name in part.info["inputs"]}
        sources = sorted(ingest.sources.items(), key=lambda item: item[1].path)
        source_parts = [ingest.source_part(source_id).name for source_id, _ in sources]
        catalog: Catalog = {
            "epoch": epoch,
            "erasures": len(recipe.forgotten),
            "read_key": recipe.read_key,
            "sources": [vars(source) for _, source in sources],
            "source_parts": source_parts,
            "days": {str(day): part.name for day, part in ingest.days.items()},
            "features": {str(day.number): part.name for day, part in tasks},
            "last_day": ingest.last_day,
            "rides": sum(day.ride_count for day in ridden),
            "ledger": ledger_rows(ingest.sources.values(), ingest.days),
            "missing_features": missing_features(inputs),
        }
        parts = [*source_parts, *catalog["days"].values(), *catalog["features"].values()]
        return catalog, parts, +ingest.changes
