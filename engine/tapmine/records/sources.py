"""A source is one version of one file of records, and what reading it showed."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from tapmine.errors import InputError
from tapmine.job.records import Records
from tapmine.records.normalise import MALFORMED, NO_CARD, UNMAPPED, UNREADABLE_TIME
from tapmine.records.spool import Staged
from tapmine.store.digests import digest
from tapmine.store.parts import Draft
from tapmine.tables.files import File

MAX_EXAMPLES = 5
# Cash fares have no card, and a rare action is soon mapped: a few such rows stop nothing.
FEW_ROWS = 20


@dataclass
class Source:
    path: str  # From the workspace, so that a project can move as a whole.
    size: int
    modified_ns: int
    tail_checksum: int = 0
    roles: list[str] = field(default_factory=list)
    has_names: bool = False
    days: Counter[int] = field(default_factory=Counter)  # Rows; 0 where it only lends a halo.
    set_aside: Counter[str] = field(default_factory=Counter)
    unreadable_exits: int = 0
    examples: list[str] = field(default_factory=list)
    date_orders: list[str] = field(default_factory=list)  # Those that its own dates show.
    borrowed_order: str | None = None  # Taken from other files, for dates that show none.

    @classmethod
    def of(cls, file: File, root: Path) -> Self:
        path = file.path if file.is_remote else os.path.relpath(file.path, root)
        return cls(path, file.size, file.modified_ns, file.tail_checksum)

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        days = Counter({int(day): rows for day, rows in data["days"].items()})
        return cls(**{**data, "days": days, "set_aside": Counter(data["set_aside"])})

    @property
    def id(self) -> str:
        return digest(self.path, *self.stamp)

    @property
    def stamp(self) -> tuple[int, int, int]:
        return self.size, self.modified_ns, self.tail_checksum

    @property
    def rows(self) -> int:
        return self.days.total() + self.set_aside.total()

    def full_path(self, root: Path) -> str:
        return self.path if "://" in self.path else os.path.normpath(root / self.path)

    def take_in(self, staged: Staged, draft: Draft) -> None:
        """Count a piece's rows, and store the numbers of those set aside."""
        self.days.update(staged.own_rows)
        self.roles = staged.roles
        self.has_names |= staged.has_names
        self.unreadable_exits += staged.faults.unreadable_exits
        self.examples = (self.examples + staged.faults.examples)[:MAX_EXAMPLES]
        order = staged.faults.date_order
        self.date_orders = sorted({*self.date_orders, *order.shown})
        self.borrowed_order = order.elsewhere if order.is_borrowed else self.borrowed_order
        for reason, batches in staged.faults.set_aside.items():
            rows = np.concatenate(batches)
            self.set_aside[reason] += len(rows)
            draft.append("row", rows, np.uint32)
            draft.append(
                "reason", np.full(len(rows), list(self.set_aside).index(reason)), np.uint32
            )

    def check_readable(self, root: Path, settings: Records) -> None:
        aside = self.set_aside
        doubtful = aside[NO_CARD] + sum(n for why, n in aside.items() if why.startswith(UNMAPPED))
        rows = aside[MALFORMED] + aside[UNREADABLE_TIME] + self.unreadable_exits
        rows = min(self.rows, rows + doubtful * (doubtful >= FEW_ROWS))
        if rows > settings.max_unreadable_share * self.rows:
            mends = "records.columns, records.time_format" + ", records.actions" * bool(doubtful)
            raise InputError(
                f"{self.full_path(root)}: {rows:,} of {self.rows:,} rows cannot be read, which is "
                f"over {settings.max_unreadable_share:.0%}. For example:\n  "
                + "\n  ".join(self.examples)
                + f"\nMend the file or the job ({mends}), or raise records.max_unreadable_share."
            )


def check_date_orders(sources: Collection[Source], root: Path) -> None:
    """A file may take its order of day and month from the others only while they all agree."""
    orders = {order for s in sources for order in (*s.date_orders, s.borrowed_order) if order}
    if len(orders) > 1 and (unclear := [s.full_path(root) for s in sources if s.borrowed_order]):
        raise InputError(
            f"{min(unclear)}: either the day or the month may come first in its dates, and the "
            'other files have both orders. Set records.time_format, such as "%d/%m/%Y %H:%M".'
        )


def rotated_away(
    earlier: Iterable[Source], present: Collection[Source], root: Path, patterns: Iterable[str]
) -> list[Source]:
    """Return the sources whose files are gone: not corrected, moved or left out of the job."""
    paths, stamps = {source.path for source in present}, {source.stamp for source in present}

    def is_gone(path: str) -> bool:
        if "://" in path:
            return any(
                Path(path).full_match(p + inside) for p in patterns for inside in ("", "/**")
            )
        return not os.path.exists(path)

    return [
        source
        for source in earlier
        if source.path not in paths
        and source.stamp not in stamps
        and is_gone(source.full_path(root))
    ]


def latest_day(rows_by_day: Mapping[int, int]) -> int | None:
    """Return the data's last day. A few rows that a wrong clock put far ahead do not move it."""
    days = sorted(day for day, rows in rows_by_day.items() if rows)
    if not days:
        return None
    rows = pl.Series([rows_by_day[day] for day in days])
    is_real = rows >= max(rows_by_day.values()) / 100
    last = int(is_real.arg_true()[-1])
    while last + 1 < len(days) and days[last + 1] - days[last] <= 7:
        last += 1
    return days[last]
