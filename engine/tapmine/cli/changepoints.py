"""`tapmine changepoints` and `tapmine thresholds`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option
lazy import numpy as np

from tapmine.cli.options import Encoding, Output, TableFile
from tapmine.errors import InputError
lazy from tapmine.monitor.models import Model
lazy from tapmine.monitor.plot import plot_charts
lazy from tapmine.monitor.run_lengths import LONGEST_RUN, trade_off
lazy from tapmine.monitor.series import chart, describe
lazy from tapmine.monitor.table import arrange, in_table_order, row_names
lazy from tapmine.tables.pictures import check_picture
lazy from tapmine.tables.read import read_table
lazy from tapmine.tables.write import check_output, with_results, write_table
lazy from tapmine_kernels.baselines import FIRST_ROWS

Method = Annotated[Literal["shewhart", "cusum", "shiryaev-roberts"], Option(case_sensitive=False)]
Family = Annotated[Literal["bernoulli", "poisson", "normal"] | None, Option(case_sensitive=False)]
Direction = Annotated[Literal["up", "down", "both"] | None, Option(case_sensitive=False)]
Before = Annotated[float | None, Option(metavar="X", help="The mean before a change.")]
After = Annotated[float | None, Option(metavar="Y", help="The mean after it.")]
Sd = Annotated[float | None, Option(metavar="S", help="The standard deviation of normal data.")]
Name = str | None
ALARMS_SHOWN = 10


def changepoints(
    table: TableFile,
    value: Annotated[str, Option(metavar="COL", help="The column to watch.")],
    output: Output,
    method: Method = "cusum",
    family: Family = None,
    before: Before = None,
    after: After = None,
    sd: Sd = None,
    threshold: Annotated[
        float | None, Option(metavar="H", help="A likelihood ratio, or |z| for shewhart (3).")
    ] = None,
    false_alarm_every: Annotated[
        float | None, Option(metavar="ROWS", help="Sets the threshold from a budget (1000).")
    ] = None,
    direction: Direction = None,
    time: Annotated[Name, Option(metavar="COL", help="Orders the rows.")] = None,
    time_format: Annotated[Name, Option(help="strftime pattern, for ambiguous dates.")] = None,
    by: Annotated[
        list[str] | None, Option(metavar="COL", help="A series for each value. Repeatable.")
    ] = None,
    period: Annotated[
        int | None, Option(metavar="N", min=1, max=10**6, help="Steps in a cycle; 1 for none.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the charts as .png, .svg or .pdf.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write TABLE's rows with a control chart's `statistic` and `alarm`.

    Whatever part of the model is left out is learned from the rows that came before.
    """
    model = Model(method, family, before, after, sd, direction)
    if threshold is not None and false_alarm_every is not None:
        raise InputError("Give --threshold or --false-alarm-every, not both.")
    check_output(output)
    check_picture(plot)
    by, where = by or [], str(table)
    rows = read_table(table, [value, *by, *filter(None, [time])], encoding)
    arranged = arrange(rows, where, value, family, time, time_format, by)
    charted = chart(arranged.series, model, threshold, period, false_alarm_every)

    if plot:
        plot_charts(arranged, charted, row_names(rows, by, where), value, method, plot)
    results = in_table_order(arranged, charted, rows.height)
    written, notes = with_results(rows, results)
    write_table(written, output)
    if empty := rows.height - arranged.rows.height:
        notes.append(f"Rows with no statistic because the value is empty: {empty:,}.")
    if period and (short := (charted.periods < period).sum()):
        notes.append(f"Series too short to learn --period from (3 cycles): {short:,}.")
    if before is None and (short := (np.diff(arranged.series.offsets) <= FIRST_ROWS).sum()):
        notes.append(f"Series of {FIRST_ROWS} rows or fewer, too short to learn much: {short:,}.")
    for note in notes:
        typer.echo(note, err=True)
    alarms = results["alarm"].arg_true()
    typer.echo(f"Alarms by {method}: {len(alarms):,} in {rows.height:,} rows. Wrote {output}.")
    typer.echo(describe(charted))
    if len(alarms) and not by:  # A series' name may be a card id.
        alarms = arranged.rows["row"].filter(charted.alarm)[:ALARMS_SHOWN]
        shown = row_names(rows[alarms], [time], where) if time else (f"row {n + 1}" for n in alarms)
        more = ", ..." * int(charted.alarm.sum() > ALARMS_SHOWN)
        typer.echo(f"At: {', '.join(shown)}{more}")


def thresholds(
    method: Method = "cusum",
    family: Family = "normal",
    before: Before = None,
    after: After = None,
    sd: Sd = None,
    direction: Direction = None,
    threshold: Annotated[
        list[float] | None, Option(metavar="H", help="A threshold to show. Repeatable.")
    ] = None,
    budget: Annotated[
        list[float] | None,
        Option(metavar="N", help="False alarms a step, over all the series. Repeatable."),
    ] = None,
    series: Annotated[int, Option(min=1, max=10**12, help="How many series are watched.")] = 1,
    actual: Annotated[
        float | None, Option(metavar="MEAN", help="The true mean for the delay (--after).")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a list of objects.")] = False,
) -> None:
    """Show the trade between the time to a false alarm and the delay in detection.

    Normal data goes from 0 to 1 with deviation 1, unless told otherwise.
    """
    model = Model(method, family, before, after, sd, direction)
    ratios, rows = trade_off(model, threshold or [], budget or [], series, actual)
    if as_json:
        typer.echo(json.dumps([row._asdict() for row in rows]))
        return

    def steps(count: float) -> str:
        if count > 1.1 * LONGEST_RUN:
            return f"over {LONGEST_RUN:g}"
        return f"{count:,.{0 if count > 999 else 1}f}"

    if ratios and method != "shewhart":
        typer.echo(f"Likelihood ratios: {ratios[1]:.4f} for a 1, {ratios[0]:.4f} for a 0.")
    head = f"false alarms a step, {series:,} series"
    typer.echo(f"{'threshold':>12}  steps to a false alarm  {head}  delay in steps")
    for row in rows:
        typer.echo(
            f"{row.threshold:>12,.6g}  {steps(row.steps_to_false_alarm):>22}  "
            f"{row.false_alarms_per_step:>{len(head)},.4g}  {steps(row.delay_steps):>14}"
        )
