"""Federated rounds as a flow run: each round is a task, and each client a job on Dask."""

from dataclasses import dataclass

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.flows.stages import dask_workers, launch, stage
from framesift.reports.federation import Federation
from framesift.storage.files import plain_url
from framesift.tasks.evaluate.report import check_destination
from framesift.tasks.federate.server import enrol, federated_round, write_federation


class FederatedJob(BaseModel):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    budget: int = Field(20, ge=1, description="The labels that a client may ask for in a round.")
    rounds: int = Field(5, ge=1, le=100, description="The parts into which each stream is cut.")
    aggregate: bool = Field(False, description="Also average the weights into a global model.")
    seed: int = Field(0, ge=0, description="The same seed gives the same result.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")


@dataclass(frozen=True)
class Federated:
    federation: Federation
    report: str


@flow(name="framesift-federated", persist_result=False)
def federated_flow(job: FederatedJob, scheduler: str | None = None) -> Federated:
    """Each camera samples its own stream and trains its own model. Only weights are shared."""
    network = stage(enrol)(job.store, job.budget, job.rounds, job.aggregate, job.seed)
    with dask_workers(scheduler) as workers:
        for _ in range(job.rounds):
            network = stage(federated_round)(network, workers)
    federation, written = stage(write_federation)(job.store, network, job.report)
    create_markdown_artifact(written.markdown, "framesift-federated", "Accuracy by client.")
    return Federated(federation, written.url)


def federate(job: FederatedJob, scheduler: str | None, workers: int | None) -> Federated:
    """Refuse a wrong call before any server starts, and then run the flow."""
    check_destination(job.report)
    enrol(job.store, job.budget, job.rounds, job.aggregate, job.seed)
    job = job.model_copy(update={"store": plain_url(job.store)})
    return launch(federated_flow, job, scheduler, workers)
