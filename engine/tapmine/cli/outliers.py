"""`tapmine outliers`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option
lazy import polars as pl
lazy from pydantic import ValidationError

from tapmine.cli.options import Encoding, Output, TableFile
from tapmine.errors import InputError
lazy from tapmine.detect.columns import named_column, read_values
lazy from tapmine.detect.outliers.plot import MOST_COLUMNS, parse_bins, plot_columns
lazy from tapmine.detect.outliers.table import find_outliers
lazy from tapmine.job.load import describe_faults
lazy from tapmine.job.outliers import Outliers
lazy from tapmine.job.resources import Resources
lazy from tapmine.tables.pictures import check_picture
lazy from tapmine.tables.read import read_table
lazy from tapmine.tables.write import check_output, with_results, write_table

METHODS_OF = {
    "factor": ("iqr",),
    "quartiles": ("iqr",),
    "threshold": ("iqr", "zscore", "mad", "ocsvm", "lof"),
    "nu": ("ocsvm",),
    "gamma": ("ocsvm",),
    "neighbours": ("lof",),
}
Number = float | None


def outliers(
    table: TableFile,
    columns: Annotated[str, Option(metavar="A,B", help="The columns to test.")],
    output: Output,
    method: Annotated[str, Option(help="iqr, chauvenet, zscore, mad, ocsvm or lof.")] = "iqr",
    factor: Annotated[Number, Option(help="iqr: ranges from quartile to fence (1.5).")] = None,
    quartiles: Annotated[
        str | None, Option(help="iqr: weibull (the default), linear, hazen or median_unbiased.")
    ] = None,
    threshold: Annotated[
        Number, Option(help="Flag higher scores (zscore 3, mad 3.5, ocsvm and lof 1.5).")
    ] = None,
    nu: Annotated[
        Number, Option(help="ocsvm: share to flag. Without it, scores use 0.5 and few are flagged.")
    ] = None,
    gamma: Annotated[Number, Option(help="ocsvm: kernel rate (1 / columns).")] = None,
    neighbours: Annotated[int | None, Option(help="lof: rows to compare with (20).")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the sample that a large table gives.")] = 0,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the columns as .png, .svg or .pdf.")
    ] = None,
    bins: Annotated[str, Option(help="Bins to draw: a number, or edges such as 0,2,5,20.")] = "20",
    encoding: Encoding = "utf-8",
) -> None:
    """Write TABLE's rows with a `score` (higher is odder) and an `outlier` flag."""
    names = tuple(filter(None, map(str.strip, columns.split(","))))
    if not names:
        raise InputError("--columns: name at least one column.")
    given = dict(
        zip(METHODS_OF, (factor, quartiles, threshold, nu, gamma, neighbours), strict=True)
    )
    try:
        settings = Outliers.model_validate({"method": method, **given})
    except ValidationError as error:
        raise InputError(describe_faults(error, Outliers, "Options")) from None
    for option, methods in METHODS_OF.items():
        if given[option] is not None and settings.method not in methods:
            raise InputError(f"--{option} is for --method {', '.join(methods)}. Leave it out.")
    check_output(output)
    edges = parse_bins(bins)
    check_picture(plot)
    if plot and len(names) > MOST_COLUMNS:
        raise InputError(f"--plot draws up to {MOST_COLUMNS} columns. Name fewer.")

    rows = read_table(table, names, encoding)
    names = (columns,) if columns in rows.columns else names  # A name may hold a comma.
    tested = (named_column(rows, name, str(table)) for name in names)
    values = pl.DataFrame({cells.name: read_values(cells, place) for cells, place in tested})
    findings = find_outliers(values, settings, seed, Resources().thread_count)
    if plot:
        plot_columns(findings, settings, edges, plot)
    rows, renamings = with_results(rows, findings.results)
    write_table(rows, output)
    for note in (*findings.notes, *renamings):
        typer.echo(note, err=True)
    found = findings.results["outlier"].sum()
    typer.echo(f"Outliers by {settings.method}: {found:,} of {rows.height:,} rows. Wrote {output}.")
