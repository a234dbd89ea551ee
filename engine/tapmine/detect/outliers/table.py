"""Outliers among the rows of any table."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from tapmine.detect.outliers import Detector, fit_detector, needs_whole_rows
from tapmine.detect.outliers.fences import Fences
from tapmine.job.outliers import Outliers
from tapmine_kernels.jit import Float64s

# Chauvenet expects to reject half a value of normal data, and more than this 1 time in 5,000.
MOST_NORMAL_REJECTS = 4


@dataclass(frozen=True)
class Findings:
    values: pl.DataFrame  # The tested columns, as numbers.
    results: pl.DataFrame  # `score` and `outlier`.
    detector: Detector | None
    notes: list[str]


def find_outliers(values: pl.DataFrame, settings: Outliers, seed: int, threads: int) -> Findings:
    """Judge each row. One with too few values to judge gets no score and is not an outlier."""
    rows = values.to_numpy()
    filled = ~np.isnan(rows)
    judged = filled.all(axis=1) if needs_whole_rows(settings) else filled.any(axis=1)
    scores, outliers = np.full(len(rows), np.nan), np.zeros(len(rows), dtype=bool)
    detector, notes = None, []
    if not judged.all():
        rows = rows[judged]
        notes.append(f"Rows with no score because of empty cells: {(~judged).sum():,}.")
    if partly := (judged & ~filled.all(axis=1)).sum():
        notes.append(f"Rows scored on only some columns because of empty cells: {partly:,}.")
    if len(rows):
        detector = fit_detector(rows, settings, seed, threads)
        scores[judged], outliers[judged] = detector.judge(rows, threads)
        notes += heavy_tails(detector, settings, values.columns, rows)
    results = pl.DataFrame({"score": scores, "outlier": outliers}, nan_to_null=True)
    return Findings(values, results, detector, notes)


def heavy_tails(
    detector: Detector, settings: Outliers, names: list[str], rows: Float64s
) -> Iterator[str]:
    """Yield a warning for each column that is too far from normal for Chauvenet's criterion."""
    if settings.method == "chauvenet" and isinstance(detector, Fences):
        for name, fence, column in zip(names, detector.columns, rows.T, strict=True):
            if (rejects := fence.rejects(column).sum()) > MOST_NORMAL_REJECTS:
                yield (
                    f"{name!r} has heavy tails: {rejects:,} of {len(rows):,} values were rejected. "
                    "Chauvenet's criterion assumes normal data, of which it rejects about one. "
                    "Try iqr or mad."
                )
