"""Records that wait for their day to be built: in memory within a budget, or else on disk."""

import weakref
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.job.schema import Job
from tapmine.records.columns import Columns, take
from tapmine.records.names import append_names, read_names
from tapmine.records.normalise import Faults, Names, Snap, normalise
from tapmine.records.vocabulary import Vocabulary
from tapmine.store.parts import Part, drafting
from tapmine.tables.ids import Ids
from tapmine.tables.read import MappedPiece
from tapmine_kernels.jit import Int32s, Uint32s

NAME_BYTES = 40


@dataclass(frozen=True)
class Run:
    """One piece's records. `tables` turn their codes into those of the spool's vocabulary."""

    fields: tuple[str, ...]
    records: Columns | Part
    names: Names | None = None
    tables: Mapping[str, Uint32s | Path] = field(default_factory=dict)

    def read(self, name: str, start: int, stop: int) -> NDArray[Any]:
        if isinstance(self.records, Part):
            return self.records.column(name, start, stop)
        return self.records[name][start:stop]

    def read_names(self, start: int, stop: int, picks: Uint32s) -> pl.Series | None:
        if isinstance(self.records, Part):
            names = read_names(self.records, start, stop)
            return None if names is None else names[picks]
        return self.names and self.names.text[take(self.names.rows[start:stop], picks)]

    def spilled(self, folder: Path) -> Self:
        assert not isinstance(self.records, Part)
        part = Part(folder / uuid4().hex)
        with drafting(part.folder) as draft:
            for name, values in self.records.items():
                draft.append(name, values)
            if self.names is not None:
                append_names(draft, self.names.text[self.names.rows])
        return replace(self, records=part, names=None)


@dataclass(frozen=True)
class Slice:
    """A run's records of one day. `starts` has the first of each bucket, and the end."""

    run: Run
    starts: Int32s
    source_ids: tuple[str, ...]

    @property
    def fields(self) -> tuple[str, ...]:
        return self.run.fields

    def table(self, name: str) -> Uint32s:
        table = self.run.tables[name]
        return np.fromfile(table, np.uint32) if isinstance(table, Path) else table

    def read(self, name: str, first_bucket: int, end_bucket: int) -> NDArray[Any]:
        return self.run.read(name, int(self.starts[first_bucket]), int(self.starts[end_bucket]))

    def read_names(self, first_bucket: int, end_bucket: int, picks: Uint32s) -> pl.Series | None:
        """Return the card ids of some of these buckets' records."""
        start, stop = self.starts[[first_bucket, end_bucket]].tolist()
        return self.run.read_names(start, stop, picks)


@dataclass(frozen=True)
class Staged:
    run: Run
    labels: dict[str, Ids]
    starts: dict[int, Int32s]  # By day.
    own_rows: dict[int, int]
    faults: Faults
    roles: list[str]
    has_names: bool
    file_bytes: int


def stage_piece(
    piece: MappedPiece, job: Job, snap: Snap | None, spill: Path | None, date_order: str | None
) -> Staged:
    """The unit of work that reads."""
    done = normalise(piece.decode(), piece.file.path, job, snap, date_order)
    run = Run(tuple(done.records), done.records, done.names)
    return Staged(
        run.spilled(spill) if spill else run,
        done.labels,
        done.starts,
        done.own_rows,
        done.faults,
        list(piece.roles),
        done.names is not None,
        piece.piece.file_bytes,
    )


class Spool:
    """A run is freed, or deleted from the disk, when the last of its slices is dropped."""

    def __init__(self, budget_bytes: int) -> None:
        self.vocabulary = Vocabulary()
        self.slices: defaultdict[int, list[Slice]] = defaultdict(list)
        self._budget_bytes = budget_bytes
        self._held: dict[object, int] = {}

    @property
    def is_full(self) -> bool:
        return sum(self._held.copy().values()) >= self._budget_bytes

    def add(self, staged: Staged, source_id: str, days: list[int]) -> None:
        tables = {name: self.vocabulary.merge(ids) for name, ids in staged.labels.items()}
        if isinstance(records := staged.run.records, Part):
            paths = {name: records.folder / f"{name}.table" for name in tables}
            for name, path in paths.items():
                path.write_bytes(tables[name].data)
            run = replace(staged.run, tables=paths)
            weakref.finalize(run, records.delete)
        else:
            run, token = replace(staged.run, tables=tables), object()
            self._held[token] = sum(values.nbytes for values in records.values())
            self._held[token] += 0 if run.names is None else NAME_BYTES * len(run.names.rows)
            weakref.finalize(run, self._held.pop, token)
        for day in days:
            self.slices[day].append(Slice(run, staged.starts[day], (source_id,)))
