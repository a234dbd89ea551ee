"""Discrete Bayesian networks as plain data, and exact answers from them."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pyagrum

from tapmine.errors import InputError, suggest

MAX_NODES = 5_000
MAX_PARENTS = 24
MAX_TABLE_CELLS = 5_000_000
MAX_CLIQUE_CELLS = 100_000_000
STEADY_DIGITS = 12  # pyAgrum's order of summing, and so its last digits, vary from run to run.
MOST_BLAMED = 50
# Published tables are rounded: three states of 0.33 are thirds.
ROW_SUM_TOLERANCE = 0.0101

Table = NDArray[np.float64]


@dataclass(frozen=True)
class Node:
    """`table` has an axis for each parent, in order, and a last one for the node's own states."""

    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Table


BayesNetwork = Mapping[str, Node]


def find_name(name: str, names: Collection[str], fault: str) -> str:
    """Return the one of `names` that is `name`, or that differs from it in letter case alone."""
    if name in names:
        return name
    alike = [found for found in names if found.casefold() == name.casefold()]
    if len(alike) != 1:
        raise InputError(f"{fault} {name!r}. {suggest(name, names)}")
    return alike[0]


def empty_table(
    name: str, parents: Sequence[str], states: Mapping[str, Sequence[str]], where: str
) -> Table:
    """Return a table of NaN for a reader to fill, once its outline is known to be sound."""
    for parent in parents:
        if parent not in states:
            raise InputError(f"{where}: no node {parent!r}. {suggest(parent, states)}")
    if not states[name] or len(set(states[name])) < len(states[name]):
        raise InputError(f"{where}: list each state of {name!r} once.")
    if len(set(parents)) < len(parents):
        raise InputError(f"{where}: list each parent of {name!r} once.")
    shape = [len(states[node]) for node in (*parents, name)]
    if len(parents) > MAX_PARENTS or math.prod(shape) > MAX_TABLE_CELLS:
        raise InputError(
            f"{where}: {name!r} has over {MAX_PARENTS} parents or {MAX_TABLE_CELLS:,} "
            "probabilities. Give it fewer parents."
        )
    return np.full(shape, np.nan)


def checked_network(nodes: Iterable[tuple[str, Node]], where: str) -> BayesNetwork:
    """Refuse cycles and rows that are no distribution, and make each row sum to exactly 1."""
    network: dict[str, Node] = {}
    cells = 0
    for name, node in nodes:
        network[name] = node
        cells += node.table.size
        if len(network) > MAX_NODES or cells > MAX_TABLE_CELLS:
            raise InputError(
                f"{where}: over {MAX_NODES:,} nodes or {MAX_TABLE_CELLS:,} probabilities. "
                "Use a smaller network."
            )
    if not network:
        raise InputError(f"{where}: the network has no nodes. Give a YAML or BIF network.")
    try:
        TopologicalSorter({name: node.parents for name, node in network.items()}).prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(f"{where}: {cycle} is a cycle. Remove one of these parents.") from None
    for name, node in network.items():
        sums = node.table.sum(axis=-1, keepdims=True)
        is_bad = ~(abs(sums - 1) <= ROW_SUM_TOLERANCE) | (node.table < 0)
        if is_bad.any():
            row = np.argwhere(is_bad)[0][:-1]
            given = [f"{p}={network[p].states[i]}" for p, i in zip(node.parents, row, strict=True)]
            values = node.table[tuple(row)]
            found = "are missing" if np.isnan(values).any() else f"are {values.tolist()}"
            raise InputError(
                f"{where}: the probabilities of {name!r}{' given ' * bool(given)}"
                f"{', '.join(given)} {found}. Give numbers from 0 to 1 that sum to 1."
            )
        np.divide(node.table, sums, out=node.table)
    return network


