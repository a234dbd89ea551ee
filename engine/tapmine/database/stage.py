"""A stage turns the stored days, and earlier stages' tables, into tables of its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

import polars as pl

from tapmine.database.inputs import Inputs
from tapmine.database.results import Results
from tapmine.features.day import Day
from tapmine.job.schema import Job
from tapmine.progress import Log
from tapmine.records.day import RideDay
from tapmine.store.digests import code_digest, digest
from tapmine.store.parts import Draft, Part, drafting
from tapmine.store.pool import Pool


def daily_part(name: str, source: Part, key: object) -> Part:
    """Return where the result of `name`, for the day that `source` holds, is stored."""
    return Part(source.folder.with_name(f"{name}-{digest(source.name, key, code_digest())}"))


def build_daily[AnyDay: RideDay](
    unit: Callable[[AnyDay, Draft], None], task: tuple[AnyDay, Part]
) -> int:
    day, part = task
    with drafting(part.folder) as draft:
        unit(day, draft)
    return day.ride_count


def ensure_daily[AnyDay: RideDay](
    name: str,
    unit: Callable[[AnyDay, Draft], None],
    tasks: Sequence[tuple[AnyDay, Part]],
    pool: Pool,
    log: Log,
) -> int:
    """Build each day's part unless it is there and sound, and return how many were built."""
    stale = [(day, part) for day, part in tasks if not Part(part.folder).is_sound()]
    with log.task(name, sum(day.ride_count for day, _ in stale), "rides") as advance:
        for rides in pool.map(partial(build_daily, unit), stale):
            advance(rides, rides)
    return len(stale)


@dataclass
class Context:
    """What a stage may read, and where it writes."""

    inputs: Inputs
    results: Results
    out: Draft
    threads: Pool  # Always in this process, so closures will do.
    pool: Pool  # The cluster, if there is one.
    log: Log
    previous: Part | None  # This stage's last published part, whatever has changed since.
    public: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)  # Other parts that stay while this one does.

    @property
    def job(self) -> Job:
        return self.inputs.job

    @property
    def window(self) -> list[Day]:
        """The days that `leads.window_days` covers."""
        return self.results.window(self.job.leads.window_days)

    def publish(self, name: str, table: pl.DataFrame) -> None:
        """Store a table that users can export. Its `card_key` becomes a pseudonym on the way."""
        self.out.write_table(name, table)
        self.public.append(name)

    def publish_daily(self, name: str, schema: pl.Schema, parts: Sequence[Part]) -> None:
        """Publish a table whose rows stay in the days' parts, so that no night rewrites them."""
        self.publish(name, pl.DataFrame(schema=schema))
        self.out.info[f"daily {name}"] = [part.name for part in parts]

    def daily(
        self, name: str, unit: Callable[[Day, Draft], None], days: Sequence[Day], key: object = None
    ) -> list[Part]:
        """Return `unit`'s part for each day, built only if the day, `key` or the code is new."""
        parts = [daily_part(name, day.features, key) for day in days]
        ensure_daily(name, unit, list(zip(days, parts, strict=True)), self.pool, self.log)
        self.kept += [part.name for part in parts]
        return parts


@dataclass(frozen=True)
class Stage:
    """It runs again when the days change, or anything that it names here."""

    build: Callable[[Context], None]
    reads: tuple[str, ...] = ()  # Keys of the job, such as `labels` or `leads.window_days`.
    after: tuple[str, ...] = ()  # Stages whose results it uses, where they ran.
    applies: Callable[[Job], bool] = lambda job: True
    files: Callable[[Job], Iterable[str]] = lambda job: ()  # Further files that it reads.
