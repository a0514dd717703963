"""What every flow stands on: stages, workers, and a server to report to.

A Prefect task is a stage. Each fans its own work out on Dask, where a job costs milliseconds.
"""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from framesift.flows.server import prefect_server
from framesift.tasks.cluster import cluster_at, connect, dask_workers
from framesift.tasks.progress import announce
from framesift.tasks.workers import Workers

__all__ = ["dask_workers", "launch", "may_start_early", "stage"]

J = TypeVar("J")
T = TypeVar("T")

stage = partial(task, cache_policy=NO_CACHE, persist_result=False)
_begun: ContextVar[AsyncResult[Any] | None] = ContextVar("begun", default=None)


def may_start_early(work: Callable[[J, Workers], T]) -> Callable[[J, Workers], T]:
    """Mark a flow's first stage. If `launch` has begun it, the stage waits for that result."""

    @wraps(work)
    def result(job: J, workers: Workers) -> T:
        return begun.get() if (begun := _begun.get()) else work(job, workers)

    return result


def launch(
    flow: Callable[[J, str], T],
    job: J,
    scheduler: str | None = None,
    workers: int | None = None,
    first: Callable[[J, Workers], object] | None = None,
) -> T:
    """Run a flow, with a Prefect server and a Dask cluster of its own where none is given.

    The `first` stage, which `may_start_early`, does not wait for the server.
    """
    announce("Starting Prefect and Dask")
    with ExitStack() as stack:
        wait_for_server = stack.enter_context(prefect_server())
        address = stack.enter_context(cluster_at(scheduler, workers))
        if first:
            arguments = first, job, stack.enter_context(connect(address))
            begun = stack.enter_context(ThreadPool(1)).apply_async(copy_context().run, arguments)
            stack.callback(_begun.reset, _begun.set(begun))
        wait_for_server()
        return flow(job, address)
