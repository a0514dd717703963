"""What every flow stands on: stages, workers, and a server to report to.

A Prefect task is a stage. Each fans its own work out on Dask, where a job costs milliseconds.
"""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from prefect import task
from prefect.cache_policies import NO_CACHE

from framesift.flows.server import prefect_server
from framesift.tasks.cluster import cluster_at, dask_workers
from framesift.tasks.progress import announce

__all__ = ["dask_workers", "launch", "stage"]

J = TypeVar("J")
T = TypeVar("T")

stage = partial(task, cache_policy=NO_CACHE, persist_result=False)


def launch(
    flow: Callable[[J, str], T], job: J, scheduler: str | None = None, workers: int | None = None
) -> T:
    """Run a flow, with a Prefect server and a Dask cluster of its own where none is given."""
    announce("Starting Prefect and Dask")
    with prefect_server() as wait_for_server, cluster_at(scheduler, workers) as address:
        wait_for_server()
        return flow(job, address)
