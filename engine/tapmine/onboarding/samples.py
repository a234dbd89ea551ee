"""Read a little of each file of records, exactly as a run would."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from tapmine.job.schema import Job
from tapmine.network.model import Network
from tapmine.network.snap import snap
from tapmine.records.files import record_pieces
from tapmine.records.normalise import MAX_EXAMPLES, normalise
from tapmine.records.sources import Source
from tapmine.tables.files import File


@dataclass
class Sample:
    rows: int = 0
    file_bytes: int = 0
    roles: set[str] = field(default_factory=set)
    days: set[int] = field(default_factory=set)
    has_text_ids: bool = False
    date_order: str | None = None
    set_aside: Counter[str] = field(default_factory=Counter)
    stops: list[pl.Series] = field(default_factory=list)
    routes: list[pl.Series] = field(default_factory=list)

    def add(self, file: File, job: Job, network: Network, rows: int) -> None:
        """Take in the first `rows` of `file`, or raise what a run would."""
        piece = next(record_pieces(file, job, rows))
        to_stops = partial(snap, network, job.network, crs=job.records.crs)
        done = normalise(piece.decode(), file.path, job, to_stops, self.date_order)
        source = Source(
            file.path,
            file.size,
            file.modified_ns,
            days=+Counter(done.own_rows),
            set_aside=Counter({why: sum(map(len, r)) for why, r in done.faults.set_aside.items()}),
            unreadable_exits=done.faults.unreadable_exits,
            examples=done.faults.examples[:MAX_EXAMPLES],
        )
        source.check_readable(Path(), job.records)
        self.rows += source.rows
        self.file_bytes += piece.piece.file_bytes
        self.roles.update(piece.roles)
        self.days.update(source.days)
        self.has_text_ids |= done.names is not None
        self.set_aside += source.set_aside
        is_own = ~done.records["is_halo"] if "is_halo" in done.records else slice(None)
        for name, found in (("stop", self.stops), ("to_stop", self.stops), ("route", self.routes)):
            if name in done.labels:
                found.append(done.labels[name].labels(done.records[name][is_own].astype(np.int32)))
            elif name != "to_stop":
                found.append(pl.Series(dtype=pl.String).clear(source.days.total()))
