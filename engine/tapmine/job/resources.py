"""The `resources` section, and its defaults on this machine."""

from functools import cache
from pathlib import Path

from pydantic import ByteSize, Field, field_validator
lazy import polars as pl
lazy import psutil

from tapmine.job.base import Section

SMALLEST_MEMORY_BYTES = 500 * 10**6
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def _memory_limit_bytes() -> int:
    texts = [path.read_text().strip() for path in map(Path, CGROUP_LIMITS) if path.exists()]
    return min([psutil.virtual_memory().total, *(int(text) for text in texts if text.isdigit())])


class Resources(Section):
    memory: ByteSize | None = Field(
        default=None,
        description="Budget for the whole process, at least 500MB. By default 4GB, or three "
        "quarters of the container's limit if that is less.",
    )
    threads: int | None = Field(
        default=None, ge=1, le=1024, description="By default, the cores that the container may use."
    )
    scheduler: str | None = Field(
        default=None, description="Address of a Dask scheduler, such as `tcp://host:8786`."
    )

    @field_validator("memory")
    @classmethod
    def _enough(cls, size: ByteSize) -> ByteSize:
        if size < SMALLEST_MEMORY_BYTES:
            raise ValueError("give at least 500MB, with its unit; the libraries take half of that")
        return size

    @property
    def memory_bytes(self) -> int:
        if self.memory:
            return int(self.memory)
        return max(SMALLEST_MEMORY_BYTES, min(4 * 10**9, _memory_limit_bytes() * 3 // 4))

    @property
    def thread_count(self) -> int:
        """Threads to use: no more than the memory budget can feed."""
        # Polars knows the container's quota of cores.
        return max(1, min(self.threads or pl.thread_pool_size(), self.working_bytes // 50_000_000))

    @property
    def working_bytes(self) -> int:
        """The budget less what the interpreter and libraries occupy."""
        return self.memory_bytes - 400 * 10**6

    @property
    def batch_rows(self) -> int:
        """Rows that one thread holds at a time."""
        return min(1 << 19, self.working_bytes // self.thread_count // 1000)
