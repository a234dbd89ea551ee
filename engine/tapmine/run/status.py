"""What a workspace holds, and whether it is current."""

import json
from dataclasses import dataclass
from pathlib import Path

from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.records.files import record_files
from tapmine.records.sources import Source
from tapmine.store.workspace import Workspace


@dataclass(frozen=True)
class Status:
    workspace: str
    is_running: bool
    last_run: str | None = None
    format: int | None = None
    rides: int = 0
    days: int = 0
    first_day: str | None = None
    last_day: str | None = None
    tables: tuple[str, ...] = ()
    disk_bytes: int = 0
    unread_files: int = 0
    changed_settings: tuple[str, ...] = ()
    damaged_parts: int = 0
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"Workspace: {self.workspace}", *["A run is under way."] * self.is_running]
        if not self.last_run:
            return "\n".join([*lines, "No results yet. Make them with `tapmine run`."])
        pending = [
            *[f"{self.unread_files:,} new or changed file(s) of records"] * bool(self.unread_files),
            *(f"changed `{name}`" for name in self.changed_settings),
            *[f"{self.damaged_parts:,} damaged part(s)"] * bool(self.damaged_parts),
        ]
        span = f", {self.first_day} to {self.last_day}" * bool(self.days)
        lines += [
            f"Last run: {self.last_run} (format {self.format}, {self.disk_bytes / 1e6:,.0f} MB)",
            f"{self.rides:,} rides on {self.days:,} day(s){span}",
            f"Tables: {', '.join(self.tables)}",
            *(f"Warning: {warning}" for warning in self.warnings),
            f"For the next run: {'; '.join(pending) or 'no new records or settings'}.",
        ]
        return "\n".join(lines)


def status_of(job: Job) -> Status:
    workspace = Workspace(Path(job.workspace))
    catalog = workspace.catalog()
    if not catalog:
        return Status(job.workspace, workspace.is_locked())
    try:
        manifest = json.loads((workspace.root / catalog["manifest"]).read_bytes())
    except FileNotFoundError, ValueError:
        raise InputError(
            f"{workspace.root}: the last manifest is lost. Run the job again."
        ) from None
    files = record_files(job)
    known = {Source.from_data(data).id for data in catalog["sources"]}
    names = [*catalog["days"].values(), *catalog["features"].values()]
    names += [entry["part"] for entry in catalog["stages"].values()]
    settings = job.model_dump(
        mode="json", exclude={"resources": True, "records": {"storage_options"}}
    )
    del manifest["job"]["records"]["storage_options"]
    summary = manifest["summary"]
    return Status(
        job.workspace,
        workspace.is_locked(),
        manifest["finished"],
        catalog["format"],
        **{key: summary[key] for key in ("rides", "days", "first_day", "last_day")},
        tables=tuple(summary["tables"]),
        disk_bytes=workspace.disk_bytes(),
        unread_files=sum(Source.of(file, workspace.root).id not in known for file in files),
        changed_settings=tuple(k for k, v in settings.items() if manifest["job"].get(k) != v),
        damaged_parts=sum(not workspace.part(name).is_sound() for name in names),
        warnings=tuple(summary["warnings"]),
    )
