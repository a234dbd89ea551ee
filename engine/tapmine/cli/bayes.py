"""`tapmine bayes`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from tapmine.errors import InputError
lazy from tapmine.casework.bayes import find_name, query
lazy from tapmine.casework.bayes_files import read_network


def bayes(
    network: Annotated[
        Path, typer.Argument(metavar="NETWORK", help="A .yaml, .bif or .bif.gz network.")
    ],
    target: Annotated[str, typer.Option(metavar="NODE", help="The node to ask about.")],
    given: Annotated[
        list[str] | None, typer.Option(metavar="NODE=STATE", help="Evidence. Repeatable.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print {state: probability}.")] = False,
) -> None:
    """Give the exact probability of each state of a node in a Bayesian network."""
    nodes = read_network(network)
    evidence: dict[str, str] = {}
    for piece in given or ():
        name, equals, state = (part.strip() for part in piece.partition("="))
        if not equals:
            raise InputError(f"--given {piece}: write NODE=STATE, such as witness=blue.")
        name = find_name(name, nodes, f"--given {piece}: {network} has no node")
        if evidence.setdefault(name, state) != state:
            raise InputError(
                f"Impossible evidence: {name}={evidence[name]} and {name}={state}. Give one."
            )
    answer = query(nodes, target, evidence)
    if as_json:
        typer.echo(json.dumps(answer))
        return
    width = max(map(len, answer))
    for state, probability in answer.items():
        typer.echo(f"{state:<{width}}  {probability:.6g}")
