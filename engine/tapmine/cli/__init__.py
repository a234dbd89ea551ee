"""The command line. It only translates: each command imports what it needs when it runs."""

import sys
from importlib import import_module

import typer

from tapmine import __version__
from tapmine.errors import InputError
from tapmine.process import tune_process

# Command: the module that holds a function of its name.
COMMANDS = {
    "demo": "demo",
    "simulate": "simulate",
    "init": "onboarding",
    "check": "onboarding",
    "run": "jobs",
    "status": "jobs",
    "export": "jobs",
    "explain": "review",
    "verdict": "review",
    "evaluate": "evaluate",
    "report": "desk",
    "serve": "desk",
    "forget": "jobs",
    "outliers": "outliers",
    "changepoints": "changepoints",
    "thresholds": "changepoints",
    "cluster": "cluster",
    "bayes": "bayes",
    "sightings": "sightings",
}


def build_app(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # A traceback's local variables could hold card ids.
        pretty_exceptions_enable=False,
    )
    app.callback()(_about)
    for name, module in COMMANDS.items():
        if only not in COMMANDS or name == only:
            function = getattr(import_module(f"tapmine.cli.{module}"), name.replace("-", "_"))
            app.command(name)(function)
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"tapmine {__version__}")
        raise typer.Exit


def _about(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Mine transit fare records for cards that move like pickpockets.

    A lead is a reason to look, never a verdict.
    """


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when done, 2 when the user's input is at fault, and 1 otherwise."""
    if arguments is None:  # The process is ours alone.
        arguments = sys.argv[1:]
        tune_process()
    try:
        build_app(next(iter(arguments), None))(arguments, prog_name="tapmine")
    except (InputError, OSError) as error:
        typer.echo(f"error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
