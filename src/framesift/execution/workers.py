"""Where units of work run: on this process's threads, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from multiprocessing.pool import ThreadPool
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

J = TypeVar("J")
T = TypeVar("T")

use_processes = ContextVar("use_processes", default=False)  # since a crash ends all threads


class Workers(Protocol):
    count: int  # how many jobs run at once
    fan_out: Callable[..., Iterable[Any]]  # like the built-in map, for passes over a pool

    def completed(
        self,
        function: Callable[[J], T],
        jobs: Sequence[J],
        *,
        wants_gpu: bool = False,
        crashed: Callable[[J], T] | None = None,
    ) -> Iterator[T]:
        """Run each job, and yield the results as they come.

        For a job that keeps killing its worker, yield what `crashed` makes of it, or else fail.
        """

    def threads_each(self, jobs: int) -> int | None:
        """Return the cores that each of so many jobs may use. None leaves it to the worker."""


class Threads:
    """Decoding and inference release the GIL, so threads fill the cores with no start-up."""

    def __init__(self, count: int | None = None) -> None:
        self.count = count or cores()
        self.fan_out: Callable[..., Iterable[Any]] = map  # BLAS has threads of its own

    def completed(
        self,
        function: Callable[[J], T],
        jobs: Sequence[J],
        *,
        wants_gpu: bool = False,
        crashed: Callable[[J], T] | None = None,
    ) -> Iterator[T]:
        size = max(1, min(self.count, len(jobs)))
        share = threadpool_limits(self.threads_each(size), "blas") if size > 1 else nullcontext()
        # Unlike an executor's, this pool's threads do not hold up the exit after Ctrl-C.
        with share, ThreadPool(size) as pool:
            yield from pool.imap_unordered(function, jobs)

    def threads_each(self, jobs: int) -> int:
        return max(1, cores() // max(1, min(self.count, jobs)))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


Scheduler = str | Workers | None  # a Dask scheduler's address, or workers that are running


@contextmanager
def workers_at(scheduler: Scheduler, count: int | None = None) -> Iterator[Workers]:
    """Use the Dask cluster at an address, or with None this process's threads."""
    if not isinstance(scheduler, str | None):
        yield scheduler
        return
    if scheduler is None and not use_processes.get():
        yield Threads(count)
        return
    from framesift.execution.cluster import dask_workers

    with dask_workers(scheduler, count) as workers:
        yield workers
