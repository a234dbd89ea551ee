"""Find the cards that rode with a few seeds, and gather the evidence on each such pair."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl

from tapmine.database.keys import is_among
from tapmine.database.stage import Context
from tapmine.features.day import Day
from tapmine.records.clock import local_times
from tapmine.store.digests import code_digest, digest
from tapmine_kernels import companions as kernels
from tapmine_kernels.jit import Bools, Int64s, Structs, Uint64s
from tapmine_kernels.units import DAY_MS, HOUR_MS, MINUTE_MS

PAIR = ("card_key", "other_card_key")
PAIR_SCHEMA = pl.Schema({**dict.fromkeys(PAIR, pl.UInt64), "met": pl.Int64})
NO_MEETINGS = pl.DataFrame(schema={**PAIR_SCHEMA, "day": pl.String})
BILLION = 10**9
SAMPLE_RIDES, MOST_VEHICLE_RIDES = 2**17, 5000
MOST_PARTNERS = 12  # Of one seed.
PAIRS_AT_ONCE = 4000
ROUTINE_A_DAY = 4  # There and back, with a change each way. Routine explains no more.
HOP_MS = 45 * MINUTE_MS
EXAMPLES = 3


def _is_vehicle(day: Day) -> Bools:
    """Tell real vehicles' codes from those, such as `unknown`, that a whole fleet shares."""
    sample = day.column("vehicle", 0, min(day.ride_count, SAMPLE_RIDES), np.int64)
    counts = np.bincount(sample, minlength=day.label_count("vehicle"))
    is_real: Bools = counts * day.ride_count <= MOST_VEHICLE_RIDES * len(sample)
    is_real[0] = False
    return is_real


def _meet(seeds: Uint64s, moment_ms: int, rows: int, day: Day) -> pl.DataFrame:
    """Return the cards that met a seed twice or more on a day.

    Each seed that rode is also paired with itself, with the rides in a billion that met it.
    """
    _, index = day.find(seeds)
    own, stop_count = day.rides_of(index), day.label_count("stop")
    vehicle_spots = (stop_count + np.arange(day.label_count("vehicle"))) * _is_vehicle(day)
    spots = np.maximum(vehicle_spots[own.vehicle], own.board_stop)
    order = np.lexsort((own.board_ms, spots))[np.count_nonzero(spots == 0) :]
    spots, meetings = spots[order], np.empty(len(order), kernels.MEETING)
    meetings["time_ms"] = own.board_ms[order]
    meetings["seed"] = np.repeat(np.arange(len(index)), np.diff(own.offsets))[order]
    spot_starts = np.searchsorted(spots, np.arange(stop_count + len(vehicle_spots) + 1))

    marks = np.zeros(128 << len(order).bit_length(), np.bool_)
    window_ms = np.where(spots >= stop_count, kernels.VEHICLE_MS, moment_ms)
    first, last = ((meetings["time_ms"] + way * window_ms) >> kernels.SLOT_BITS for way in (-1, 1))
    for step in range((last - first).max(initial=-1) + 1):
        marks[(spots * kernels.SPOT_STEP + np.minimum(first + step, last)) % len(marks)] = True

    pairs, crowds = [np.empty((0, 3), np.int64)], np.zeros(len(index), np.int64)
    for rides in day.batches(rows) if len(order) else ():
        count, room = 2**14, np.empty((0, 3), np.int64)
        while count > len(room):
            room = np.empty((count, 3), np.int64)
            count, crowd = kernels.find_companions(
                rides.offsets, rides.board_ms, rides.board_stop, rides.vehicle, vehicle_spots,
                moment_ms, spot_starts, meetings, len(index), marks, room,
            )  # fmt: skip
        pairs.append(np.add(room[:count], (0, rides.first_card, 0)))
        crowds += crowd
    crowds -= np.bincount(meetings["seed"], minlength=len(index))
    shares = crowds.clip(0) * BILLION // day.ride_count
    pairs = [each[index[each[:, 0]] != each[:, 1]] for each in pairs]
    seed, card, met = np.concatenate(
        [*pairs, np.column_stack([np.arange(len(index)), index, shares])]
    ).T
    keys = day.part.mapped("key")
    return pl.DataFrame([keys[index[seed]], keys[card], met], PAIR_SCHEMA, orient="col")


def _meetings(context: Context, seeds: Uint64s) -> pl.DataFrame:
    """Return `_meet`'s rows for the window. A day is searched only for seeds that are new to it."""
    moment_ms = context.job.groups.moment_seconds * 1000
    names = [digest(day.part.name, moment_ms, code_digest()) for day in context.window]
    previous = context.previous
    earlier = (
        previous.table("meetings")
        if previous and "meetings" in previous.table_names
        else NO_MEETINGS
    )
    kept = earlier.filter(pl.col("day").is_in(names), is_among(seeds))

    def meet(task: tuple[Day, str]) -> pl.DataFrame:
        day, name = task
        new = np.setdiff1d(seeds, kept.filter(day=name)["card_key"].to_numpy())
        found = _meet(new, moment_ms, context.job.resources.batch_rows, day)
        return found.with_columns(day=pl.lit(name))

    return pl.concat([kept, *context.threads.map(meet, zip(context.window, names, strict=True))])


