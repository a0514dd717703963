"""For the flows that `serve` runs: retries, and a queue that does not pile up."""

import sys
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import UUID

from prefect import Flow, get_client
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import FlowRun, State
from prefect.context import FlowRunContext
from prefect.states import Cancelled

from framesift.errors import ServiceError, StorageError
from framesift.flows.stages import stage

RETRY_SECONDS: list[float] = [5, 20, 80]


def _may_pass(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.data, StorageError | ServiceError | OSError)


# For stages that are safe to run twice.
patient_stage = partial(
    stage,
    retries=len(RETRY_SECONDS),
    retry_delay_seconds=RETRY_SECONDS,
    retry_condition_fn=_may_pass,
)


def this_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def is_automatic(run: FlowRun) -> bool:
    """Whether a schedule or an event started it. A person who starts a run wants it done."""
    return run.auto_scheduled or bool(run.created_by and run.created_by.type == "AUTOMATION")


def runs_of(deployment: UUID, states: list[str], **more: object) -> FlowRunFilter:
    state = {"type": {"any_": states}}
    return FlowRunFilter.model_validate(
        {"deployment_id": {"any_": [deployment]}, "state": state, **more}
    )


def merge_overdue_runs() -> None:
    """Cancel the like runs that queued up during a long run or an outage: this does their work."""
    run = this_run()
    if run.deployment_id is None:
        return
    overdue = runs_of(
        run.deployment_id, ["SCHEDULED"], expected_start_time={"before_": datetime.now(UTC)}
    )
    with get_client(sync_client=True) as client:
        for other in client.read_flow_runs(flow_run_filter=overdue):
            if is_automatic(other) and other.parameters == run.parameters:
                merged: State[Any] = Cancelled(name="Merged", message=f"{run.name} does its work.")
                client.set_flow_run_state(other.id, merged)


def tell_end(flow: Flow[..., Any], flow_run: object, state: State[Any]) -> None:
    """A hook that gives `serve` a line for each run that did something."""
    if state.name != "Idle":
        when = state.timestamp.astimezone().strftime("%F %T")
        words = "".join(c if c.isprintable() else " " for c in state.message or "")
        print(f"{when} {flow.name}: {state.name}. {words}", file=sys.stderr)
