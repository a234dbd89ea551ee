"""`tapmine simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
lazy from pydantic import ValidationError

from tapmine.errors import InputError
lazy from tapmine import simulate as simulator
lazy from tapmine.progress import Log


def _option(text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=text, metavar=metavar)


def simulate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")],
    cards: Annotated[int, _option("Cards in the city.")] = 20_000,
    days: Annotated[int, _option("Service days, from a Monday.")] = 28,
    seed: Annotated[int, _option("The same seed gives the same city.")] = 0,
    city: Annotated[
        str, _option("alder or birch to tune on; cedar and dogwood are held out.", metavar="NAME")
    ] = "alder",
    activity: Annotated[
        float | None, _option("Mean rides per card per calendar day: 2.9 in the paper.")
    ] = None,
    routes: Annotated[int | None, _option("Routes. By default, to suit the cards.")] = None,
    stops: Annotated[int | None, _option("Stops, roughly. By default, to suit the routes.")] = None,
    thief_one_in: Annotated[int, _option("Cards for each thief's card.")] = 800,
    labelled_share: Annotated[float, _option("Share of thieves' cards in labels.csv.")] = 0.5,
    turning_share: Annotated[float, _option("Share of thieves who ride normally at first.")] = 0.15,
    plants: Annotated[
        bool, _option("Turning and new cards, theft waves, gatherings and disruptions.")
    ] = True,
    clean: Annotated[
        bool, _option("No repeats, impossible exits, bad device or placeholder id.", "--clean")
    ] = False,
    layout: Annotated[str, _option("What a row is.", metavar="rides|taps|boardings")] = "rides",
    format: Annotated[str, _option("Of the records.", metavar="parquet|csv")] = "parquet",
    text_ids: Annotated[bool, _option("Write every id as text.", "--text-ids")] = False,
    threads: Annotated[
        int | None, typer.Option(min=1, max=256, help="Days made, and held in memory, at once.")
    ] = None,
) -> None:
    """Write a simulated city, its truth and a ready job.yaml."""
    given = dict(locals())

    try:
        scenario = simulator.Scenario(
            **{key: given[key] for key in simulator.Scenario.model_fields}
        )
    except ValidationError as error:
        faults = (
            f"--{str(fault['loc'][0]).replace('_', '-')} {fault['input']}: "
            + fault["msg"].removeprefix("Value error, ").replace("Input should", "must")
            for fault in error.errors()
        )
        raise InputError("\n".join(faults)) from None

    with Log("auto").task("Simulating", days, "records") as advance:
        made = simulator.simulate(folder, scenario, lambda rows: advance(1, rows), threads)
    # A workspace keeps the days of files that are gone, which here belong to another city.
    rebuild = " --rebuild" * (folder / "out").exists()
    typer.echo(
        f"{made.records:,} records of {cards:,} cards over {days} days, on {made.routes:,} routes "
        f"and {made.stops:,} stops.\n{made.thieves:,} thieves' cards, {made.labelled:,} of them "
        f"labelled; {made.incidents:,} reported thefts.\nNext: tapmine run {made.job}{rebuild}"
    )
