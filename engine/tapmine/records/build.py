"""The unit of work that builds a day: sort its records, drop repeats, pair taps, and store it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tapmine.job.schema import Job
from tapmine.records.clock import clock_ms, utc_offset_ms
from tapmine.records.columns import (
    KINDS,
    RIDE_CONTENT,
    TAP_CONTENT,
    Columns,
    InOrder,
    rows_where,
    sort_within_cards,
    take,
    take_all,
)
from tapmine.records.day import SPARE, RideDay
from tapmine.records.folding import ENTRIES, EXITS, fold
from tapmine.records.gather import Gatherer
from tapmine.records.names import append_names
from tapmine.records.restore import StoredSlice, stored_labels
from tapmine.records.spool import Slice
from tapmine.records.taps import pair, rides_of
from tapmine.records.vocabulary import Labels, joined
from tapmine.store.parts import Draft, Part, drafting
from tapmine.tables.ids import read_ids
from tapmine_kernels.jit import Int64s, Uint8s, Uint32s, Uint64s
from tapmine_kernels.order import sort_keys
from tapmine_kernels.pairing import FATES, REPEAT
from tapmine_kernels.records import NO_EXIT, split_cards
from tapmine_kernels.units import DAY_MS

COMPLETE, INCOMPLETE, IMPOSSIBLE = "ride", "ride without exit", "ride with impossible exit"
TAPPED_KEY = "tapped_key"  # The cards with a tap, whether or not it is in a ride of the day.
# From the day's stops and routes, and its cards' offsets, stops and routes, to their exits.
InferExits = Callable[[pl.Series, pl.Series, Int64s, Uint32s, Uint32s], Uint32s]


@dataclass(frozen=True)
class DayOrder:
    """All that is needed to build one day, here or on another machine."""

    part: Part
    day: int
    job: Job
    source_ids: list[str]
    slices: list[Slice]
    labels: Labels
    base: Part | None  # The day as it was stored before.
    forgotten: Uint64s
    has_names: bool
    stamps: dict[str, str]
    infer_exits: InferExits | None = None
    network_stops: pl.Series | None = None


def build_day(order: DayOrder) -> None:
    with drafting(order.part.folder) as draft:
        _Builder(order, draft).build()


class _Builder:
    def __init__(self, order: DayOrder, draft: Draft) -> None:
        self.order, self.draft = order, draft
        self.is_rides = order.job.records.layout == "rides"
        self.has_names = order.has_names
        self.ledger: Counter[str] = Counter()
        self.erased: Counter[str] = Counter()
        self.rows: Counter[str] = Counter()  # By prefix.
        self.cards = self.most_rides = 0
        slices: list[Slice | StoredSlice] = list(order.slices)
        labels, sources = [order.labels], set(order.source_ids)
        if order.base:
            base = RideDay(order.base)
            prefixes = ("", SPARE) if self.is_rides else (ENTRIES, EXITS, SPARE)
            slices[:0] = (StoredSlice(base, p, sources, len(order.labels.keys)) for p in prefixes)
            labels.append(stored_labels(base))
            self.has_names |= base.named_column is not None
            self.erased.update({s: n for s, n in order.base.info["erased"].items() if s in sources})
        extra_stops = 0
        if (stops := order.network_stops) is not None:
            labels.append(Labels(read_ids(stops, "network").keys, stops))
            extra_stops = len(stops)
        shard_rows = order.job.resources.batch_rows
        self.gatherer = Gatherer(slices, joined(labels), extra_stops, order.source_ids, shard_rows)

    def build(self) -> None:
        labels = joined(list(self.gatherer.labels.values()))
        self.draft.append("label_key", labels.keys)
        append_names(self.draft, labels.text, "label")
        for shard in self.gatherer.shards:
            self._build_shard(*shard)
        for prefix, rows in self.rows.items():
            self.draft.append(f"{prefix}first_row", np.array([rows]))
        job, day = self.order.job, self.order.day
        offset_ms = utc_offset_ms(day * DAY_MS + DAY_MS // 2, job.timezone)
        offset_ms = utc_offset_ms(day * DAY_MS + DAY_MS // 2 - offset_ms, job.timezone)  # At noon.
        self.draft.info |= {
            **self.order.stamps,
            "day": day,
            "sources": self.order.source_ids,
            "label_counts": {kind: len(keys) for kind, (keys, _) in self.gatherer.labels.items()},
            "cards": self.cards,
            "named_column": ("key" if self.is_rides else TAPPED_KEY) if self.has_names else None,
            "rides": self.rows[""],
            "most_rides": self.most_rides,
            "ledger": +self.ledger,
            "erased": self.erased,
            "utc_offset_ms": offset_ms,
            "start_ms": clock_ms(job.day_starts_at) - offset_ms,
            "has_fine_times": job.records.has_fine_times,
            "exits_are_inferred": self.order.infer_exits is not None,
        }

    def _build_shard(self, first: int, end: int) -> None:
        records, starts = self.gatherer.gather(first, end)
        order, keys = sort_keys(records.pop("key"), starts)
        if len(self.order.forgotten):
            order, keys = self._erase(records, order, keys)
        content = RIDE_CONTENT if self.is_rides else TAP_CONTENT
        store = self._store_given_rides if self.is_rides else self._store_taps
        firsts = store(sort_within_cards(keys, order, records, content), records)
        if self.has_names:
            append_names(self.draft, self.gatherer.names(first, end, firsts))

    def _erase(self, records: Columns, order: Uint32s, keys: Uint64s) -> tuple[Uint32s, Uint64s]:
        is_erased = np.isin(keys, self.order.forgotten)
        rows = order[is_erased]
        rows = rows[~records["is_halo"][rows]] if "is_halo" in records else rows
        sources = records["source"][rows].tolist() if "source" in records else [0] * len(rows)
        self.erased.update(self.order.source_ids[number] for number in sources)
        return order[~is_erased], keys[~is_erased]

    def _store_given_rides(self, ordered: InOrder, records: Columns) -> Uint32s:
        """Return a row of `records` for each card, if they have names."""
        order, keys, is_repeat = ordered.rows, ordered.keys, ordered.is_repeat
        repeats, kept = rows_where(is_repeat), rows_where(~is_repeat)
        fates = np.full(len(repeats), REPEAT, np.uint8)
        self._store_spares(keys, repeats, take_all(records, order[repeats]), fates)
        self.ledger[FATES[REPEAT]] += len(repeats)
        records.pop("row", None)
        rides = take_all(records, order := take(order, kept))
        rides.setdefault("duration_ms", np.empty(0, np.int32))  # Of a day with no records.
        lacking = int(np.count_nonzero(rides["duration_ms"] <= NO_EXIT))
        impossible = int(np.count_nonzero(rides["duration_ms"] < NO_EXIT))
        self.ledger[COMPLETE] += len(kept) - lacking
        self.ledger.update({INCOMPLETE: lacking - impossible, IMPOSSIBLE: impossible})
        offsets = self._store_rides(keys, kept, rides)
        return order[offsets[:-1]] if self.has_names else order[:0]

    def _store_taps(self, ordered: InOrder, taps: Columns) -> Uint32s:
        order, keys = ordered.rows, ordered.keys
        paired = pair(ordered, taps, self.order.job.records)
        own = paired.fates | paired.is_halo.view(np.uint8) * np.uint8(255)
        self.ledger.update({name: int(np.count_nonzero(own == n)) for n, name in enumerate(FATES)})
        spares = paired.unridden()
        fates = take(paired.fates, spares)
        self._store_spares(keys, spares, take_all(taps, take(paired.order, spares)), fates)
        rides, entries, exits = rides_of(keys, paired, taps)
        for side, columns in fold(rides, entries, exits).items():
            self._store_folded(side, columns)
        self._store_rides(keys, paired.starts, rides)
        if not self.has_names:
            return order[:0]
        cards, offsets = split_cards(keys, np.arange(len(keys), dtype=np.uint32))
        self.draft.append(TAPPED_KEY, cards)
        return order[offsets[:-1]]

    def _store_spares(self, keys: Uint64s, rows: Uint32s, records: Columns, fates: Uint8s) -> None:
        """Keep the records that are in none of the day's rides."""
        self._store(SPARE, *split_cards(keys, rows), records | {"fate": fates})

    def _store_folded(self, side: str, columns: Columns) -> None:
        for name, values in columns.items():
            if not self.draft.has_column(side + name):
                if not values.view(np.uint8).max(initial=0):  # Quicker than `any`.
                    continue
                self._append(side, name, np.zeros(self.rows[""], values.dtype))
            self._append(side, name, values)

    def _store_rides(self, keys: Uint64s, rows: Uint32s, rides: Columns) -> Int64s:
        cards, offsets = split_cards(keys, rows)
        if self.order.infer_exits:
            stop, route = (
                rides.get(name, np.zeros(len(rows))).astype(np.uint32) for name in ("stop", "route")
            )
            stops, routes = (self.gatherer.labels[kind].text for kind in ("stop", "route"))
            rides["to_stop"] = self.order.infer_exits(stops, routes, offsets, stop, route)
        self._store("", cards, offsets, rides)
        self.cards += len(cards)
        self.most_rides = max(self.most_rides, int(np.diff(offsets).max(initial=0)))
        return offsets

    def _store(self, prefix: str, cards: Uint64s, offsets: Int64s, columns: Columns) -> None:
        self.draft.append(f"{prefix}key", cards)
        self.draft.append(f"{prefix}first_row", offsets[:-1] + self.rows[prefix], np.uint32)
        self.rows[prefix] += int(offsets[-1])
        for name, values in columns.items():
            self._append(prefix, name, values)

    def _append(self, prefix: str, name: str, values: NDArray[Any]) -> None:
        if name not in KINDS:
            self.draft.append(prefix + name, values)
        elif largest := len(self.gatherer.labels[KINDS[name]].keys) - 1:
            self.draft.append(prefix + name, values, np.min_scalar_type(largest))
