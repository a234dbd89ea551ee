"""The one-class screen against scikit-learn and a NumPy matrix product, on one core.

All three get the same model, and the same simulated card-days in their own units.
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import polars as pl
from sklearn.svm import OneClassSVM
from threadpoolctl import threadpool_limits

from bench.peers.city import City
from bench.peers.polars_features import features
from bench.peers.sklearn_leads import BLOCK_ROWS, NU, SCREEN_DAYS, numpy_decision, values
from tapmine.detect.blocks import sample_rows
from tapmine.detect.svm import Scaler, Svm
from tapmine.simulate import Scenario, simulate

ROUNDS = 7
SKLEARN_ROWS = 100_000  # It is too slow to score them all.
# Card-days fitted on, and the share left outside: the paper method's default, then a narrow screen.
SETTINGS = ((SCREEN_DAYS, NU), (20_000, 0.03))


def in_turns(*scorers):
    """Return each scorer's decisions, and its median rate in rows a CPU second."""
    decisions, rates = {}, np.empty((ROUNDS, len(scorers)))
    for turn, number in np.ndindex(rates.shape):
        decide, rows = scorers[number]
        start = process_time()
        blocks = np.split(rows, range(BLOCK_ROWS, len(rows), BLOCK_ROWS))
        decisions[number] = np.concatenate([decide(block) for block in blocks])
        rates[turn, number] = len(rows) / (process_time() - start)
    return decisions.values(), np.median(rates, axis=0)


def compare(rows, fit_rows, nu):
    sample = sample_rows(rows, fit_rows, 0)
    scaler = Scaler.fit(sample)
    fitted = OneClassSVM(nu=nu, gamma=1 / rows.shape[1]).fit(scaler(sample))
    model = Svm.from_sklearn(fitted, scaler)
    mean, scale = scaler.mean.astype(np.float32), scaler.scale.astype(np.float32)
    (odd, _, by_numpy, exact), (ours, full, numpys, sklearns) = in_turns(
        (model.screen, rows),
        (model.decision, rows),
        (lambda block: numpy_decision(fitted, (block - mean) / scale), rows),
        (lambda block: fitted.decision_function(scaler(block)), rows[:SKLEARN_ROWS]),
    )
    for theirs in (by_numpy, exact):
        differs = odd[: len(theirs)] != (theirs < 0)
        assert (np.abs(theirs[differs]) < 1e-4 * -model.intercept).all(), "decisions differ"
    rates = " | ".join(f"{each / 1e6:.3g}" for each in (ours, full, numpys, sklearns))
    ratios = f"{ours / sklearns:.0f} | {ours / numpys:.1f}"
    print(f"| {nu} | {len(model.vectors)} | {rates} | {ratios} | {differs.sum()} |")


def main():
    with TemporaryDirectory() as folder:
        simulate(folder, Scenario(cards=100_000, days=21, seed=11))
        days = pl.concat(features(City.open(Path(folder)))).collect()
    rows = values(days.sort("card_id", "day"))
    print(f"{len(rows):,} card-days of {rows.shape[1]} features. Rates in million rows a second.\n")
    print(
        "| nu | Support vectors | Screen | Full score | NumPy | scikit-learn | Times scikit-learn "
        f"| Times NumPy | Decisions unlike scikit-learn's, of {SKLEARN_ROWS:,} |\n"
        + "|--:" * 9
        + "|"
    )
    with threadpool_limits(1):
        for fit_rows, nu in SETTINGS:
            compare(rows, fit_rows, nu)


if __name__ == "__main__":
    main()
