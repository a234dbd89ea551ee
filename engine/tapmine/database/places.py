"""The `places` stage: each stop in use, the lines that join them, and what the network lacks."""

import polars as pl

from tapmine.database.stage import Context, Stage
from tapmine.network.coverage import route_coverage, stop_coverage

SMALLEST_SHOWN_COUNT = 5


def shown(count: str) -> pl.Expr:
    return pl.when(pl.col(count) >= SMALLEST_SHOWN_COUNT).then(count)


def build(context: Context) -> None:
    network, days = context.inputs.network, context.window
    schema = pl.Schema({"stop_id": pl.String, "boardings": pl.Int64, "function": pl.String})
    seen = [pl.DataFrame(schema=schema)]
    for day in days:
        stops = {"stop_id": day.labels("stop"), "boardings": day.features.column("boardings")}
        if not network.has_functions:
            stops["function"] = day.features.table("stops")["function"]
        seen.append(pl.DataFrame(stops)[1:])
    # Where each day's rhythm gives the function, the latest day's stands.
    used = (
        pl.concat(seen, how="diagonal", rechunk=True)
        .group_by("stop_id")
        .agg(pl.col("boardings").sum(), rhythm=pl.col("function").last(ignore_nulls=True))
    )
    places = (
        network.places(pl.concat([used["stop_id"], network.stops["stop_id"]]).unique().sort())
        .join(used, on="stop_id", how="left", maintain_order="left")
        .with_columns(pl.col("function").fill_null(pl.col("rhythm")))
        .drop("rhythm")
    )
    context.publish("places", places.with_columns(shown("boardings")))
    context.out.write_table("patterns", network.patterns)
    context.warnings.extend(network.notes)
    if network.stops.height:
        context.notes.append(str(stop_coverage(network, used["stop_id"], used["boardings"])))
    if network.patterns.height and days:
        routes = pl.concat(day.labels("route") for day in days)
        rides = pl.concat(pl.Series(day.features.column("route_rides")) for day in days)
        context.notes.append(str(route_coverage(network, routes, rides)))


STAGE = Stage(build, reads=("network", "leads.window_days"))
