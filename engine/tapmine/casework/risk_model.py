"""Update the network of theft risk from what was seen, and apply it to each place and period."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tapmine.casework.bayes import STEADY_DIGITS, joint, query
from tapmine.casework.bayes_files import (
    NetworkSpec,
    NodeSpec,
    build_network,
    factor_values,
    read_spec,
)
from tapmine.errors import InputError
from tapmine_kernels.jit import Float64s, Int64s

MEASURED = ("hour", "crowding", "suspects", "history")
TWO_STATE = ("day", "surge", "theft")
# These come from the reports themselves, so the reports cannot also judge their worth.
FROM_REPORTS = ("history", "surge")
# A table's judgement counts as so many places and periods.
JUDGEMENT_CELLS = 20.0
LEAST_REASON = 1.25
MOST_REASONS = 3


def read_risk_network(path: Path) -> NetworkSpec:
    spec = read_spec(path)
    build_network(spec, str(path))
    nodes = spec.nodes
    faults = [
        f"nodes.{name} needs {len(node.states) - 1} rising `cuts`"
        for name, node in nodes.items()
        if name in MEASURED
        and (len(node.cuts) != len(node.states) - 1 or sorted(node.cuts) != list(node.cuts))
    ]
    faults += [
        f"nodes.{name} needs two states"
        for name in TWO_STATE
        if name in nodes and len(nodes[name].states) != 2
    ]
    if "theft" not in nodes or nodes["theft"].rate is None:
        faults.append("a node `theft` with a `rate` is needed")
    if "severity" not in nodes or len(nodes["severity"].values) != len(nodes["severity"].states):
        faults.append("a node `severity` with `values`, one for each state, is needed")
    if faults:
        raise InputError("\n".join(f"{path}: {fault}. See docs/casework.md." for fault in faults))
    return spec


@dataclass(frozen=True)
class Situations:
    """The distinct combinations of the signals' states, and which one each cell is in."""

    states: dict[str, Int64s]
    of_cell: Int64s

    @classmethod
    def of(cls, spec: NetworkSpec, signals: Mapping[str, Int64s]) -> Situations:
        shape = [len(spec.nodes[name].states) for name in signals]
        codes = np.ravel_multi_index(tuple(signals.values()), shape)
        is_seen = np.bincount(codes) > 0
        states = np.unravel_index(np.flatnonzero(is_seen), shape)
        return cls(dict(zip(signals, states, strict=True)), (is_seen.cumsum() - 1)[codes])


def lift(seen: Float64s, expected: Float64s, place: Int64s) -> Float64s:
    """Return each cell's `seen` over `expected`, drawn toward its place's, and that toward 1."""
    totals = (np.bincount(place, values).astype(np.float64) for values in (seen, expected))
    of_place = _shrunk(*totals)[place]
    return of_place * _shrunk(seen, expected * of_place)


def _shrunk(seen: Float64s, expected: Float64s) -> Float64s:
    """The gamma-Poisson estimate. The ratios' true variance is what chance leaves unexplained."""
    weights = 1 / (1 + expected) ** 2  # Or the few largest would decide it.
    # Shares of one report vary less than whole reports do.
    chance = np.minimum(seen, seen**2)
    excess = weights @ ((seen - expected) ** 2 - chance)
    variance = (excess + 1) / (weights @ expected**2 + 4)
    strength = 1 / np.clip(variance, 0.02, 2)
    return np.asarray((seen + strength) / (expected + strength))


