"""Pre-flight: every fault in a job and in a sample of its inputs, and what a run will need."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl
import psutil
from pydantic import ValidationError
from rich.filesize import decimal

from tapmine.database.incidents import read_incidents
from tapmine.database.labels import read_labels
from tapmine.errors import InputError
from tapmine.job.load import MOST_FAULTS, describe_faults, read_settings, validate_job
from tapmine.job.network import NetworkSettings
from tapmine.job.schema import Job
from tapmine.network.coverage import route_coverage, stop_coverage
from tapmine.network.load import load_network
from tapmine.network.model import Network
from tapmine.onboarding.samples import Sample
from tapmine.records.clock import date_of
from tapmine.records.files import find_date_order, record_files
from tapmine.records.normalise import IGNORED
from tapmine.tables.files import File
from tapmine.tables.times import AmbiguousDatesError

MOST_FILES, MOST_FAULTY_FILES = 400, 10
SAMPLE_ROWS, FEWEST_ROWS_A_FILE = 200_000, 500
MOST_DATED_PIECES = 10
# Measured on simulated cities, and rounded up.
STORED_BYTES_A_ROW = {"rides": 35, "boardings": 40, "taps": 30}
TEXT_ID_BYTES_A_ROW = 20
SPOOLED_BYTES_A_ROW = 35


@dataclass
class Report:
    findings: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @contextmanager
    def noting_faults(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.faults += [str(error)] * (str(error) not in self.faults)


def check_job(path: Path, overrides: Sequence[str]) -> Report:
    report = Report()
    job, has_records = _valid_part(read_settings(path, overrides), path, report)
    network = _check_network(job.network, report)
    if has_records:
        _check_records(job, network, report)
    for read in (read_labels, read_incidents):
        with report.noting_faults():
            read(job)
    folder = _nearest_folder(job)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        report.faults.append(f"workspace: {folder} is not a folder that can be written. Name one.")
    return report


def _valid_part(given: dict[str, Any], path: Path, report: Report) -> tuple[Job, bool]:
    """Report the job's faults and drop the settings at fault, so that the rest can be checked."""
    has_records = True
    for _ in range(MOST_FAULTS):
        try:
            return validate_job(given, path), has_records
        except ValidationError as error:
            report.faults = report.faults or describe_faults(error, Job, str(path)).splitlines()
            section, key = _faulty_setting(given, error.errors()[0]["loc"])
            # Under another layout, every role would be a fault.
            is_layout = key == "layout" and section is given.get("records")
            if is_layout or (section is given and key == "records"):
                given["records"], has_records = "none", False
            elif key in section:
                del section[key]
            else:
                break
    return validate_job({"records": "none"}, path), False


def _faulty_setting(given: dict[Any, Any], keys: Sequence[Any]) -> tuple[dict[Any, Any], Any]:
    """Return the deepest of `keys` that the job has, and the section that holds it."""
    key, *inner = keys or [None]
    if inner and isinstance(given.get(key), dict) and inner[0] in given[key]:
        return _faulty_setting(given[key], inner)
    return given, key


def _check_network(settings: NetworkSettings, report: Report) -> Network:
    with report.noting_faults():
        network = load_network(settings)
        if network.stops.height:
            report.findings.append(
                f"Network: {network.stops.height:,} stops ({network.stops['lat'].count():,} with a "
                f"place, {network.stops['function'].count():,} with a function), "
                f"{network.patterns['route'].n_unique():,} route names."
            )
        report.warnings += network.notes
        return network
    # The first faulty input hides those after it.
    for key in ("routes", "gtfs", "regions", "roads", "pois"):
        alone = {key: getattr(settings, key), "categories": settings.categories}
        with report.noting_faults():
            load_network(NetworkSettings().model_copy(update=alone))
    return load_network(NetworkSettings())


