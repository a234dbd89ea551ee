"""Bayesian networks as users write them: YAML, or BIF."""

import gzip
import zlib
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, ValidationError

from tapmine.casework.bayes import (
    BayesNetwork,
    Node,
    Table,
    checked_network,
    empty_table,
    find_name,
)
from tapmine.casework.bif import parse_bif
from tapmine.errors import InputError
from tapmine.job.base import Section
from tapmine.job.load import describe_faults
from tapmine.job.yaml_file import read_yaml

MAX_BIF_BYTES = 50_000_000


def _as_name(given: Any) -> str:
    """YAML reads the states `true` and `0` as a truth value and a number."""
    return str(given).lower() if isinstance(given, bool) else str(given)


Name = Annotated[str, BeforeValidator(_as_name)]
Factor = Annotated[float, Field(gt=0, le=1e6)]


class NodeSpec(Section):
    states: tuple[Name, ...] = Field(description="The values that the node can take.")
    parents: tuple[Name, ...] = Field(default=(), description="The nodes that `table` is given.")
    table: Any = Field(
        default=None, description="A probability for each state, nested under parents' states."
    )
    rate: Factor | None = Field(
        default=None, description="In place of a table: events expected where every factor is 1."
    )
    factors: dict[Name, dict[Name, Factor]] = Field(
        default={}, description="Parent: state: what it multiplies `rate` by (1 if left out)."
    )
    cuts: tuple[float, ...] = Field(
        default=(), description="For a signal of `risks`: where each state gives way to the next."
    )
    values: tuple[Factor, ...] = Field(
        default=(), description="For the severity of `risks`: the harm of each state."
    )


class NetworkSpec(Section):
    nodes: dict[Name, NodeSpec] = Field(description="The nodes, by name.")


def read_network(path: Path) -> BayesNetwork:
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return build_network(read_spec(path), str(path))
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BIF_BYTES + 1)
        if len(content) > MAX_BIF_BYTES:
            raise InputError(f"{path}: over 50 MB. Use a smaller network.")
        return parse_bif(content.decode("utf-8-sig"), str(path))
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: {cause}. Give a .yaml, .bif or .bif.gz file in UTF-8.") from None


def read_spec(path: Path) -> NetworkSpec:
    given = read_yaml(path)
    if not isinstance(given, dict):
        raise InputError(f"{path}: a network is YAML with the key `nodes`. Add it.")
    try:
        return NetworkSpec.model_validate(given)
    except ValidationError as error:
        raise InputError(describe_faults(error, NetworkSpec, str(path))) from None


def build_network(spec: NetworkSpec, where: str) -> BayesNetwork:
    states = {name: node.states for name, node in spec.nodes.items()}
    nodes = (
        (name, _node(name, node, states, f"{where}: nodes.{name}"))
        for name, node in spec.nodes.items()
    )
    return checked_network(nodes, where)


def factor_values(node: NodeSpec, parent: str, states: tuple[str, ...]) -> Table:
    """Return what each of the `states` of `parent` multiplies the node's rate by."""
    return np.array([node.factors[parent].get(state, 1.0) for state in states])


def _node(name: str, node: NodeSpec, states: Mapping[str, tuple[str, ...]], where: str) -> Node:
    parents = node.parents if node.rate is None else tuple(node.factors)
    table = empty_table(name, parents, states, where)
    if node.rate is None and not node.factors:
        _fill(table, node.table, [states[axis] for axis in (*parents, name)], f"{where}.table")
    elif node.rate is None or node.table is not None or node.parents or len(node.states) != 2:
        raise InputError(
            f"{where}: give `parents` and a `table`, or else two states, a `rate` and `factors`."
        )
    else:
        for parent in parents:
            for state in node.factors[parent].keys() - set(states[parent]):
                raise InputError(
                    f"{where}.factors: {parent!r} has no state {state!r}. "
                    f"Choose from: {', '.join(states[parent])}."
                )
        factors = (factor_values(node, parent, states[parent]) for parent in parents)
        rate = reduce(np.multiply.outer, factors, np.array(node.rate))
        table[..., 0], table[..., 1] = np.exp(-rate), -np.expm1(-rate)
    return Node(node.states, parents, table)


def _fill(table: Table, given: Any, axes: list[tuple[str, ...]], where: str) -> None:
    """Fill `table` from a list in the order of the first axis's states, or a mapping of them."""
    if isinstance(given, list) and len(given) == len(axes[0]):
        given = dict(zip(axes[0], given, strict=True))
    if not isinstance(given, dict):
        raise InputError(f"{where}: give one entry for each of {', '.join(axes[0])}.")
    entries = {_as_name(state): entry for state, entry in given.items()}
    if "default" in entries and "default" not in axes[0]:
        entries = dict.fromkeys(axes[0], entries.pop("default")) | entries
    for state, entry in entries.items():
        index = axes[0].index(find_name(state, axes[0], f"{where}: no state"))
        if len(axes) > 1:
            _fill(table[index], entry, axes[1:], f"{where}.{state}")
            continue
        try:
            table[index] = float(Fraction(entry) if "/" in str(entry) else entry)
        except ValueError, TypeError, ArithmeticError:
            raise InputError(
                f"{where}: {entry!r:.40} is not a probability. Write 0.25 or 1/4."
            ) from None
