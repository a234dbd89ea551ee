"""Mine transit fare records for cards that move like pickpockets."""

from collections.abc import Sequence
from os import PathLike

from tapmine.errors import InputError
lazy from tapmine.api import Project

__version__ = "0.1.0"
__all__ = ["InputError", "__version__", "open"]


def open(job: str | PathLike[str], overrides: Sequence[str] = ()) -> Project:
    """Open a job file. Each override is `key.path=value`, as for `--set`."""
    return Project(job, overrides)
