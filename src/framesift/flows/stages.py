"""Run functions as Prefect tasks, and flows with a server and Dask workers.

A Prefect task is a stage. Each fans its own work out on Dask, where a job costs milliseconds.
"""

from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar, copy_context
from functools import wraps
from multiprocessing.pool import AsyncResult, ThreadPool
from typing import Any, ParamSpec, TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from framesift.execution.cluster import cluster_at, connect, dask_workers
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.flows.server import prefect_server

__all__ = ["dask_workers", "launch", "may_start_early", "stage"]

J = TypeVar("J")
P = ParamSpec("P")
T = TypeVar("T")

_begun: ContextVar[AsyncResult[Any] | None] = ContextVar("begun", default=None)


def stage(work: Callable[P, T], **options: Any) -> Callable[P, T]:
    """Make a Prefect task of a function."""
    as_task: Any = task(cache_policy=NO_CACHE, persist_result=False, **options)(work)

    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return as_task(*args, **kwargs)
        except ValueError as error:
            # Prefect's own handler fails on a Ctrl-C that comes while it sets a task up.
            cause: BaseException | None = error
            while isinstance(cause, ValueError):
                cause = cause.__context__
            if isinstance(cause, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            raise

    return run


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
