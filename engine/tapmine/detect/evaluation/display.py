"""The comparison as text, as a table and as precision-recall curves."""

from pathlib import Path
from textwrap import fill

import polars as pl

from tapmine.detect.evaluation.compare import Evaluation
from tapmine.detect.evaluation.methods import CLASSIFIERS, DEFAULT, SCREENS
from tapmine.detect.evaluation.metrics import MEASURES
from tapmine.tables.pictures import drawing

FEW_THIEVES = 30


def _setting(found: Evaluation) -> str:
    return (
        f"{found['thieves']:,} labelled thieves among {found['cards']:,} cards: a prevalence of "
        f"{found['prevalence']:.3%}, or 1 in {1 / found['prevalence']:,.0f}"
    )


def _cell(value: float, low: float, high: float) -> str:
    return f"{100 * value:5.1f} ({100 * low:.1f}-{100 * high:.1f})"


def as_text(found: Evaluation) -> str:
    heads = ("Precision", "Recall", "F-score", "Avg. precision", f"P at {found['capacity']:,}")
    rows = [["Method", *heads, "Seconds"]]
    for method in found["methods"]:
        cells = (_cell(**method[name]) for name in MEASURES)
        rows.append([method["method"], *cells, f"{method['seconds']:7.2f}"])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = "\n".join("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows)
    training, test = (" to ".join(found[side]) for side in ("training_days", "test_days"))
    opening = (
        f"{_setting(found)}. Each of {found['folds']} folds of cards was tested on {test}, by "
        f"models of the other folds on {training}."
    )
    if training == test:
        opening += " There is only one day, so the split is by card alone."
    if found["cards_scored"] < found["cards"]:
        opening += f" A sample of {found['cards_scored']:,} cards stands for them all."
    closing = (
        "Figures are percentages, with 95% intervals. Seconds are one fold's fitting and scoring. "
        "An unlabelled thief counts as a false lead, so true precision is likely to be higher."
    )
    if found["thieves"] < FEW_THIEVES:
        closing += f" With under {FEW_THIEVES} labelled thieves, trust only large differences."
    return f"{fill(opening, 100)}\n\n{table}\n\n{fill(closing, 100)}"


def as_table(found: Evaluation) -> pl.DataFrame:
    ends = {"value": "", "low": "_low", "high": "_high"}
    return pl.DataFrame(
        {"method": method["method"]}
        | {name + suffix: method[name][end] for name in MEASURES for end, suffix in ends.items()}
        | {"seconds": method["seconds"], "prevalence": found["prevalence"]}
        for method in found["methods"]
    )


def plot_curves(found: Evaluation, path: Path) -> None:
    names = [method["method"] for method in found["methods"]]
    groups = {
        "Classifiers alone": CLASSIFIERS,
        "Outlier detectors alone": SCREENS,
        "Two steps": [name for name in names if "+" in name],
    }
    with drawing(path, 14, 6) as figure:
        figure.suptitle(f"{_setting(found)}. Average precision in brackets")
        for panel, (title, group) in zip(
            figure.subplots(1, 3, sharey=True), groups.items(), strict=True
        ):
            for name in (DEFAULT, *group):
                method = found["methods"][names.index(name)]
                recall, precision = method["curve"]["recall"], method["curve"]["precision"]
                label = f"{name} ({method['average_precision']['value']:.2f})"
                style = {"color": "black", "linewidth": 2} if name == DEFAULT else {}
                panel.step([0, *recall], [precision[0], *precision], label=label, **style)
            panel.axhline(found["prevalence"], color="grey", linestyle=":", label="Chance")
            panel.set(title=title, xlabel="Recall", xlim=(0, 1), ylim=(-0.01, 1.02))
            panel.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), fontsize="small")
        figure.axes[0].set_ylabel("Precision")
