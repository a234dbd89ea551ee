"""`tapmine evaluate`."""

from pathlib import Path
from typing import Annotated
lazy import json

import typer

from tapmine.cli.jobs import AsJson
from tapmine.cli.options import JobFile, Overrides, open_project
lazy from tapmine.detect.evaluation.display import as_table, as_text, plot_curves
lazy from tapmine.tables.pictures import check_picture
lazy from tapmine.tables.write import check_output, write_table


def evaluate(
    job: JobFile,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Also write the table: .parquet or .csv.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the curves here, and not in the workspace."),
    ] = None,
    as_json: AsJson = False,
    overrides: Overrides = None,
) -> None:
    """Compare the detectors on held-out labels, split by card and by time."""
    project = open_project(job, overrides)

    plot = plot or project.workspace.root / "evaluation.png"
    check_picture(plot)
    if output:
        check_output(output)
    found = project.evaluate("auto")
    typer.echo(json.dumps(found, indent=2) if as_json else as_text(found))
    plot_curves(found, plot)
    typer.echo(f"Wrote {plot}.", err=True)
    if output:
        write_table(as_table(found), output)
        typer.echo(f"Wrote {output}.", err=True)
