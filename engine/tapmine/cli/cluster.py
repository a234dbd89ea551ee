"""`tapmine cluster`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tapmine.cli.options import Encoding, Output, TableFile
lazy from tapmine.casework.clusters import find_clusters, typical_rows
lazy from tapmine.casework.columns import read_columns
lazy from tapmine.casework.map_picture import plot_map
lazy from tapmine.casework.synonyms import load_synonyms
lazy from tapmine.tables.pictures import check_picture
lazy from tapmine.tables.read import read_table
lazy from tapmine.tables.write import check_output, with_results, write_table

SHOWN_CLUSTERS = 12


def cluster(
    table: TableFile,
    output: Output,
    columns: Annotated[
        str, Option(metavar="A,B", help="The columns to compare (all but ids, dates and race).")
    ] = "",
    clusters: Annotated[
        int | None, Option(min=1, max=250, help="How many clusters (found from the data).")
    ] = None,
    side: Annotated[
        int | None, Option(min=2, max=40, help="Cells along a side of the map (by the rows).")
    ] = None,
    synonyms: Annotated[
        Path | None, Option(metavar="FILE", help="YAML of words to add to the synonym list.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the sample that a large table gives.")] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the map as .png, .svg or .pdf.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Group TABLE's rows on a Kohonen map, and add `cell_x`, `cell_y` and `cluster`."""
    check_output(output)
    check_picture(plot)
    names = list(filter(None, map(str.strip, columns.split(","))))
    rows = read_table(table, names, encoding)
    reading = read_columns(rows, names, load_synonyms(synonyms), str(table))
    found = find_clusters(
        reading.columns, are_reports=reading.are_reports, count=clusters, side=side, seed=seed
    )
    if plot:
        plot_map(found, reading.columns, plot)
    rows, renamings = with_results(rows, found.table)
    write_table(rows, output)
    notes = [*reading.notes, *renamings]
    if alone := found.table["cell_x"].null_count():
        notes.append(f"Rows of nothing but gaps, each in no cell and a cluster alone: {alone:,}.")
    for note in notes:
        typer.echo(note, err=True)
    labels, count = found.table["cluster"], found.table["cluster"].n_unique()
    kind = "Series of descriptions" if reading.are_reports else "Clusters"
    typer.echo(f"{kind}: {count:,}, of {rows.height:,} rows. Wrote {output}.")
    typer.echo("cluster    rows  typically")
    shown = typical_rows(reading.columns, labels, min(count, SHOWN_CLUSTERS))
    for number, typical in enumerate(shown, 1):
        typer.echo(f"{number:>7} {(labels == number).sum():>7,}  {typical}")
