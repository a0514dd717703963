"""Train and evaluate, as a flow run."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact

from framesift.api.learning import Learned, LearnJob, learn
from framesift.flows.stages import dask_workers, stage

__all__ = ["LearnJob", "learn_flow"]


@flow(name="framesift-learn", persist_result=False)
def learn_flow(job: LearnJob, scheduler: str | None = None) -> Learned:
    """Train a model on the store's labels, and report how many labels selection saved."""
    with dask_workers(scheduler) as workers:
        learned = learn(job, workers, stage)
    create_markdown_artifact(learned.report.markdown, "framesift-model", "The model and its worth.")
    return learned
