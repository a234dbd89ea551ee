"""`tapmine report` and `serve`."""

from pathlib import Path
from typing import Annotated

import typer

from tapmine.cli.options import JobFile, Overrides, open_project
lazy from tapmine.present import server


def report(
    job: JobFile,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The .html file to write.")],
    overrides: Overrides = None,
) -> None:
    """Write the last run's results as one self-contained page."""
    open_project(job, overrides).report(file)
    typer.echo(f"Wrote {file}.", err=True)


def serve(
    job: JobFile,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8470,
    overrides: Overrides = None,
) -> None:
    """Serve the dashboard to this machine only, until Ctrl-C."""
    project = open_project(job, overrides)
    server.serve(project, port, lambda address: typer.echo(f"Dashboard: {address}"))
