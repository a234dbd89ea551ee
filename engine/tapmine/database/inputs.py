"""A job's small inputs, each read when it is first needed."""

from functools import cached_property

import numpy as np
import polars as pl

from tapmine.database.incidents import read_incidents
from tapmine.database.keys import is_among
from tapmine.database.labels import gather_labels
from tapmine.job.schema import Job
from tapmine.network.load import load_network
from tapmine.network.model import Network
from tapmine.store.desk import Desk
from tapmine.store.digests import digest, digest_files
from tapmine.store.pseudonyms import Pseudonyms
from tapmine.store.workspace import Workspace
from tapmine_kernels.jit import Uint64s


class Inputs:
    def __init__(self, job: Job, workspace: Workspace) -> None:
        self.job, self.desk = job, Desk(workspace)

    @cached_property
    def pseudonyms(self) -> Pseudonyms:
        return Pseudonyms(self.desk.workspace.secret())

    @cached_property
    def network(self) -> Network:
        return load_network(self.job.network)

    @cached_property
    def forgotten(self) -> Uint64s:
        keys = [self.pseudonyms.key(row["card"]) for row in self.desk.rows("forgotten")]
        return np.sort(np.array(keys, np.uint64))

    @cached_property
    def incidents(self) -> pl.DataFrame:
        is_kept = ~is_among(self.forgotten)
        return read_incidents(self.job).with_columns(pl.when(is_kept).then("card_key"))

    @cached_property
    def labels(self) -> pl.DataFrame:
        verdicts = [
            {**row, "card_key": self.pseudonyms.key(row["card"])}
            for row in self.desk.rows("verdicts")
        ]
        labels = gather_labels(self.job, self.incidents, verdicts)
        return labels.filter(~is_among(self.forgotten))

    def digest_of(self, key: str) -> str:
        """Digest one key of the job, such as `leads` or `leads.top`, with what its files hold."""
        if key in ("labels", "incidents"):
            return digest(getattr(self, key).write_json())
        if key == "network":
            return self._network_digest
        settings = self.job.model_dump(mode="json")
        for name in key.split("."):
            settings = settings[name]
        return digest(settings)

    @cached_property
    def _network_digest(self) -> str:
        network = self.job.network
        # Without the paths, so that a project can move.
        settings = network.model_dump(exclude={name: {"path"} for name, _ in network})
        return digest(settings | {"gtfs": None}, digest_files(network.paths()))