def query(network: BayesNetwork, target: str, given: Mapping[str, str]) -> dict[str, float]:
    """Return the exact probability of each state of `target`, `given` the states of some nodes."""
    target = find_name(target, network, "The network has no node")
    stated: dict[str, str] = {}
    for name, state in given.items():
        name = find_name(name, network, "The network has no node")
        stated[name] = find_name(state, network[name].states, f"Node {name!r} has no state")
    posterior = _posterior(network, target, stated)
    if posterior is None:
        # Name only what makes it impossible: drop each piece that is not needed for that.
        for name in list(stated)[:MOST_BLAMED]:
            rest = {other: state for other, state in stated.items() if other != name}
            if _posterior(network, target, rest) is None:
                stated = rest
        named = " together with ".join(f"{name}={state}" for name, state in stated.items())
        tiny = ", or too little to compute with" * (len(stated) > MOST_BLAMED)
        raise InputError(
            f"Impossible evidence: the network gives {named:.500} probability 0{tiny}. "
            "Change the evidence, or the network's tables."
        )
    steady = (float(f"{chance:.{STEADY_DIGITS}g}") for chance in posterior)
    return dict(zip(network[target].states, steady, strict=True))


def _with_ancestors(network: BayesNetwork, names: Iterable[str]) -> list[str]:
    found, waiting = set(), list(names)
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += network[name].parents
    return [name for name in network if name in found]


def _posterior(network: BayesNetwork, target: str, given: Mapping[str, str]) -> Table | None:
    """Return None where the evidence has probability 0."""
    engine, ids = _engine(network, [target, *given])
    try:
        for name in given.keys() & ids.keys():
            engine.addEvidence(ids[name], network[name].states.index(given[name]))
        # A posterior alone would overlook impossible evidence that has no bearing on the target.
        if engine.nbrEvidence() and not engine.evidenceProbability() > 0:
            return None
        return np.array(engine.posterior(ids[target]).tolist() if target in ids else [1.0])
    except pyagrum.IncompatibleEvidence:
        return None


def joint(network: BayesNetwork, names: Sequence[str]) -> Table:
    """Return the probability of each combination of states, with an axis for each of `names`."""
    shape = [len(network[name].states) for name in names]
    if math.prod(shape) > MAX_TABLE_CELLS:
        raise InputError(f"{', '.join(names)} have too many states between them. Use fewer.")
    engine, ids = _engine(network, names)
    targets = [ids[name] for name in names if name in ids]
    engine.addJointTarget(set(targets))
    tensor = engine.jointPosterior(set(targets)).reorganize([f"n{i}" for i in reversed(targets)])
    return np.array(tensor.toarray(), np.float64).reshape(shape)


def _engine(network: BayesNetwork, names: Sequence[str]) -> tuple[Any, dict[str, int]]:
    """Return pyAgrum's exact inference on all that bears on `names`, and its number for each."""
    # The library sees numbers alone, because it refuses some names that networks use.
    # It mishandles nodes of one state, which say nothing anyway.
    needed = _with_ancestors(network, names)
    ids = {name: i for i, name in enumerate(needed) if len(network[name].states) > 1}
    model = pyagrum.BayesNet()
    for name, index in ids.items():
        model.add(pyagrum.RangeVariable(f"n{index}", "", 0, len(network[name].states) - 1), index)
    for name, index in ids.items():
        node = network[name]
        for parent in reversed(node.parents):  # Its first parent varies fastest.
            if parent in ids:
                model.addArc(ids[parent], index)
        model.cpt(index).fillWith(node.table.ravel().tolist())
    _refuse_if_tangled(model, pyagrum.JunctionTreeGenerator().junctionTree(model))
    engine = pyagrum.LazyPropagation(model)
    engine.setNumberOfThreads(1)
    return engine, ids


def _refuse_if_tangled(model: Any, tree: Any) -> None:
    cells = sum(
        math.prod(model.variable(node).domainSize() for node in tree.clique(clique))
        for clique in tree.nodes()
    )
    if cells > MAX_CLIQUE_CELLS:
        raise InputError(
            f"An exact answer needs tables of over {MAX_CLIQUE_CELLS:,} numbers. "
            "Give less evidence, or use a network with fewer links."
        )
