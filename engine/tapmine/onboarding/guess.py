"""Propose a layout and a mapping from a sample of records."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from tapmine.errors import InputError
from tapmine.job.records import OPTIONAL_ROLES, REQUIRED_ROLES
from tapmine.job.yaml_file import read_yaml
from tapmine.onboarding.columns import MIDNIGHT, TIME_SHAPES, Column
from tapmine.onboarding.words import action_meaning
from tapmine.presets import presets_dir
from tapmine.tables.header import fold_name
from tapmine.tables.times import parse_times

MOST_ACTIONS = 20
TIDES_COLUMNS = {"token_id", "event_timestamp", "fare_action"}
NOT_A_LABEL = ("lat", "lon", "sequence", "fare", "duration", "kind")


@dataclass
class Proposal:
    """`doubts` has a note for each setting or role that the user must look at."""

    layout: str = "boardings"
    columns: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    unused: list[str] = field(default_factory=list)


def propose(sample: pl.DataFrame) -> Proposal:
    if TIDES_COLUMNS.issubset(sample.columns):
        preset = read_yaml(presets_dir() / "tides.yaml")["records"]
        known = {role: name for role, name in preset["columns"].items() if name in sample.columns}
        return Proposal(preset["layout"], known, {"actions": preset["actions"]})
    return _Guess(sample).proposal


class _Guess:
    def __init__(self, sample: pl.DataFrame) -> None:
        self.all = [Column.of(cells) for cells in sample]
        self.free = list(self.all)
        self.proposal = proposal = Proposal()
        proposal.layout = self._layout()
        roles = REQUIRED_ROLES[proposal.layout] + OPTIONAL_ROLES[proposal.layout]
        for role in roles:
            self._take(role, self._called(role))
        if proposal.layout == "rides":
            self._time("board_time", self._times(ending=False))
            self._time("alight_time", self._times(ending=True))
            self._duration()
            self._take("alight_stop", self._label("stop", "off") or self._bare("off"))
            self._take("board_stop", self._label("stop") or self._bare("on"))
        else:
            self._time("time", self._times(ending=False))
            self._actions()
            self._take("stop", self._label("stop"))
            self._coordinates()
        self._take("card_id", self._label("card") or self._label("rider"))
        self._take("mode", self._best(c for c in self.free if "mode" in c.meanings))
        for role in ("route", "vehicle", "device"):
            if role in roles:
                self._take(role, self._label(role))
        self._card_by_values(sample.height)
        for role in REQUIRED_ROLES[proposal.layout]:
            if role not in proposal.columns:
                proposal.doubts[role] = "no column looks like it. Name one."
        proposal.unused = [column.name for column in self.free]

    def _take(self, role: str, column: Column | None, sql: str | None = None) -> None:
        if column and role not in self.proposal.columns:
            self.proposal.columns[role] = {"sql": sql} if sql else column.name
            self.free = [other for other in self.free if other is not column]

    def _called(self, role: str) -> Column | None:
        """Return the column of the role's own name, unless it holds half of a time."""
        alike = (c for c in self.free if fold_name(c.name) == fold_name(role))
        return next((c for c in alike if c.shape == "moment" or c.shape not in TIME_SHAPES), None)

    @staticmethod
    def _best(columns: Iterable[Column]) -> Column | None:
        return max(columns, key=lambda c: ("id" in c.meanings, c.distinct), default=None)

    def _label(self, *meanings: str) -> Column | None:
        return self._best(
            c
            for c in self.free
            if c.meanings.issuperset(meanings)
            and c.shape not in TIME_SHAPES
            and c.meanings.isdisjoint(NOT_A_LABEL)
            and ("off" in meanings or "off" not in c.meanings)
            and ("vehicle" not in meanings or "stop" not in c.meanings)
        )

    def _bare(self, end: str) -> Column | None:
        """Return a column called no more than `origin` or `destination`."""
        return self._best(
            c for c in self.free if c.meanings - {"id"} == {end} and c.shape not in TIME_SHAPES
        )

    def _layout(self) -> str:
        has_ends = self._label("stop", "off") or (self._bare("off") and self._bare("on"))
        if has_ends or self._times(ending=True) or self._durations() or self._called("board_time"):
            return "rides"
        return "taps" if self._action_column() or self._fare_column() else "boardings"

    def _times(self, ending: bool) -> list[Column]:
        """Return the likeliest whole time, or else a date and a time of day."""
        fitting = [c for c in self.all if ("off" in c.meanings) == ending]
        ranked = sorted(fitting, key=lambda c: ("filed" in c.meanings, -c.distinct))
        moment = [c for c in ranked if c.shape == "moment"][:1]
        clocks = [c for shape in TIME_SHAPES[2:] for c in ranked if c.shape == shape]
        dates = [c for c in (*ranked, *self.all) if c.shape == "date"]
        if clocks and dates and (not moment or "filed" in moment[0].meanings):
            return [dates[0], clocks[0]]
        return moment

    def _time(self, role: str, parts: list[Column]) -> None:
        if not parts:
            return
        text, sql = parts[0].text, None
        if len(parts) == 2:
            date, clock = parts
            date_sql, clock_sql = date.as_sql_text, clock.as_sql_text
            if midnight := text.str.extract(f"({MIDNIGHT})$").drop_nulls().first():
                text = text.str.strip_suffix(str(midnight))
                date_sql = f"REPLACE({date_sql}, '{midnight!s}', '')"
            if clock.shape == "digit clock":
                clock_sql = f"LPAD({clock_sql}, 6, '0')"
            if clock.shape == "hour":
                self.proposal.settings["time_resolution"] = "1h"
            if role == "alight_time" and "off" not in date.meanings:
                self.proposal.doubts[role] = (
                    "with the boarding's date, rides past midnight lose it."
                )
            text, sql = text + " " + clock.text, f"{date_sql} || ' ' || {clock_sql}"
            self.free = [column for column in self.free if column is not clock]
        self._take(role, parts[0], sql)
        try:
            parse_times(text, role)
        except InputError as error:
            formats = " or ".join(re.findall(r'"%[^"]+"', str(error)))
            self.proposal.doubts["time_format"] = f"the day or the month may come first: {formats}."

    def _durations(self) -> list[Column]:
        """A number called a time, such as `Ride_Time`, is a length of time."""
        return [
            c
            for c in self.free
            if (c.shape == "number" and "time" in c.meanings and self._times(ending=False))
            or (c.shape in ("number", "hour") and "duration" in c.meanings)
        ]

    def _duration(self) -> None:
        found = self._durations()
        if not found or self.proposal.columns.keys() & {"alight_time", "duration_s"}:
            return
        column = found[0]
        in_minutes = "minutes" in column.meanings
        if not in_minutes and "seconds" not in column.meanings:
            in_minutes = (column.numbers.quantile(0.5) or 0) < 100
            unit = "minutes" if in_minutes else "seconds"
            self.proposal.doubts["duration_s"] = f"taken to be in {unit}, by its size."
        sql = f"CAST({column.quoted} AS DOUBLE) * 60" if in_minutes else None
        self._take("duration_s", column, sql)

    def _action_column(self) -> Column | None:
        for column in self.all:
            if column.distinct <= MOST_ACTIONS and column.meanings.isdisjoint(("stop", "route")):
                found = set(map(action_meaning, column.text.drop_nulls().unique()))
                is_mixed = "entry" in found and not found.isdisjoint(("exit", "void", "ignore"))
                if is_mixed or fold_name(column.name) == "action":
                    return column
        return None

    def _fare_column(self) -> Column | None:
        """Some systems charge at the exit, and mark an entry only by its fare of zero."""
        fares = (c for c in self.free if "fare" in c.meanings and c.shape == "number")
        return next((c for c in fares if 0.4 < (c.numbers == 0).sum() / len(c.text) < 0.6), None)

    def _actions(self) -> None:
        doubts = self.proposal.doubts
        if column := self._action_column():
            self._take("action", column)
            actions: dict[str | None, list[str]] = {}
            for value in column.text.fill_null("").unique().sort():
                actions.setdefault(action_meaning(value) if value else "boarding", []).append(value)
            notes = ['an empty cell ("") is taken for a ride with no tap-out.']
            notes *= column.text.has_nulls()
            if unknown := actions.pop(None, None):
                listed = ", ".join(f"{value!r:.40}" for value in unknown)
                notes.append(f"put {listed} under entry, exit, boarding, void or ignore.")
            if notes:
                doubts["actions"] = " ".join(notes)
            if actions:
                self.proposal.settings["actions"] = actions
        elif column := self._fare_column():
            sql = f"CASE WHEN CAST({column.quoted} AS DOUBLE) = 0 THEN 'entry' ELSE 'exit' END"
            self._take("action", column, sql)
            doubts["action"] = "half of the fares are zero, so those are taken for entries."
        elif kinds := [c.name for c in self.free if c.meanings == {"kind"} and 1 < c.distinct < 9]:
            doubts["layout"] = (
                f"no exits were seen. If {' or '.join(map(repr, kinds))} tells entries from exits, "
                "set taps, columns.action and actions."
            )

    def _coordinates(self) -> None:
        lat, lon = (
            next((c for c in self.all if axis in c.meanings and c.shape == "number"), None)
            for axis in ("lat", "lon")
        )
        if lat and lon and lat is not lon:
            self._take("lat", lat)
            self._take("lon", lon)
            if (lat.numbers.abs().quantile(0.5) or 0) > 90:
                self.proposal.doubts["crs"] = "these are not degrees. Name it, as in EPSG:3414."

    def _card_by_values(self, rows: int) -> None:
        """Cards are many, and some come back: a column that never repeats numbers the rows."""
        repeating = [c for c in self.free if 1 < c.distinct < rows and c.shape not in TIME_SHAPES]
        if repeating and "card_id" not in self.proposal.columns:
            self._take("card_id", max(repeating, key=lambda column: column.distinct))
            self.proposal.doubts["card_id"] = "guessed from its values alone."
