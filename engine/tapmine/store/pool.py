"""Where units of work run: on threads here, or on a Dask cluster that shares the workspace."""

import os.path
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from tapmine.errors import InputError
from tapmine.job.resources import Resources

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Pool:
    executor: Executor
    size: int
    is_remote: bool = False

    def map[Item, Result](
        self, unit: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield results in order, starting only a few units ahead, so that memory stays bounded."""
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(self.executor.submit(unit, item))
            if len(started) > self.size:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


@contextmanager
def thread_pool(resources: Resources) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(resources.thread_count)
    try:
        yield Pool(executor, resources.thread_count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_pool(address: str, shared_file: str) -> Iterator[Pool]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("resources.scheduler needs the extra: install tapmine[cluster].") from None
    with ExitStack() as stack:
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            stack.callback(client.close)
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"resources.scheduler: no cluster answers at {address} ({error}). Start "
                "`dask scheduler` and `dask worker`, or leave the setting out."
            ) from None
        if not all(client.run(os.path.exists, shared_file).values()):
            raise InputError(
                f"resources.scheduler: a worker cannot see {os.path.dirname(shared_file)}. "
                "Mount the workspace and the records at the same paths on every machine."
            )
        yield Pool(client.get_executor(pure=False), sum(client.nthreads().values()), True)
