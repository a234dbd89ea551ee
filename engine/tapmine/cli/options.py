"""Arguments that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

lazy from tapmine.api import Project

JobFile = Annotated[Path, typer.Argument(metavar="JOB", help="The YAML job file.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a setting of the job. Repeatable."),
]
Card = Annotated[str, typer.Argument(metavar="CARD", help="A pseudonym or a raw card id.")]
TableFile = Annotated[
    Path, typer.Argument(metavar="TABLE", help="A Parquet, CSV, JSON Lines or xlsx table.")
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The .parquet or .csv file to write.")]
Encoding = Annotated[str, typer.Option(help="Text encoding of a CSV table.")]


def open_project(job: Path, overrides: list[str] | None) -> Project:
    project = Project(job, overrides or ())
    if threads := project.job.resources.threads:
        os.environ["POLARS_MAX_THREADS"] = str(threads)  # Read once, when Polars is imported.
    return project
