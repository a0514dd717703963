"""Federated rounds as a flow run: each round is a task, and each client a job on Dask."""

from typing import TYPE_CHECKING

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.api.loop import Federated, enrol_clients, federate
from framesift.api.store import Store
from framesift.flows.stages import dask_workers, launch, stage

if TYPE_CHECKING:
    from framesift.tasks.federate.server import Network


class FederatedJob(BaseModel):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    target: str | None = Field(None, description="Whose labels the clients learn.")
    budget: int = Field(20, ge=1, description="The labels that a client may ask for in a round.")
    rounds: int = Field(5, ge=1, le=100, description="The parts into which each stream is cut.")
    aggregate: bool = Field(False, description="Also average the weights into a global model.")
    seed: int = Field(0, ge=0, description="The same seed gives the same result.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")

    def clients(self) -> "Network":
        return enrol_clients(Store(self.store), **self.model_dump(exclude={"store"}))


@flow(name="framesift-federated", persist_result=False)
def federated_flow(job: FederatedJob, scheduler: str | None = None) -> Federated:
    """Each camera samples its own stream and trains its own model. Only weights are shared."""
    network = stage(FederatedJob.clients, name="enrol")(job)
    with dask_workers(scheduler) as workers:
        result = federate(Store(job.store), network, job.report, workers, stage)
    create_markdown_artifact(result.markdown, "framesift-federated", "Accuracy by client.")
    return result


def run_federated(job: FederatedJob, scheduler: str | None, workers: int | None) -> Federated:
    """Refuse a wrong call before any server starts, and then run the flow."""
    job.clients()
    job = job.model_copy(update={"store": Store(job.store).url})
    return launch(federated_flow, job, scheduler, workers)
