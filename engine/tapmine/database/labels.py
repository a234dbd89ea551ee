"""What is known of cards: from the labels table, confirmed incidents and verdicts."""

import datetime as dt
from typing import Any

import polars as pl

from tapmine.database.cells import flags, times
from tapmine.job.schema import Job
from tapmine.tables.faults import refuse_rows
from tapmine.tables.ids import card_keys
from tapmine.tables.read import read_roles

LABEL_SCHEMA = pl.Schema(
    {
        "card_key": pl.UInt64,
        "is_thief": pl.Boolean,
        "day": pl.Date,  # The day of the theft, where that is known.
        "origin": pl.String,  # `labels`, `incident` or `verdict`.
        "reviewed_through": pl.Date,  # The last day of the data that a verdict saw.
    }
)


def read_labels(job: Job) -> pl.DataFrame:
    """Read the labels table. A row with an empty label leaves its card unlabelled."""
    if job.labels is None:
        return pl.DataFrame(schema=LABEL_SCHEMA)
    given = read_roles(job.labels, ["card_id", "label"], ["day"], "labels")
    labels = given.select(
        "file",
        "row",
        card_keys(given["card_id"], f"{job.labels.path[0]}: card_id"),
        is_thief=flags(given, "label", "Write 1 for a thief and 0 for a cleared card."),
        day=times(given, "day", job.labels, "labels", job.timezone).dt.date(),
    ).drop_nulls("is_thief")
    refuse_rows(
        labels.filter(labels["card_key"].is_null()), "no card_id. Add it, or delete the row."
    )
    is_torn = labels.select(pl.col("is_thief").n_unique().over("card_key", "day") > 1).to_series()
    refuse_rows(labels.filter(is_torn), "this card is labelled both 1 and 0. Keep one of its rows.")
    return labels.drop("file", "row").with_columns(origin=pl.lit("labels"))


def gather_labels(
    job: Job, incidents: pl.DataFrame, verdicts: list[dict[str, Any]]
) -> pl.DataFrame:
    """Return LABEL_SCHEMA's rows. A card's latest verdict replaces all its other labels."""
    named = incidents.filter("confirmed", pl.col("card_key").is_not_null())
    reported = named.select("card_key", "day", is_thief=True, origin=pl.lit("incident"))
    latest = {
        row["card_key"]: (
            *(row["card_key"], row["verdict"] == "confirmed", None, "verdict"),
            row["day"] and dt.date.fromisoformat(row["day"]),
        )
        for row in verdicts
    }
    reviewed = pl.DataFrame(list(latest.values()), LABEL_SCHEMA, orient="row")
    others = pl.concat([reviewed.clear(), read_labels(job), reported], how="diagonal")
    labels = pl.concat([others.join(reviewed, on="card_key", how="anti"), reviewed])
    return labels.unique().sort(pl.all())
