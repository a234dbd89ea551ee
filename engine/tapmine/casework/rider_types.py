"""The `rider_types` stage: the kinds of busy rider in a city, and the kind of each lead."""

import numpy as np
import polars as pl

from tapmine.casework.clusters import by_size, map_side
from tapmine.casework.division import divide_map
from tapmine.casework.kohonen import shuffled_by_content, train_map
from tapmine.database.places import SMALLEST_SHOWN_COUNT
from tapmine.database.stage import Context, Stage
from tapmine.detect.signs import NAMES, SIGNS, Sign
from tapmine_kernels.jit import Float32s

CELL = {"cell_x": pl.Int32, "cell_y": pl.Int32, "type": pl.Int64}
TYPES = {"type": pl.Int64, "cards": pl.Int64, "leads": pl.Int64, "traits": pl.String}
LEAST_CARDS_A_TYPE = 20
MOST_TRAINING_CARDS = 4_000
LARGEST_SIDE = 10
MOST_TRAITS = 3


def build(context: Context) -> None:
    part = context.results.part("leads")
    assert part is not None
    sample, leads = part.table("sample").sort("card_key"), part.table("profiles")
    count = min(context.job.series.rider_types, sample.height // LEAST_CARDS_A_TYPE)
    if count < 2:
        context.notes.append(
            f"Rider types need {2 * LEAST_CARDS_A_TYPE} or more cards with a busy day."
        )
        context.publish("rider_types", pl.DataFrame(schema=TYPES))
        context.publish("rider_map", pl.DataFrame(schema=CELL | {"cards": pl.Int64}))
        context.publish("lead_types", pl.DataFrame(schema={"card_key": pl.UInt64, **CELL}))
        return
    rows = _ranks(sample, sample)
    training = rows[shuffled_by_content(rows, context.job.seed)[:MOST_TRAINING_CARDS]]
    side = context.out.info["side"] = min(map_side(len(training), count), LARGEST_SIDE)
    kohonen = train_map(training, side)
    division = divide_map(kohonen, training, count)
    cells = kohonen.visit(rows)[0]
    types = by_size(division[cells])
    type_of = np.zeros(side * side, np.int64)
    type_of[division[cells]] = types
    y, x = np.divmod(np.arange(side * side), side)
    grid = pl.DataFrame([x, y, type_of[division]], CELL, orient="col")

    def in_city(cards: pl.Expr) -> pl.Expr:
        estimate = (cards / part.info["sample_share"]).round().cast(pl.Int64)
        return pl.when(cards >= SMALLEST_SHOWN_COUNT).then(estimate)

    in_cell = pl.lit(pl.Series(np.bincount(cells, minlength=side * side)))
    context.publish("rider_map", grid.with_columns(cards=in_city(in_cell)))
    placed = leads.select("card_key").hstack(grid[kohonen.visit(_ranks(leads, sample))[0]])
    context.publish("lead_types", placed)
    described = [
        (number, is_in.sum(), (placed["type"] == number).sum(), _traits(sample, rows, is_in))
        for number in range(1, types.max() + 1)
        for is_in in [pl.Series(types == number)]
    ]
    table = pl.DataFrame(described, TYPES, orient="row").with_columns(in_city(pl.col("cards")))
    is_shown = pl.col("cards").is_not_null()
    context.publish("rider_types", table.with_columns(pl.when(is_shown).then("traits")))


def _ranks(profiles: pl.DataFrame, sample: pl.DataFrame) -> Float32s:
    """Return each sign's place in the sample, from -1 to 1, so that no scale or tail dominates."""
    columns = []
    for name in NAMES:
        known, values = np.sort(sample[name].to_numpy()), profiles[name].to_numpy()
        columns.append(known.searchsorted(values) + known.searchsorted(values, "right"))
    return (np.column_stack(columns) / sample.height - 1).astype(np.float32)


def _traits(sample: pl.DataFrame, rows: Float32s, is_in: pl.Series) -> str:
    """Give a type's medians of the signs, each on a different topic, that most set it apart."""
    by_topic: dict[str, Sign] = {}
    for index in np.argsort(-abs(rows[is_in.to_numpy()].mean(axis=0)), kind="stable"):
        by_topic.setdefault(SIGNS[index].topic, SIGNS[index])
    medians = sample.filter(is_in).median()
    signs = list(by_topic.values())[:MOST_TRAITS]
    return ". ".join(sign.say(medians[sign.name].item()) for sign in signs)


STAGE = Stage(
    build,
    reads=("series.rider_types", "seed"),
    after=("leads",),
    applies=lambda job: job.scope == "everyone",
)
