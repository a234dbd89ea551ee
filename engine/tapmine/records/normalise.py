"""A decoded piece of a file, in any layout, as records. Each row is kept or given a reason."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from tapmine.job.schema import Job
from tapmine.records import durations
from tapmine.records.clock import Instants, to_instants
from tapmine.records.columns import Columns, take
from tapmine.records.placing import Placing
from tapmine.records.vocabulary import encode_cells
from tapmine.tables.buffers import raw_numbers
from tapmine.tables.ids import Ids, read_ids
from tapmine.tables.numbers import is_empty, parse_numbers
from tapmine.tables.pieces import Chunk
from tapmine.tables.times import DateOrder, parse_times
from tapmine_kernels import pairing
from tapmine_kernels.jit import Bools, Int32s, Int64s, Uint8s, Uint32s, frozen
from tapmine_kernels.keys import NO_KEY, mix_keys
from tapmine_kernels.records import NO_EXIT
from tapmine_kernels.units import DAY_MS, MINUTE_MS

Snap = Callable[[pl.Series, pl.Series], pl.Series]

MALFORMED = "malformed row"
UNREADABLE_TIME = "unreadable time"
SKIPPED_TIME = "time skipped by a clock change"
NO_CARD = "no card id"
IGNORED = "ignored action"
UNMAPPED = "unmapped action"
MAX_NAMED_ACTIONS = 50
MAX_EXAMPLES = 3
NO_ACTION = 255
ACTIONS = {
    "boarding": pairing.BOARDING,
    "entry": pairing.ENTRY,
    "exit": pairing.EXIT,
    "void": pairing.VOID,
}
# The column of codes that each role fills.
CODED_ROLES = {
    "board_stop": "stop",
    "alight_stop": "to_stop",
    **{role: role for role in ("stop", "device", "route", "vehicle", "mode")},
}


@dataclass
class Faults:
    """What was wrong with a piece's rows."""

    set_aside: dict[str, list[Int64s]] = field(default_factory=dict)  # Row numbers by reason.
    unreadable_exits: int = 0
    examples: list[str] = field(default_factory=list)
    date_order: DateOrder = field(default_factory=DateOrder)


class Names(NamedTuple):
    text: pl.Series  # The card ids, in the file's order.
    rows: Uint32s  # Each record's.


@dataclass(frozen=True)
class Normalised:
    records: Columns  # By day, then by bucket.
    starts: dict[int, Int32s]  # By day: the first record of each bucket, and the end.
    own_rows: dict[int, int]  # By day, without its halo.
    names: Names | None  # Where some card ids are not plain integers.
    labels: dict[str, Ids]  # Of each column of codes.
    faults: Faults


def masked(cell: object) -> str:
    """Quote a cell. In a column that is wrongly mapped it may be a card id, so hide long codes."""
    codes = r"\b\d{3,}(?:[ -]\d{3,})+|\w*\d\w*"
    return re.sub(codes, lambda m: m[0] if len(m[0]) < 5 else "#####", str(cell))[:40]