def fit_rates(
    spec: NetworkSpec, seen: Situations, thefts: Float64s, weeks: float, judgement_thefts: float
) -> tuple[NetworkSpec, Float64s]:
    """Return the network with `theft` updated, and the thefts that it expects in each cell.

    Each factor has a gamma prior about the stated value, worth `judgement_thefts` reports.
    The base rate depends on the city's size, so it comes from the reports alone.
    """
    theft, network = spec.nodes["theft"], build_network(spec, "risks.network")
    stated = {name: factor_values(theft, name, network[name].states) for name in theft.factors}
    factors = {name: stated[name].copy() for name in stated if name in seen.states}
    found = np.bincount(seen.of_cell, thefts)
    expected = np.bincount(seen.of_cell) * weeks * (rate := theft.rate or 0)
    for name, values in stated.items():
        if name in factors:
            expected *= values[seen.states[name]]
        else:
            expected *= values @ list(query(network, name, {}).values())
    for _ in range(10):
        change = (found.sum() + 0.5) / (expected.sum() + 0.5)
        rate, expected = rate * change, expected * change
        for name in sorted(factors.keys() - FROM_REPORTS):
            states, count = seen.states[name], len(stated[name])
            changes = (np.bincount(states, found, count) + judgement_thefts) / (
                np.bincount(states, expected, count)
                + judgement_thefts * factors[name] / stated[name]
            )
            factors[name] *= changes
            expected *= changes[states]
    learned = {
        name: dict(zip(network[name].states, values.tolist(), strict=True))
        for name, values in (stated | factors).items()
    }
    theft = theft.model_copy(update={"rate": float(rate), "factors": learned})
    per_cell = (expected / np.bincount(seen.of_cell))[seen.of_cell]
    return NetworkSpec(nodes=spec.nodes | {"theft": theft}), per_cell


def fit_tables(spec: NetworkSpec, seen: Situations) -> NetworkSpec:
    """Update each signal's table by how often its states occur, so that what-ifs fit the city."""
    nodes: dict[str, NodeSpec] = dict(spec.nodes)
    for name, node in build_network(spec, "risks.network").items():
        if nodes[name].rate is None and {name, *node.parents} <= seen.states.keys():
            counts = JUDGEMENT_CELLS * node.table
            at = tuple(seen.states[axis] for axis in (*node.parents, name))
            np.add.at(counts, at, np.bincount(seen.of_cell))
            table = counts / counts.sum(axis=-1, keepdims=True)
            nodes[name] = nodes[name].model_copy(update={"table": table.tolist()})
    return NetworkSpec(nodes=nodes)


def assess(spec: NetworkSpec, seen: Situations) -> pl.DataFrame:
    """Return `probability`, `severity`, `risk`, `why` and the signals' states, by situation."""
    network, names = build_network(spec, "risks.network"), list(seen.states)
    at = tuple(seen.states.values())
    both = joint(network, [*names, "theft", "severity"])
    happens, every = both[..., 1, :].sum(axis=-1), both.sum(axis=(-1, -2))
    for row in np.flatnonzero(happens[at] <= 0)[:1]:
        given = ", ".join(f"{n}={network[n].states[seen.states[n][row]]}" for n in names)
        raise InputError(f"risks.network gives probability 0 to {given}, which occurs. Mend it.")
    probability = happens[at] / every[at]
    severity = both[..., 1, :][at] @ spec.nodes["severity"].values / happens[at]
    reasons = []
    for axis, name in enumerate(names):
        others = at[:axis] + at[axis + 1 :]
        unknown = happens.sum(axis=axis)[others] / every.sum(axis=axis)[others]
        states = pl.Series(name, network[name].states)[seen.states[name]]
        reasons.append(states.to_frame().with_columns(times=(probability / unknown).round(9)))
    table = pl.DataFrame({"probability": probability, "severity": severity})
    table = table.select(pl.all().round_sig_figs(STEADY_DIGITS))
    table = table.with_columns(risk=pl.col("probability") * pl.col("severity"), why=_why(reasons))
    return table.hstack([reason.to_series() for reason in reasons])


def _why(reasons: list[pl.DataFrame]) -> pl.Series:
    """Name the signals that most raise the chance over what the others alone would give."""
    names = [reason.columns[0] for reason in reasons]
    lines = []
    for row in zip(*(reason.iter_rows() for reason in reasons), strict=True):
        ranked = sorted(zip(row, names, strict=True), key=lambda reason: -reason[0][1])
        parts = [
            f"{name}: {state} (x{times:.{1 if times < 10 else 0}f})"
            for (state, times), name in ranked[:MOST_REASONS]
            if times >= LEAST_REASON and math.isfinite(times)
        ]
        lines.append("; ".join(parts) or "nothing raises the risk")
    return pl.Series(lines)