def _check_records(job: Job, network: Network, report: Report) -> None:
    files: dict[str, File] = {}
    for pattern in job.records.path:
        with report.noting_faults():
            files |= {file.path: file for file in record_files(job, [pattern])}
    chosen = list(files.values())[:: len(files) // (MOST_FILES + 1) + 1]
    sample, earlier_faults = Sample(), len(report.faults)
    date_order = cache(partial(find_date_order, chosen, job, MOST_DATED_PIECES))
    for file in chosen:
        rows = max(FEWEST_ROWS_A_FILE, SAMPLE_ROWS // len(chosen))
        with report.noting_faults():
            try:
                sample.add(file, job, network, rows)
            except AmbiguousDatesError:
                sample.date_order = date_order()
                sample.add(file, job, network, rows)
        if len(report.faults) - earlier_faults == MOST_FAULTY_FILES:
            report.faults.append(f"{MOST_FAULTY_FILES} files have faults; the rest were not read.")
            break
    size = sum(file.size for file in files.values())
    rows = max(sample.rows, round(sample.rows * size / max(1, sample.file_bytes)))
    if sample.roles:
        report.findings.append(
            f"Records: {len(files):,} file{'s' * (len(files) > 1)}, {decimal(size)}, about "
            f"{rows:,} rows. Read {sample.rows:,} rows from the start of {len(chosen):,}."
        )
        _describe_sample(job, network, sample, report)
        _estimate_needs(job, rows, sample.has_text_ids, report)


def _describe_sample(job: Job, network: Network, sample: Sample, report: Report) -> None:
    records = job.records
    roles = records.required_roles + records.optional_roles
    report.findings.append(f"Roles found: {', '.join(r for r in roles if r in sample.roles)}.")
    if sample.days:
        first, last = date_of(min(sample.days)), date_of(max(sample.days))
        report.findings.append(f"Service days in the sample: {first} to {last}.")
    else:
        report.warnings.append("The sample holds no rides.")
    for reason, rows in sample.set_aside.most_common():
        lines = report.findings if reason == IGNORED else report.warnings
        lines.append(f"Set aside from the sample: {rows:,} ({reason}).")
    if not job.timezone:
        report.warnings.append("No `timezone` is set, so clock changes will not be allowed for.")
    if records.layout == "boardings" and network.patterns.is_empty():
        report.warnings.append("With no network.routes or network.gtfs, no exit can be inferred.")
    for has_any, coverage_of, labels in (
        (network.stops.height, stop_coverage, pl.concat(sample.stops)),
        (network.patterns.height, route_coverage, pl.concat(sample.routes)),
    ):
        if has_any:
            coverage = coverage_of(network, labels, pl.repeat(1, len(labels), eager=True))
            (report.warnings if coverage.ride_share < 0.5 else report.findings).append(
                str(coverage)
            )


def _nearest_folder(job: Job) -> Path:
    workspace = Path(job.workspace)
    return next(path for path in (workspace, *workspace.parents) if os.path.exists(path))


def _estimate_needs(job: Job, rows: int, has_text_ids: bool, report: Report) -> None:
    stored = rows * (STORED_BYTES_A_ROW[job.records.layout] + TEXT_ID_BYTES_A_ROW * has_text_ids)
    free = shutil.disk_usage(_nearest_folder(job)).free
    report.findings.append(
        f"Disk: about {decimal(stored)} for the workspace, and up to "
        f"{decimal(rows * SPOOLED_BYTES_A_ROW)} more while reading; {decimal(free)} is free."
    )
    if stored > free:
        report.warnings.append("A first run may fill the disk. Move `workspace` to a larger one.")
    budget, available = job.resources.memory_bytes, psutil.virtual_memory().available
    report.findings.append(
        f"Memory: at most {decimal(budget)} (resources.memory), for "
        f"{job.resources.thread_count} thread(s); {decimal(available)} is available."
    )
    if budget > available:
        report.warnings.append("A large run may use more memory than is free. Lower the budget.")