class _Piece:
    def __init__(self, chunk: Chunk, path: str, job: Job) -> None:
        self.frame, self.numbers, self.path, self.job = chunk.frame, chunk.row_numbers, path, job
        self.is_kept = np.ones(chunk.frame.height, np.bool_)
        self.faults = Faults()
        if chunk.malformed_rows:
            self.faults.set_aside[MALFORMED] = [np.array(chunk.malformed_rows)]
            example = f"row {chunk.malformed_rows[0]}: not as many cells as the header has"
            self.faults.examples.append(example)

    def where(self, role: str) -> str:
        return f"{self.path}: {role}"

    def set_aside(self, reason: str, is_faulty: Bools | None, shown_role: str = "") -> None:
        if is_faulty is not None and len(rows := np.flatnonzero(is_faulty & self.is_kept)):
            self.is_kept[rows] = False
            self.faults.set_aside.setdefault(reason, []).append(self.numbers[rows].astype(np.int64))
            if reason not in (SKIPPED_TIME, IGNORED):
                self.show(rows, reason, shown_role)

    def show(self, rows: Int64s, reason: str, role: str) -> None:
        for row in rows[:MAX_EXAMPLES].tolist():
            cell = f": {role} is {self.quoted(self.frame[role].slice(row, 1))!r}" if role else ""
            self.faults.examples.append(f"row {self.numbers[row]}: {reason}{cell}")

    @cached_property
    def card_text(self) -> pl.Series:
        return self.frame["card_id"].cast(pl.String, strict=False)

    def quoted(self, cell: pl.Series) -> str:
        if cell.dtype.is_temporal():
            return "out of range"
        text = cell.cast(pl.String)[0] or ""
        return "#####" if text in self.card_text else masked(text)

    def times(self, role: str) -> pl.Series:
        records, zone = self.job.records, self.job.timezone
        cells, where, order = self.frame[role], self.where(role), self.faults.date_order
        return parse_times(
            cells, where, records.time_format, setting="records.time_format", zone=zone, order=order
        )

    def ride_times(self, board: Instants) -> tuple[Int64s | int, Int32s]:
        """Return each boarding's offset from UTC, and each ride's stored duration."""
        offset_ms, stored = board.offset_ms, None
        for role in ("duration_s", "alight_time"):  # Where a row has both, the time counts.
            if role not in self.frame.columns:
                continue
            cells = self.frame[role]
            if role == "alight_time":
                values = self.times(role)
                offset_ms, duration_ms = durations.between(
                    board, to_instants(values, self.job.timezone)
                )
            else:
                if cells.dtype == pl.Duration:
                    cells = cells.dt.total_seconds(fractional=True)
                values = parse_numbers(cells, self.where(role))
                duration_ms = durations.from_seconds(values)
            is_given = raw_numbers(values.to_physical())[1]
            is_absent = np.zeros(len(values), np.bool_) if is_given is None else ~is_given
            if values.null_count() > cells.null_count():
                rows = np.flatnonzero(is_absent)
                garbled = rows[~is_empty(cells.gather(rows)).to_numpy()]
                is_absent[garbled] = False
                # A few such cells are impossible exits. Most of a column is a wrong setting.
                if len(garbled) > values.count():
                    self.faults.unreadable_exits += len(garbled)
                    self.show(garbled, "unreadable exit", role)
            given = durations.as_stored(duration_ms, is_absent)
            stored = given if stored is None else np.where(is_absent, stored, given)
        return offset_ms, np.full(
            len(self.is_kept), NO_EXIT, np.int32
        ) if stored is None else stored

    def hops(self) -> Uint8s:
        stops = parse_numbers(self.frame["stops"], self.where("stops")).fill_null(-1)
        return (stops.floor().clip(-1, 254) + 1).to_numpy().astype(np.uint8)

    def actions(self) -> Uint8s:
        codes, words = encode_cells(self.frame["action"], self.where("action"))
        names = words.labels(np.arange(len(words.keys), dtype=np.int32)).fill_null("")
        meanings = {w.strip().lower(): name for name, ws in self.job.records.actions for w in ws}
        meant = np.array([meanings.get(name.lower(), "") for name in names])
        table = np.array([ACTIONS.get(name, NO_ACTION) for name in meant], np.uint8)
        actions = take(table, codes.astype(np.uint32))
        if actions.max(initial=0) == NO_ACTION:
            self.set_aside(IGNORED, (meant == "ignore").take(codes))
            unmapped = pl.Series(codes[(meant == "").take(codes)]).unique(maintain_order=True)
            for code in unmapped[:MAX_NAMED_ACTIONS]:
                word = self.quoted(names.slice(code, 1)) or "(empty)"
                self.set_aside(f"{UNMAPPED}: {word}", codes == code)
            self.set_aside(f"{UNMAPPED}: others", actions == NO_ACTION)
        return actions

    def sequences(self) -> Int32s:
        """Only a card's taps of one instant are compared, so the low bits are enough."""
        cells = self.frame["sequence"]
        is_castable = not (cells.dtype.is_nested() or cells.dtype in (pl.Categorical, pl.Enum))
        numbers = cells.cast(pl.Int64, strict=False) if is_castable else None
        if numbers is None or numbers.null_count() > cells.null_count():
            numbers = parse_numbers(cells, self.where("sequence")).cast(pl.Int64, strict=False)
        return np.array(numbers.fill_null(0) & 0x7FFF_FFFF, np.int32)

    def snapped(self, snap: Snap) -> None:
        """Give a stop to each tap that has coordinates but none."""
        stops = snap(self.frame["lat"], self.frame["lon"])
        if "stop" in self.frame.columns:
            read_ids(self.frame["stop"].drop_nulls().head(1), self.where("stop"))  # Of its type.
            given = self.frame["stop"].cast(pl.String)
            stops = stops.zip_with(is_empty(given), given)
        self.frame = self.frame.with_columns(stop=stops)


