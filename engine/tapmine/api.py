"""The Python API. The command line does the same things through it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

lazy import numpy as np
lazy import polars as pl

from tapmine.errors import InputError, suggest
from tapmine.job.load import load_job
from tapmine.progress import Log, Style
lazy from tapmine.database.results import Results
lazy from tapmine.detect.evaluation import check_job, evaluate
lazy from tapmine.present.explain import Explanation, explain_card
lazy from tapmine.present.report import report_of
lazy from tapmine.present.tables import Tables, table_names
lazy from tapmine.records.clock import date_of
lazy from tapmine.run.erasure import erase
lazy from tapmine.run.plan import STAGES
lazy from tapmine.run.runner import run_job
lazy from tapmine.run.status import Status, status_of
lazy from tapmine.run.summary import Summary
lazy from tapmine.store.desk import Desk
lazy from tapmine.store.pseudonyms import Pseudonyms
lazy from tapmine.store.workspace import Workspace
lazy from tapmine.tables.ids import card_keys
lazy from tapmine.tables.write import check_output, replacing


class Project:
    """A job and its workspace. Faults that the user can mend raise `tapmine.InputError`."""

    def __init__(self, job: str | PathLike[str], overrides: Sequence[str] = ()) -> None:
        self.job = load_job(Path(job), [overrides] if isinstance(overrides, str) else overrides)

    @property
    def workspace(self) -> Workspace:
        return Workspace(Path(self.job.workspace))

    @property
    def desk(self) -> Desk:
        return Desk(self.workspace)

    @property
    def pseudonyms(self) -> Pseudonyms:
        return Pseudonyms(self.workspace.secret())

    def run(
        self,
        until: Literal["features", "leads"] | None = None,
        rebuild: bool = False,
        log: Style = "quiet",
    ) -> Summary:
        """Run what is out of date. `log` is `auto`, `plain`, `json` or `quiet`."""
        if until not in ("features", "leads", None):
            raise InputError(f"until is {until!r}. Give 'features' or 'leads', or leave it out.")
        return run_job(self.job, until, rebuild, Log(log))

    def evaluate(self, log: Style = "quiet") -> dict[str, Any]:
        """Bring the results up to date, compare the detectors, and store the comparison."""
        check_job(self.job)
        self.run(self.workspace.catalog().get("until", "features"), log=log)
        with self.workspace.locked():
            return evaluate(self.job, self.results(), Log(log))

    def status(self) -> Status:
        return status_of(self.job)

    def results(self) -> Results:
        """Return the last run's results, in which cards are still keys."""
        if not (catalog := self.workspace.catalog()):
            raise InputError(f"{self.job.workspace} has no results yet. Run `tapmine run` first.")
        if self.job.scope not in (catalog["scope"], "everyone"):
            raise InputError(f"`scope` is now {self.job.scope}. Run the job again first.")
        return Results(self.workspace, catalog)

    def table(self, name: str, reveal: str | None = None) -> pl.LazyFrame:
        """Return a table. `reveal`, the reason for seeing raw ids, adds `card_id` and is logged.

        Collect it before the next run, which may replace what it reads.
        """
        return self._tables(name, reveal).get(name)

    def _tables(self, name: str, reveal: str | None) -> Tables:
        results = self.results()
        if name not in (names := table_names(results.catalog)):
            hint = "" if name in STAGES else f"{suggest(name, names)} "
            raise InputError(
                f"The last run made no table {name!r}. {hint}Some tables need a run without "
                "--until, more inputs (such as `incidents`), or another `scope`."
            )
        reveals = reveal is not None and reveal is not False  # type: ignore[comparison-overlap]
        if reveals:
            self.log_reveal(reveal, f"table {name}")
        return Tables(results, self.pseudonyms, self.job.resources, reveals)

    def export(self, name: str, path: str | PathLike[str], reveal: str | None = None) -> None:
        """Write a table as `.parquet` or `.csv`, and log that."""
        check_output(Path(path))
        tables = self._tables(name, reveal)
        self.desk.log("export", f"table {name} to {Path(path).absolute()}")
        tables.write(name, Path(path))

    def report(self, path: str | PathLike[str]) -> None:
        """Write the last run's results as one self-contained HTML page, and log that."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{path}: name a file that ends in .html.")
        results = self.results()
        with replacing(Path(path)) as draft:
            draft.write_text(report_of(results, self.job), encoding="utf-8")
            self.desk.log("export", f"report to {Path(path).absolute()}")

    def log_reveal(self, reason: object, what: str, card: str | None = None) -> None:
        if not isinstance(reason, str) or not reason.strip():
            raise InputError("Revealing card ids needs a reason in words, such as a case number.")
        self.desk.log("reveal", f"{what}: {reason}", card)

    def card_key(self, card: str | int, must_have_ridden: bool = True) -> int:
        """Return the key of a card, given by pseudonym or raw id."""
        raw = card_keys(pl.Series([str(card)]), "CARD")[0]
        keys = [key for key in (self.pseudonyms.key(str(card)), raw) if key is not None]
        days = self.results().days if must_have_ridden or self.workspace.catalog() else []
        for key in keys:
            if any(len(day.find(np.array([key], np.uint64))[0]) for day in days):
                return int(key)
        if must_have_ridden or not keys:
            # What was typed may be a raw id, so it is not repeated.
            raise InputError("No such card is in the records. Give a pseudonym or a raw card id.")
        return int(keys[0])

    def explain(self, card: str | int) -> Explanation:
        """Tell why a card ranks where it does, with its days and rides, and log that."""
        key = self._reviewable_key(card)
        name = self.pseudonyms.name(key)
        self.desk.log("explain", card=name)
        return explain_card(self.results(), key, name)

    def verdict(self, card: str | int, verdict: str, note: str = "", who: str | None = None) -> str:
        """Record that a card is `confirmed` or `cleared`, and return its pseudonym."""
        if (word := verdict.strip().lower()) not in ("confirmed", "cleared"):
            raise InputError("A verdict is `confirmed` or `cleared`.")
        key = self._reviewable_key(card)
        name = self.pseudonyms.name(key)
        self.desk.add_verdict(name, word, note, date_of(self.results().catalog["last_day"]), who)
        return name

    def _reviewable_key(self, card: str | int) -> int:
        if self.results().catalog["scope"] == "places":
            raise InputError("With `scope: places`, no card is looked at. Change `scope` to do so.")
        return self.card_key(card)

    def forget(self, card: str | int, log: Style = "quiet") -> bool:
        """Erase a card for good, and tell whether the records had it."""
        with self.workspace.locked():
            key = self.card_key(card, must_have_ridden=False)
            was_there = erase(self.workspace, key)
        if catalog := self.workspace.catalog():
            try:
                self.run(catalog["until"], log=log)
            except InputError as error:
                raise InputError(
                    f"{error}\nThe card is marked, but stays stored until a run succeeds."
                ) from None
        return was_there