def find_pairs(context: Context, seeds: Uint64s, barred: Uint64s) -> pl.DataFrame:
    """Return each seed's most frequent companions. `seeds` are in order.

    `crowd` is how often a card with one random ride a day would have met the seed.
    """
    meetings = _meetings(context, seeds)
    context.out.write_table("meetings", meetings)
    is_own = pl.col("card_key") == pl.col("other_card_key")
    crowds = meetings.filter(is_own).group_by("card_key").agg(crowd=pl.col("met").sum() / BILLION)
    return (
        meetings.filter(~is_own, ~is_among(barred, "other_card_key"))
        .group_by(PAIR)
        .agg(pl.col("met").sum())
        # The exact count may add days with one meeting.
        .filter(2 * pl.col("met") > context.job.groups.min_shared)
        .sort("card_key", "met", "other_card_key", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("card_key") < MOST_PARTNERS)
        .join(crowds, "card_key", maintain_order="left")
    )


def _boardings(days: Sequence[Day], keys: Uint64s) -> tuple[Structs, Int64s, Bools]:
    """Return some cards' boardings by the time of day, their offsets, and which begin a day."""
    pieces, cards, firsts = [], [], []
    for day in days:
        found, index = day.find(keys)
        rides = day.rides_of(index)
        piece = np.empty(rides.offsets[-1], kernels.BOARDING)
        piece["day"], piece["time_ms"] = day.number, rides.board_ms + day.utc_offset_ms
        vehicle = rides.vehicle * _is_vehicle(day)[rides.vehicle]
        codes = {"stop": rides.board_stop, "route": rides.route, "vehicle": vehicle}
        for kind, code in codes.items():
            piece[kind] = day.label_keys(kind)[code]
        is_first = np.zeros(len(piece), np.bool_)
        is_first[rides.offsets[:-1]] = True
        pieces.append(piece.view((np.int64, 5)))
        cards.append(np.repeat(found, np.diff(rides.offsets)))
        firsts.append(is_first)
    boardings, card = np.concatenate(pieces), np.concatenate(cards)
    order = pl.Series((card << 32) + boardings[:, 1]).arg_sort().to_numpy()
    offsets = np.searchsorted(card[order], np.arange(len(keys) + 1))
    in_order = boardings.take(order, axis=0).reshape(-1).view(kernels.BOARDING)
    return in_order, offsets, np.concatenate(firsts)[order]


def _compare(context: Context, pairs: pl.DataFrame) -> pl.DataFrame:
    settings, days = context.job.groups, context.window
    keys, inverse = np.unique(pairs.select(PAIR).to_numpy().T, return_inverse=True)
    cards, others = np.array(inverse.reshape(2, -1), order="C")
    boardings, offsets, is_first = _boardings(days, keys)
    rides, active_days = np.diff(offsets), np.add.reduceat(is_first, offsets[:-1], dtype=np.int64)
    theirs, routine = kernels.compare_boardings(
        offsets, boardings, active_days, cards, others, settings.moment_seconds * 1000
    )
    hits, starts = np.flatnonzero(theirs >= 0), np.cumsum(rides[cards]) - rides[cards]
    pair = np.searchsorted(starts, hits, "right") - 1
    own = offsets[cards[pair]] + hits - starts[pair]
    shared = pl.DataFrame(boardings[own]).with_columns(
        pair=pair, from_home=is_first[own] & is_first[theirs[hits]]
    )
    time_ms, day = pl.col("time_ms"), pl.col("day")
    is_hop = (time_ms.diff() <= HOP_MS) & (day.diff() == 0) & (pl.col("pair").diff() == 0)
    shifts = {day.number: day.number * DAY_MS - day.utc_offset_ms for day in days}
    instant = time_ms + day.replace_strict(shifts, return_dtype=pl.Int64)
    evidence = (
        shared.filter(pl.len().over("pair") >= settings.min_shared)
        .sort("pair", "day", "time_ms")
        .with_columns(run=(~is_hop.fill_null(False)).cum_sum(), instant=instant)
        .with_columns(run=pl.len().over("run"))
        .group_by("pair")
        .agg(
            shared=pl.len(),
            days=day.n_unique(),
            routes=pl.col("route").filter(pl.col("route") != 0).n_unique(),
            stops=pl.col("stop").filter(pl.col("stop") != 0).n_unique(),
            hours=(time_ms // HOUR_MS).n_unique(),
            in_runs=(pl.col("run") >= ROUTINE_A_DAY).sum(),
            days_from_home=pl.col("from_home").sum(),
            examples=pl.col("instant").sort_by("run", "instant").tail(EXAMPLES),
        )
    )
    chance = pl.col("crowd") * pl.col("other_rides") / pl.col("other_days")
    example = local_times(pl.element(), context.results.timezone).dt.strftime("%Y-%m-%d %H:%M")
    return (
        pairs.with_columns(
            pair=np.arange(pairs.height),
            routine=routine,
            rides=rides[cards],
            other_rides=rides[others],
            other_days=active_days[others],
        )
        .join(evidence, "pair", maintain_order="left")
        .with_columns(
            pl.col("examples").list.eval(example).list.join("; "),
            expected=chance + pl.min_horizontal("routine", ROUTINE_A_DAY * pl.col("days")),
        )
    )


def gather_evidence(context: Context, pairs: pl.DataFrame) -> list[pl.DataFrame]:
    """Compare each pair's rides on every day, a few thousand pairs at a time."""
    return list(context.threads.map(partial(_compare, context), pairs.iter_slices(PAIRS_AT_ONCE)))
