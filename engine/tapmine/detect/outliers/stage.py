"""The `outliers` stage: the card-days that a classical test flags."""

import numpy as np
import polars as pl

from tapmine.database.stage import Context, Stage
from tapmine.detect.card_days import Span, feature_of
from tapmine.detect.highest import highest
from tapmine.detect.outliers import fit_detector
from tapmine.detect.outliers.table import heavy_tails
from tapmine.errors import InputError, suggest
from tapmine.features.history import FEATURE_SCHEMA

FIT_VALUES = 2_000_000


def build(context: Context) -> None:
    job, missing = context.job, context.results.missing_features
    settings, names = job.outliers, FEATURE_SCHEMA.names()[2:]
    for name in settings.columns:
        if name not in names:
            raise InputError(f"outliers.columns: no feature {name!r}. {suggest(name, names)}")
        if context.window and (lack := missing.get(feature_of(name))):
            raise InputError(f"outliers.columns: {name} is null, for want of {lack}. Leave it out.")
    span = Span(context.results, context.window, settings.columns)
    schema = {name: FEATURE_SCHEMA[name] for name in ("card_key", "day", *span.columns)}
    table = empty = pl.DataFrame(schema={**schema, "score": pl.Float64})
    counts = []
    sample = span.some(FIT_VALUES // max(4, len(span.columns)), job.seed)
    if len(sample):
        rows = sample.rows.astype(np.float64)
        detector = fit_detector(rows, settings, job.seed, context.threads.size)
        context.warnings += heavy_tails(detector, settings, span.columns, rows)

        def flagged(keys: tuple[int, int]) -> pl.DataFrame:
            found = span.between(keys)
            if not len(found):
                return empty
            scores, is_outlier = detector.judge(found.rows.astype(np.float64), 1)
            found = found[is_outlier]
            counts.append(len(found))
            columns = [found.keys, found.days, *found.rows.T, scores[is_outlier]]
            return pl.DataFrame(columns, empty.columns, orient="col").cast(empty.schema)

        blocks = context.threads.map(flagged, span.ranges(job.resources))
        table = highest(blocks, settings.top, empty)
    context.publish("outliers", table)
    count = sum(counts)
    kept = f", of which the highest {settings.top:,} are kept" * (count > settings.top)
    context.notes.append(f"Outliers by {settings.method}: {count:,} card-days{kept}.")


STAGE = Stage(
    build,
    reads=("outliers", "leads.window_days", "features.history_days", "seed"),
    after=("quality",),
    applies=lambda job: bool(job.outliers.columns) and job.scope == "everyone",
)
