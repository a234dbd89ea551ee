"""Write a commented job file for an export."""

import json
import os
import re
import textwrap
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from tapmine.errors import InputError
from tapmine.job.base import Table
from tapmine.job.records import OPTIONAL_ROLES, REQUIRED_ROLES
from tapmine.onboarding.guess import Proposal, propose
from tapmine.tables.files import find_files
from tapmine.tables.header import fold_name, looks_like_data
from tapmine.tables.read import named_table, open_reader

SAMPLE_ROWS = 20_000
MOST_COLUMNS = 300
DOUBT = "CHECK"
LAYOUTS = {
    "rides": "a row is a ride",
    "taps": "a row is an entry or an exit",
    "boardings": "a row is a boarding, and no exits are recorded",
}
# A table that has all these columns is that table, and not records.
SIDE_TABLES = {
    "incidents": {"incidentid"},
    "labels": {"cardid", "label"},
    "routes": {"route", "seq", "stopid"},
    "pois": {"lat", "lon", "category"},
    "stops": {"stopid"},
}
SUGGESTED = {
    "stops": "stops.csv  # stop_id; optional name, lat, lon, region, function",
    "routes": "routes.csv  # route, seq, stop_id",
    "gtfs": "feed.zip  # in place of stops and routes",
    "pois": "pois.csv  # lat, lon, category: what each region is for",
    "labels": "labels.csv  # card_id, label (1 thief, 0 cleared)",
    "incidents": "incidents.csv  # incident_id, time; optional stop_id, route",
}


def _sample(table: Table) -> pl.DataFrame:
    file = max(find_files(table.path, "FILE"), key=lambda file: file.size)
    reader = open_reader(file, table, (), "--encoding")
    return next(reader.pieces(reader.names[:MOST_COLUMNS], SAMPLE_ROWS)).decode().frame


def _kind_of_map(path: Path) -> str | None:
    if path.suffix.lower() == ".geojson" and path.is_file():
        with path.open("rb") as file:
            return "roads" if b"LineString" in file.read(1 << 16) else "regions"
    names = []
    # What is no whole zip file is left to the table reader, and its messages.
    with suppress(OSError, zipfile.BadZipFile, NotImplementedError), zipfile.ZipFile(path) as feed:
        names = feed.namelist()
    is_feed = (path / "stop_times.txt").exists() or any(n.endswith("stop_times.txt") for n in names)
    return "gtfs" if is_feed else None


def _kind_of_table(sample: pl.DataFrame) -> str:
    names = set(map(fold_name, sample.columns))
    kind = next((kind for kind, needed in SIDE_TABLES.items() if needed <= names), "records")
    has_times = bool(propose(sample.head(200)).columns.keys() & {"time", "board_time"})
    return "records" if has_times and kind not in ("incidents", "labels") else kind


def draft_job(paths: Sequence[Path], job_path: Path, encoding: str) -> str:
    """Return the text of a job, to be saved at `job_path`, for the records and tables given."""
    found: dict[str, list[str]] = {}
    samples: dict[tuple[str, ...], tuple[Path, pl.DataFrame]] = {}
    settings: dict[str, Any] = {"encoding": encoding} if encoding != "utf-8" else {}
    for path in paths:
        if not (kind := _kind_of_map(path)):
            table = named_table(path, encoding)
            sample = _sample(table)
            if looks_like_data(sample.columns):
                sample = _sample(table.model_copy(update={"header": False}))
                settings["header"] = False
            names = tuple(sorted(map(fold_name, sample.columns)))
            kind = "records" if names in samples else _kind_of_table(sample)
            if kind == "records" and (
                names not in samples or sample.height > samples[names][1].height
            ):
                samples[names] = path, sample
        found.setdefault(kind, []).append(_from_job(path, job_path))
    if not samples:
        raise InputError("None of these files holds fare records: a card and a time on each row.")
    (first, sample), *others = samples.values()
    proposal = propose(sample)
    proposal.settings = settings | proposal.settings
    if others:
        proposal.doubts["path"] = (
            f"{_yaml(others[0][0].name)} has other columns than {_yaml(first.name)}."
        )
    return "\n".join(_job_lines(proposal, found)) + "\n"


def _from_job(path: Path, job_path: Path) -> str:
    return str(path) if path.is_absolute() else os.path.relpath(path, job_path.parent)


def _yaml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if not isinstance(value, str) or not value.isprintable():
        return json.dumps(value)
    is_plain = re.fullmatch(r"(\.*/|[^\W\d])[\w./-]*", value) and value.lower() not in (
        "true",
        "false",
        "null",
    )
    if is_plain:
        return value
    if '"' in value and "'" not in value:
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False)


def _job_lines(proposal: Proposal, found: dict[str, list[str]]) -> Iterator[str]:
    doubts = proposal.doubts

    def setting(indent: int, key: str, value: Any, comment: str = "") -> str:
        comment = f"{DOUBT}: {doubts[key]}" if key in doubts else comment
        text = f"# {key}:" if value is None else f"{key}: {_yaml(value)}"
        return " " * indent + text + (f"  # {comment}" if comment else "")

    def table(indent: int, key: str) -> str:
        if key not in found:
            return f"{' ' * indent}# {key}: {SUGGESTED[key]}"
        return setting(indent, key, found[key] if found[key][1:] else found[key][0])

    yield f"# Proposed by `tapmine init`. Mend the lines marked {DOUBT}, then run `tapmine check`."
    yield "# Paths are relative to this file."
    yield "records:"
    yield table(2, "records").replace("records", "path", 1) + (
        f"  # {DOUBT}: {doubts['path']}" if "path" in doubts else ""
    )
    yield setting(2, "layout", proposal.layout, LAYOUTS[proposal.layout])
    for key in ("encoding", "header", "time_format", "time_resolution", "crs", "actions"):
        if key in proposal.settings or key in doubts:
            yield setting(2, key, proposal.settings.get(key))
    yield "  columns:  # role: column, or {sql: ...}. No other column is used."
    for role in REQUIRED_ROLES[proposal.layout] + OPTIONAL_ROLES[proposal.layout]:
        yield setting(4, role, proposal.columns.get(role))
    if proposal.unused:
        unused = "Unused: " + ", ".join(map(_yaml, proposal.unused))
        yield from (f"    # {line}" for line in textwrap.wrap(unused, 94))
    yield f"# timezone: Europe/Paris  # {DOUBT}: name the city's. Without it, clocks never change."
    yield 'day_starts_at: "03:00"  # a quiet hour'
    yield "network:  # optional: it counts the stops of short rides, and places the findings"
    keys = ("stops", "routes", "gtfs", "pois", "regions", "roads")
    yield from (table(2, key) for key in keys if key in found or key in SUGGESTED)
    yield from (table(0, key) for key in ("labels", "incidents"))
    yield "workspace: out"