def normalise(
    chunk: Chunk, path: str, job: Job, snap: Snap | None, date_order: str | None = None
) -> Normalised:
    piece = _Piece(chunk, path, job)
    piece.faults.date_order.elsewhere = date_order
    layout, roles = job.records.layout, chunk.frame.columns
    cards = read_ids(chunk.frame["card_id"], piece.where("card_id"))
    columns: Columns = {"key": mix_keys(frozen(cards.keys)), "row": chunk.row_numbers}
    if layout == "taps":
        columns["action"] = piece.actions()
    time_role = "board_time" if layout == "rides" else "time"
    when = to_instants(piece.times(time_role), job.timezone)
    piece.set_aside(UNREADABLE_TIME, when.is_missing, time_role)
    piece.set_aside(SKIPPED_TIME, when.is_skipped)
    piece.set_aside(NO_CARD, cards.keys == NO_KEY)

    offset_ms = when.offset_ms
    if layout == "rides":
        offset_ms, columns["duration_ms"] = piece.ride_times(when)
    if "stops" in roles:
        columns["hops"] = piece.hops()
    if "sequence" in roles:
        columns["sequence"] = piece.sequences()
    if layout == "taps" and when.shift_ms is not None and when.shift_ms.any():
        columns["clock_shift_min"] = (when.shift_ms // MINUTE_MS).astype(np.uint8)
    # Only the low bits, which are enough once a day's midnight is taken from them.
    columns["time_ms"] = when.local_ms.astype(np.int32)
    columns["time_ms"] -= np.asarray(offset_ms, np.int32)
    if snap and {"lat", "lon"} <= set(roles):
        piece.snapped(snap)
    labels = {}
    for role, name in CODED_ROLES.items():
        if role in piece.frame.columns:
            columns[name], labels[name] = encode_cells(piece.frame[role], piece.where(role))
    if "mode" in labels and (words := labels["mode"].text) is not None:
        # A word, not an id: an exit from `METRO` closes an entry to `Metro`.
        labels["mode"] = read_ids(words.str.normalize("NFKC").str.to_lowercase(), path)

    placing = Placing(columns["key"], when, piece.is_kept, job)
    records = {name: placing.arranged(columns.pop(name)) for name in list(columns)}
    if layout == "taps":
        records["is_halo"] = placing.is_halo
    for day, edges in placing.starts.items():
        records["time_ms"][edges[0] : edges[-1]] -= np.int64(day * DAY_MS).astype(np.int32)
    names = None
    if cards.text is not None:
        rows = placing.arranged(np.arange(len(cards.keys), dtype=np.uint32))
        names = Names(cards.text.rechunk(), rows)
    return Normalised(records, placing.starts, placing.own_rows, names, labels, piece.faults)
