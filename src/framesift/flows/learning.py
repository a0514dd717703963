"""Train and evaluate, as a flow run."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.api import options
from framesift.api.learning import Learned, check_learnable
from framesift.api.store import Store
from framesift.flows.stages import dask_workers, launch, stage


class Simulation(BaseModel):
    strategy: list[str] = Field(["auto", "rd-dpp"], description="To compare with random picks.")
    budget: int | None = Field(None, ge=1, description="Labels in all.")
    rounds: int = Field(10, description="Steps up to the budget.")
    seeds: int = Field(6, description="Splits into training and test.")
    labels_known: bool = Field(False, description="Show strategies every label.")
    since: str | None = Field(None, description="Only frames from then on: 2026-05-31, or 24h.")
    source: list[str] | None = Field(None, description="Only paths with such a folder or name.")


class LearnJob(BaseModel):
    store: str = Field(default="framesift-store", description="A folder or an s3:// URL.")
    target: str | None = Field(default=None, description="What to learn: classes, or your own.")
    labels: str | None = Field(default=None, description="A file of labels to import first.")
    finetune: bool = Field(default=False, description="Train the network itself, not only a head.")
    epochs: int = Field(default=10, ge=1, description="Passes over the labels, when fine-tuning.")
    seed: int = Field(default=0, ge=0, description="The same seed gives the same result.")
    evaluate: Simulation | None = Field(default=None, description="Only simulate: store no model.")
    report: str | None = Field(default=None, description="Where to write it, if not in the store.")


@flow(name="framesift-learn", persist_result=False)
def learn_flow(job: LearnJob, scheduler: str | None = None) -> Learned:
    """Train a model on the store's labels, and report how many labels selection saved."""
    store = Store(job.store)
    if job.labels:
        stage(Store.label)(store, job.labels, target=job.target)
    with dask_workers(scheduler) as workers:
        shared = job.model_dump(include={"target", "seed", "report"})
        shared |= {"scheduler": workers, "stage": stage}
        if job.evaluate:
            learned = store.evaluate(**shared, **job.evaluate.model_dump())
        else:
            learned = store.train(**shared, finetune=job.finetune, epochs=job.epochs)
    create_markdown_artifact(learned.markdown, "framesift-model", "The model and its worth.")
    return learned


def run_learning(job: LearnJob, scheduler: str | None) -> Learned:
    """Refuse a wrong call before any server starts, and then run the flow."""
    if job.evaluate:
        options.experiment(**job.evaluate.model_dump())
    store = Store(job.store)
    check_learnable(store.table(job.target, boxes=False), job.finetune, job.report)
    return launch(learn_flow, job.model_copy(update={"store": store.url}), scheduler)
