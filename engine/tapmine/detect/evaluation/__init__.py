"""The comparison of detectors on held-out labels. The latest is kept in the workspace."""

import json
from contextlib import suppress
from typing import Any

from tapmine.database.inputs import Inputs
from tapmine.database.results import Results
from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.progress import Log
from tapmine.store.workspace import Workspace
lazy from tapmine.detect.evaluation.compare import compare_methods

STORED = "evaluation.json"


def check_job(job: Job) -> None:
    if job.scope != "everyone":
        raise InputError(f"With `scope: {job.scope}` no card is ranked, so nothing is evaluated.")


def evaluate(job: Job, results: Results, log: Log) -> dict[str, Any]:
    found = compare_methods(job, results, Inputs(job, results.workspace).labels, log)
    results.workspace.write(STORED, json.dumps(found))
    return found


def stored_evaluation(workspace: Workspace) -> dict[str, Any] | None:
    """Return the last comparison, if any. It outlives runs, and holds the days that it covers."""
    with suppress(FileNotFoundError, ValueError):
        return dict(json.loads((workspace.root / STORED).read_bytes()))
    return None
