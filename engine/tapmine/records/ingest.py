"""Bring the stored days up to date with the files, reading only what is new."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import polars as pl

from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.progress import Log
from tapmine.records.build import DayOrder, InferExits
from tapmine.records.clock import date_of
from tapmine.records.day import RideDay
from tapmine.records.files import find_date_order, record_pieces
from tapmine.records.normalise import Snap
from tapmine.records.sources import Source, check_date_orders, latest_day, rotated_away
from tapmine.records.spool import Spool, Staged, stage_piece
from tapmine.store.digests import digest
from tapmine.store.parts import Part, drafting
from tapmine.store.pool import Pool
from tapmine.store.workspace import Catalog, Workspace
from tapmine.tables.files import File
from tapmine.tables.read import MappedPiece
from tapmine.tables.times import AmbiguousDatesError
from tapmine_kernels.jit import Uint64s

SPOOL_SHARE = 0.3
MAX_ROWS = 2_000_000_000  # Rows are numbered in 32 bits, and some tallies take two a ride.
Task = tuple[str, MappedPiece, Job, Snap | None, Path | None, str | None]


@dataclass(frozen=True)
class Recipe:
    """How records become days. A change of `read_key` needs the files; of `build_key`, not."""

    read_key: str
    build_key: str
    forgotten: Uint64s
    # These load the network, so they are called only when there is work.
    snap: Callable[[], Snap | None]
    builder: Callable[[], tuple[Callable[[DayOrder], None], InferExits | None, pl.Series | None]]


def _check_count(rows: int, where: str, mend: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{where}: over {MAX_ROWS:,} rows. {mend}")


def _stage(task: Task) -> tuple[str, Staged | Task]:
    """Hand the task back if its dates need the other files to settle them."""
    try:
        return task[0], stage_piece(*task[1:])
    except AmbiguousDatesError:
        return task[0], task


class Ingest:
    def __init__(
        self, job: Job, workspace: Workspace, recipe: Recipe, pool: Pool, log: Log
    ) -> None:
        self.job, self.workspace, self.recipe = job, workspace, recipe
        self.pool, self.log = pool, log
        self.files: dict[str, File] = {}
        self.sources: dict[str, Source] = {}
        self.days: dict[int, Part] = {}
        self.changes: Counter[str] = Counter()
        self._feeds: defaultdict[int, set[str]] = defaultdict(set)  # Each day's sources.
        self._spool = Spool(int(job.resources.working_bytes * SPOOL_SHARE))
        self._date_order: str | None = None
        self._building: deque[tuple[DayOrder, Future[None]]] = deque()

    def source_part(self, source_id: str) -> Part:
        return self.workspace.part(f"source-{digest(self.recipe.read_key, source_id)}")

    @property
    def last_day(self) -> int | None:
        rows: Counter[int] = Counter()
        for source in self.sources.values():
            rows.update(source.days)
        return latest_day(rows)

    def run(self, files: list[File], catalog: Catalog) -> None:
        root = self.workspace.root
        self.files = {Source.of(file, root).id: file for file in files}
        self._recall(catalog)
        for source_id in self.files.keys() & self.sources.keys():
            self.sources[source_id].check_readable(root, self.job.records)
        # Reading may move the last day, and with it the days to keep, so look again afterwards.
        while needs := self._needs():
            self._read(needs)
            self._build(self._kept_days())
        check_date_orders(self.sources.values(), root)
        self._build(self._kept_days())
        self.days = {day: self.days[day] for day in self._kept_days()}
        for source_id in self.sources.keys() - self.files.keys():
            if self.job.retention_days and not self.sources[source_id].days.keys() & self.days:
                del self.sources[source_id]

    def _recall(self, catalog: Catalog) -> None:
        """Take up what the last run published, and what a broken run left whole."""
        root = self.workspace.root
        earlier = [Source.from_data(data) for data in catalog.get("sources", [])]
        present = [Source.of(file, root) for file in self.files.values()]
        gone = rotated_away(earlier, present, root, self.job.records.path)
        is_same_reading = catalog.get("read_key") == self.recipe.read_key
        if gone and not is_same_reading:
            raise self._needs_gone_files(gone, "The settings for reading records have changed")
        for source in gone:
            self._add(source)
        known_paths = {source.path for source in earlier}
        for source in present:
            if (part := self.source_part(source.id)).is_sound():
                self._add(Source.from_data(part.info))
            elif earlier and not is_same_reading:
                self.changes["file to read with new settings"] += 1
            else:
                self.changes["changed file" if source.path in known_paths else "new file"] += 1
        self.changes["dropped file"] = len(known_paths - {s.path for s in present + gone})
        published = catalog.get("days", {}) if is_same_reading else {}
        for day in self._feeds.keys() | map(int, published):
            name = published.get(str(day))
            parts = (*([self.workspace.part(name)] if name else []), self._day_part(day))
            sound = [part for part in parts if part.is_sound()]
            if sound:
                self.days[day] = next((p for p in sound if self._is_current(day, p)), sound[0])
            elif name:
                self.changes["damaged day"] += 1

    def _add(self, source: Source) -> None:
        source_id = source.id
        self.sources[source_id] = source
        for day in source.days:
            self._feeds[day].add(source_id)

    def _day_part(self, day: int) -> Part:
        recipe = self.recipe
        key = digest(recipe.build_key, sorted(self._feeds[day]), recipe.forgotten.tolist())
        return self.workspace.part(f"rides-{date_of(day)}-{key}")

    def _held(self, day: int) -> set[str]:
        return set(self.days[day].info["sources"]) if day in self.days else set()

    def _is_current(self, day: int, part: Part) -> bool:
        forgotten = self.recipe.forgotten
        return (
            part.info["build_key"] == self.recipe.build_key
            and set(part.info["sources"]) == self._feeds[day]
            and not any(
                len(forgotten) and len(RideDay(part).find(forgotten, column)[0])
                for column in ("key", "spare_key")
            )
        )

    def _kept_days(self) -> list[int]:
        last, retention = self.last_day, self.job.retention_days
        days = sorted(day for day, sources in self._feeds.items() if sources)
        return [d for d in days if d > last - retention] if retention and last is not None else days

    def _needs(self) -> dict[str, set[int] | None]:
        """Return the sources to read, each with the days that lack it, or None if it is new."""
        lacking = defaultdict(set)
        for day in self._kept_days():
            for source_id in self._feeds[day] - self._held(day):
                lacking[source_id].add(day)
        if gone := [self.sources[source_id] for source_id in lacking.keys() - self.files.keys()]:
            first = min(min(lacking[source.id]) for source in gone)
            raise self._needs_gone_files(gone, f"{date_of(first)} is damaged or no longer stored")
        return {
            source_id: lacking.get(source_id)
            for source_id in self.files
            if source_id in lacking or source_id not in self.sources
        }

    def _needs_gone_files(self, gone: list[Source], cause: str) -> InputError:
        example = min(source.full_path(self.workspace.root) for source in gone)
        return InputError(
            f"{cause}, and that needs {len(gone):,} file(s) that are gone, such as {example}. "
            "Put them back or undo the change; or run with --rebuild, which starts from the files "
            "that are there and drops the other days."
        )

    def _read(self, needs: dict[str, set[int] | None]) -> None:
        total_bytes = sum(self.files[source_id].size for source_id in needs)
        built_early: set[int] = set()
        with self.log.task("reading records", total_bytes) as advance:
            results = self.pool.map(_stage, self._tasks(list(needs)))
            for source_id, pieces in groupby(results, itemgetter(0)):
                source = Source.of(self.files[source_id], self.workspace.root)
                with drafting(self.source_part(source_id).folder) as draft:
                    for _, result in pieces:
                        staged = result if isinstance(result, Staged) else self._settled(result)
                        source.take_in(staged, draft)
                        _check_count(source.rows, self.files[source_id].path, "Split the file.")
                        self._spool_piece(staged, source_id, needs[source_id])
                        advance(staged.file_bytes, sum(staged.own_rows.values()))
                    source.check_readable(self.workspace.root, self.job.records)
                    draft.info = vars(source)
                self._add(source)
                # Files mostly come in order of time: a day that this one passes by is complete.
                passed = self._spool.slices.keys() - source.days.keys() - built_early
                ready = [day for day in sorted(passed) if self._has_all_of(day)]
                built_early.update(ready)
                for day in ready:
                    self._start(day)

    def _settled(self, task: Task) -> Staged:
        """Read a piece with the order of day and month that the job's other dates have."""
        if not self._date_order:
            known = (o for s in self.sources.values() for o in (*s.date_orders, s.borrowed_order))
            files = list(self.files.values())
            self._date_order = next(filter(None, known), None) or find_date_order(files, self.job)
        return stage_piece(*task[1:-1], self._date_order)

    def _tasks(self, source_ids: list[str]) -> Iterator[Task]:
        for source_id in source_ids:
            for piece in record_pieces(
                self.files[source_id], self.job, self.job.resources.batch_rows
            ):
                must_spill = self.pool.is_remote or self._spool.is_full
                spill = self.workspace.spill if must_spill else None
                yield source_id, piece, self.job, self.recipe.snap(), spill, self._date_order

    def _spool_piece(self, staged: Staged, source_id: str, wanted: set[int] | None) -> None:
        for day in staged.starts:
            self._finish(day)
        days = staged.starts if wanted is None else wanted & staged.starts.keys()
        self._spool.add(staged, source_id, [d for d in days if source_id not in self._held(d)])

    def _has_all_of(self, day: int) -> bool:
        spooled = {piece.source_ids[0] for piece in self._spool.slices[day]}
        return self._feeds[day] <= spooled | self._held(day)

    def _build(self, days: list[int]) -> None:
        self._finish()
        stale = [
            day
            for day in days
            if (day not in self.days or not self._is_current(day, self.days[day]))
            and self._has_all_of(day)
        ]
        with self.log.task("building days", len(stale), "days") as advance:
            for day in stale:
                self._start(day)
                advance(1, 1)
            self._finish()
        self._spool.slices.clear()

    def _start(self, day: int) -> None:
        while self._building and (
            len(self._building) > self.pool.size or self._building[0][1].done()
        ):
            self._finish(self._building[0][0].day)
        source_ids = sorted(self._feeds[day], key=lambda source_id: self.sources[source_id].path)
        sources = [self.sources[source_id] for source_id in source_ids]
        rows = sum(source.days[day] for source in sources)
        _check_count(rows, str(date_of(day)), "Run each operator's records as a job of its own.")
        build, infer_exits, network_stops = self.recipe.builder()
        order = DayOrder(
            self._day_part(day),
            day,
            self.job,
            source_ids,
            self._spool.slices.pop(day, []),
            self._spool.vocabulary.labels,
            self.days.get(day),
            self.recipe.forgotten,
            any(source.has_names for source in sources),
            {"build_key": self.recipe.build_key},
            infer_exits,
            network_stops,
        )
        self._building.append((order, self.pool.executor.submit(build, order)))

    def _finish(self, day: int | None = None) -> None:
        """Wait for one day that is being built, or for all."""
        while any(day in (None, order.day) for order, _ in self._building):
            order, future = self._building.popleft()
            future.result()
            self.days[order.day] = order.part
            self.changes["day built"] += 1
