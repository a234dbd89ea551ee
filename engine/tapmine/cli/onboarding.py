"""`tapmine init` and `tapmine check`."""

from pathlib import Path
from typing import Annotated

import typer

from tapmine.cli.options import Encoding, JobFile, Overrides
from tapmine.errors import InputError
lazy from tapmine.onboarding.check import check_job
lazy from tapmine.onboarding.draft import DOUBT, draft_job
lazy from tapmine.tables.write import replacing


def init(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Files or folders of records; also stops, a GTFS feed, labels."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The job file to write. By default a new job.yaml."),
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Look at an export and write a commented job file for it."""
    path = output or Path("job.yaml")
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"{path}: name a file that ends in .yaml.")
    is_replaced = path.exists()
    if is_replaced and not output:
        raise InputError(f"{path} exists. Name another with -o, or replace it with -o {path}.")
    text = draft_job(files, path, encoding)
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
    typer.echo(text, nl=False)
    typer.echo(
        f"{'Replaced' if is_replaced else 'Wrote'} {path}. Lines marked {DOUBT}: "
        f"{text.count(f'# {DOUBT}:')}. Look at them, then run `tapmine check {path}`.",
        err=True,
    )


def check(job: JobFile, overrides: Overrides = None) -> None:
    """Find every fault in JOB and in a sample of its inputs, and estimate disk and memory."""
    report = check_job(job, overrides or ())
    for line in report.findings:
        typer.echo(line)
    for line in report.warnings:
        typer.echo(f"warning: {line}")
    if report.faults:
        raise InputError("\nerror: ".join(report.faults))
    typer.echo(f"No faults found. Next: tapmine run {job}")
