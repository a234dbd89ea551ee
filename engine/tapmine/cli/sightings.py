"""`tapmine sightings`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option
lazy import polars as pl

from tapmine.cli.options import Encoding, Output, TableFile
from tapmine.errors import InputError
lazy from tapmine.casework.search_picture import plot_search
lazy from tapmine.casework.sighting_table import NAMES, read_sightings, search
lazy from tapmine.tables.pictures import check_picture
lazy from tapmine.tables.read import read_table
lazy from tapmine.tables.write import check_output, with_results, write_table


def sightings(
    table: TableFile,
    output: Output,
    max_speed: Annotated[
        float, Option(metavar="KM/H", help="The fastest that the person can travel.")
    ] = 80,
    later: Annotated[
        float, Option(metavar="MINUTES", help="Locate the person this long after the last report.")
    ] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the map as .png, .svg or .pdf.")
    ] = None,
    time_format: Annotated[
        str | None, Option(help="strftime pattern, where times are ambiguous.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Weigh conflicting sightings of one person: `time`, `lat`, `lon`, optional `reliability`."""
    if not 0 < max_speed <= 2000:
        raise InputError("--max-speed: give a speed in km/h, above 0 and up to 2000.")
    if not 0 <= later <= 1e6:
        raise InputError("--later: give minutes from 0 to a million.")
    check_output(output)
    check_picture(plot)
    rows = read_table(table, NAMES, encoding)
    whole = read_sightings(rows, str(table), time_format)
    probability = pl.repeat(None, rows.height, dtype=pl.Float64, eager=True).alias("probability")
    summary = "No sighting has a time and a place, so there is nothing to weigh or draw."
    if whole.height:
        found = search(whole, max_speed, later)
        probability.scatter(whole["row"], found.sightings["probability"])
        likely = (probability > 0.5).sum()
        summary = f"Probably true: {likely:,} of {whole.height:,} sightings.\n{found.outlook}"
        if plot:
            plot_search(found, plot)
    rows, notes = with_results(rows, probability.to_frame())
    if lacking := rows.height - whole.height:
        notes.append(f"Rows that lack a time or a place, and so a probability: {lacking:,}.")
    write_table(rows, output)
    for note in notes:
        typer.echo(note, err=True)
    typer.echo(f"{summary} Wrote {output}.")
