"""Serve deployments until told to stop, with a Prefect server and Dask workers where needed."""

import asyncio
import signal
from collections.abc import Callable
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.runner import Runner
from prefect.states import Crashed

from framesift.errors import ServiceError
from framesift.execution.cluster import cluster_at, connect
from framesift.flows.deployments import Deployment
from framesift.flows.ingesting import ingest_flow
from framesift.flows.server import prefect_server, ui_url
from framesift.flows.unattended import is_automatic, runs_of, tell_end
from framesift.flows.watcher import Watcher

POLL_SECONDS = 2


def serve(
    name: str,
    deployments: list[Deployment],
    watcher: Watcher | None,
    port: int,
    scheduler: str | None,
    workers: int | None,
    ready: Callable[[str], None],
) -> None:
    """Call `ready` with the UI's address once runs are taken."""
    with prefect_server(port) as wait_for_server, cluster_at(scheduler, workers) as address:
        with connect(address):  # a wrong address is told now, and not by the first run
            pass
        wait_for_server()

        async def run() -> None:
            runners = await _register(name, deployments, address)
            if watcher:
                watcher.start()
            await _run_until_stopped(runners, lambda: ready(ui_url()))

        asyncio.run(run())


async def _register(name: str, deployments: list[Deployment], scheduler: str) -> list[Runner]:
    # A lane is a runner with one slot. A concurrency limit on the server would not do: the slot
    # of a run that dies with its server is never given back.
    runners = {
        lane: Runner(f"{name}-{lane}", POLL_SECONDS, prefetch_seconds=0, limit=1)
        for lane in {deployment.lane for deployment in deployments}
    }
    for deployment in deployments:
        hooks: dict[str, Any] = {
            f"on_{end}": [tell_end] for end in ("completion", "failure", "crashed")
        }
        parameters = {"job": deployment.job.model_dump(mode="json"), "scheduler": scheduler}
        id_ = await runners[deployment.lane].aadd_flow(
            deployment.flow.with_options(**hooks),
            name,
            schedules=deployment.schedules,
            triggers=deployment.triggers,
            parameters=parameters,
            version="served",
        )
        await _resume(id_, parameters, run_now=deployment.flow is ingest_flow)
    return list(runners.values())


async def _resume(deployment: UUID, parameters: dict[str, Any], run_now: bool) -> None:
    """Deal with the runs that an earlier `serve` left. Its Dask cluster has gone with it."""
    async with get_client() as client:
        under_way = runs_of(deployment, ["PENDING", "RUNNING", "CANCELLING"])
        for run in await client.read_flow_runs(flow_run_filter=under_way):
            await client.set_flow_run_state(run.id, Crashed(message="serve was killed."), True)
        for run in await client.read_flow_runs(flow_run_filter=runs_of(deployment, ["SCHEDULED"])):
            own = {} if is_automatic(run) else {"job": run.parameters.get("job")}
            await client.update_flow_run(run.id, parameters=parameters | own)
        if run_now:
            await client.create_flow_run_from_deployment(deployment)


async def _run_until_stopped(runners: list[Runner], ready: Callable[[], None]) -> None:
    running = [asyncio.create_task(runner.start()) for runner in runners]
    while not (all(runner.started for runner in runners) or any(t.done() for t in running)):
        await asyncio.sleep(0.05)
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):  # after the runners, which set their own
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    ready()
    await asyncio.wait([*running, asyncio.create_task(stop.wait())], return_when="FIRST_COMPLETED")
    stopping = [runner.astop() for runner in runners if runner.started]
    await asyncio.gather(*stopping, *running, return_exceptions=True)
    if not stop.is_set():
        raise ServiceError("the Prefect server has stopped answering: start serve again")
