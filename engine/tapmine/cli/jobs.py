"""`tapmine run`, `status`, `export` and `forget`."""

from pathlib import Path
from typing import Annotated, Literal
lazy import json

import typer

from tapmine.cli.options import Card, JobFile, Overrides, open_project

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def run(
    job: JobFile,
    until: Annotated[Literal["features", "leads"] | None, typer.Option(help="Stop there.")] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Start afresh from the files that are there now.")
    ] = False,
    log: Annotated[
        Literal["auto", "plain", "json", "quiet"],
        typer.Option(help="Progress on standard error. auto is bars on a terminal, else plain."),
    ] = "auto",
    as_json: AsJson = False,
    overrides: Overrides = None,
) -> None:
    """Run what is out of date, and print a summary."""
    summary = open_project(job, overrides).run(until, rebuild, log)
    typer.echo(summary.to_json() if as_json else str(summary))


def status(job: JobFile, as_json: AsJson = False, overrides: Overrides = None) -> None:
    """Show what the workspace holds, and what is new since."""
    found = open_project(job, overrides).status()
    typer.echo(json.dumps(vars(found), indent=2) if as_json else str(found))


def export(
    job: JobFile,
    table: Annotated[str, typer.Argument(metavar="TABLE", help="Such as leads or features.")],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .parquet or .csv file.")],
    reveal: Annotated[
        str | None, typer.Option(metavar="REASON", help="Add raw card ids. This is logged.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Write a table, with pseudonyms for cards."""
    open_project(job, overrides).export(table, file, reveal)
    typer.echo(f"Wrote {file}.", err=True)


def forget(job: JobFile, card: Card, overrides: Overrides = None) -> None:
    """Erase a card from the workspace and from all later runs."""
    was_there = open_project(job, overrides).forget(card, "auto")
    done = "The card is erased." if was_there else "No such card is in the workspace now."
    typer.echo(f"{done} Later runs leave it out. Your input files and exports are unchanged.")
