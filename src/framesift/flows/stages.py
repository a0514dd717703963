"""What every flow stands on: stages, workers, and a server to report to.

A Prefect task is a stage. Each fans its own work out on Dask, where a job costs milliseconds.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from framesift.flows.server import prefect_server
from framesift.tasks.cluster import connect, local_cluster, warm_up
from framesift.tasks.progress import announce
from framesift.tasks.workers import Workers

J = TypeVar("J")
T = TypeVar("T")

stage = partial(task, cache_policy=NO_CACHE, persist_result=False)


@contextmanager
def dask_workers(scheduler: str | None) -> Iterator[Workers]:
    """Use the Dask cluster at an address, or with None one that lasts for the flow run."""
    with (
        nullcontext(scheduler) if scheduler else local_cluster() as address,
        connect(address) as workers,
    ):
        yield workers


def launch(
    flow: Callable[[J, str], T], job: J, scheduler: str | None = None, workers: int | None = None
) -> T:
    """Run a flow, with a Prefect server and a Dask cluster of its own where none is given."""
    announce("Starting Prefect and Dask")
    with (
        prefect_server() as wait_for_server,
        nullcontext(scheduler) if scheduler else local_cluster(workers) as address,
    ):
        if not scheduler:
            warm_up(address)
        wait_for_server()
        return flow(job, address)
