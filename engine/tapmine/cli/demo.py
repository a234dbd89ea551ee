"""`tapmine demo`."""

from pathlib import Path
from typing import Annotated

import typer

from tapmine.cli.options import open_project
lazy from tapmine.simulate import Scenario, simulate


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")] = Path(
        "tapmine-demo"
    ),
) -> None:
    """Simulate a small city, run every stage, and show the top leads."""
    typer.echo("Simulating a city. A first run also compiles the kernels.", err=True)
    job = simulate(folder, Scenario(cards=20_000, days=28, thief_one_in=400)).job
    summary = open_project(job, None).run(log="auto")
    typer.echo(f"A simulated city of 20,000 cards is in {folder}.\n{summary}")
    typer.echo(f"Dashboard: tapmine serve {job}")
