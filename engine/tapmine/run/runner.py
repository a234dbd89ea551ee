"""One run: update the days, run the stages that are out of date, and publish all at once."""

import os
import secrets
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from tapmine.database.inputs import Inputs
from tapmine.database.results import Results
from tapmine.database.stage import Context, Stage
from tapmine.job.schema import Job
from tapmine.process import release_memory
from tapmine.progress import Log
from tapmine.records.files import record_files
from tapmine.run.days import Days
from tapmine.run.plan import STAGES, Until, is_wanted, load_stage
from tapmine.run.summary import Step, Summary, summarise, write_manifest
from tapmine.store.digests import code_digest, digest, digest_files
from tapmine.store.parts import drafting
from tapmine.store.pool import Pool, cluster_pool, thread_pool
from tapmine.store.workspace import MARKER, Catalog, Workspace

REPORT = "report.html"
STAGE_INFO = ("public", "notes", "warnings", "kept")  # What the catalog repeats of a stage.


def run_job(job: Job, until: Until, rebuild: bool, log: Log) -> Summary:
    workspace = Workspace(Path(job.workspace))
    if not workspace.exists:  # A mistyped path should leave no empty workspace behind.
        record_files(job)
    with workspace.locked(), ExitStack() as stack:
        threads = pool = stack.enter_context(thread_pool(job.resources))
        if job.resources.scheduler:
            pool = stack.enter_context(
                cluster_pool(job.resources.scheduler, str(workspace.root / MARKER))
            )
        return _Run(Inputs(job, workspace), workspace, threads, pool, log).run(until, rebuild)


def _why(depends_on: dict[str, Any], before: Catalog) -> str:
    if not before:
        return "first run"
    changed = [name for name, now in depends_on.items() if before["depends_on"].get(name) != now]
    return f"changed: {', '.join(changed)}" if changed else "damaged"


class _Run:
    def __init__(
        self, inputs: Inputs, workspace: Workspace, threads: Pool, pool: Pool, log: Log
    ) -> None:
        self.inputs, self.job, self.workspace = inputs, inputs.job, workspace
        self.threads, self.pool, self.log = threads, pool, log
        self.earlier = workspace.catalog()
        self.steps: list[Step] = []

    def run(self, until: Until, rebuild: bool) -> Summary:
        started = time.perf_counter()
        job, earlier = self.job, self.earlier
        if until != "features":
            self.inputs.digest_of("labels")  # A fault there shows now, not after the long part.
        # Parts are named for their epoch, so a rebuild reuses none and replaces none until its end.
        epoch = secrets.randbits(32) if rebuild else earlier.get("epoch", 0)
        days = Days(self.inputs, self.workspace, self.pool, self.log)
        catalog, parts, changes = days.update({} if rebuild else earlier, epoch)
        why = ", ".join(f"{what}: {count:,}" for what, count in changes.items())
        self._done("features", started, why)
        catalog |= {
            "timezone": job.timezone,
            "history_days": job.features.history_days,
            "scope": job.scope,
            "until": until,
            "stages": {},
        }
        results = Results(self.workspace, catalog)
        for name in STAGES:
            if is_wanted(name, until) or name in earlier.get("stages", {}):
                self._update(name, load_stage(name), results, is_wanted(name, until))
        for entry in catalog["stages"].values():
            parts += [entry["part"], *entry["kept"]]

        summary = summarise(results, earlier, self.steps, time.perf_counter() - started)
        catalog["manifest"] = write_manifest(self.workspace, job, catalog, summary)
        self.workspace.publish(catalog, parts)
        self._place_report(results)
        return summary

    def _done(self, name: str, started: float, why: str) -> None:
        step = Step(name, round(time.perf_counter() - started, 3), why or None)
        self.steps.append(step)
        if why:
            release_memory(self.job.resources.memory_bytes)
            self.log.say(f"{name}: {step.seconds:.1f} s ({why})", **vars(step))

    def _depends_on(self, stage: Stage, catalog: Catalog) -> dict[str, Any]:
        ran = catalog["stages"]
        return {
            "the days": digest(catalog["features"], catalog["last_day"]),
            "the erased cards": digest(self.inputs.forgotten.tolist()),
            "tapmine": code_digest(),
            "its files": digest_files(stage.files(self.job)),
            **{f"`{key}`": self.inputs.digest_of(key) for key in stage.reads},
            **{name: ran[name]["part"] if name in ran else None for name in stage.after},
        }

    def _update(self, name: str, stage: Stage, results: Results, may_build: bool) -> None:
        """Enter the stage in the catalog. Beyond `--until`, it stays only if it is current."""
        if not stage.applies(self.job):
            return
        started, stages = time.perf_counter(), results.catalog["stages"]
        depends_on = self._depends_on(stage, results.catalog)
        part_name = f"{name}-{digest(depends_on)}"
        before = self.earlier.get("stages", {}).get(name, {})
        part, why = self.workspace.part(part_name), ""
        if not (
            part.is_sound() and all(self.workspace.part(k).is_sound() for k in part.info["kept"])
        ):
            if not may_build:
                return
            why = _why(depends_on, before)
            self._build(stage, results, part_name, before)
        part = self.workspace.part(part_name)
        stages[name] = {
            "part": part_name,
            "depends_on": depends_on,
            "tables": part.table_names,
            **{key: part.info[key] for key in STAGE_INFO},
        }
        self._done(name, started, why)

    def _build(self, stage: Stage, results: Results, part_name: str, before: Catalog) -> None:
        previous = self.workspace.part(before["part"]) if before else None
        is_usable = (
            previous and self.earlier["epoch"] == results.catalog["epoch"] and previous.is_sound()
        )
        with drafting(self.workspace.part(part_name).folder) as draft:
            context = Context(
                self.inputs, results, draft, self.threads, self.pool, self.log,
                previous if is_usable else None,
            )  # fmt: skip
            stage.build(context)
            draft.info |= {key: getattr(context, key) for key in STAGE_INFO}

    def _place_report(self, results: Results) -> None:
        """Put the report where people look for it, and never leave one of earlier results."""
        if part := results.part("report"):
            self.workspace.write(REPORT, (part.folder / REPORT).read_text(encoding="utf-8"))
        elif os.path.exists(self.workspace.report):
            os.remove(self.workspace.report)
