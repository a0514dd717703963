"""Train and evaluate, as a flow run."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.api import options
from framesift.api.learning import Learned, check_learnable, learn, require_trained
from framesift.api.store import Store
from framesift.flows.parameters import Detector, Experiment, keywords
from framesift.flows.stages import dask_workers, launch, stage


class LearnJob(BaseModel):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    target: str | None = Field(None, description="What to learn: classes, boxes, or your own name.")
    labels: str | None = Field(None, description="A file of labels to import first.")
    train: bool = Field(True, description="Store a new model. Without, only evaluate.")
    finetune: bool = Field(False, description="Train the network itself, and not only a head.")
    epochs: int = Field(10, ge=1, description="Passes over the labels, when fine-tuning.")
    detector: Detector = None
    experiment: Experiment = Field(Experiment(), description="The labelling to simulate.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")


@flow(name="framesift-learn", persist_result=False)
def learn_flow(job: LearnJob, scheduler: str | None = None) -> Learned:
    """Train a model on the store's labels, and report how many labels selection saved."""
    store, experiment = Store(job.store), options.experiment(**keywords(job.experiment))
    if job.labels:
        stage(Store.label)(store, job.labels, target=job.target)
    with dask_workers(scheduler) as workers:
        learned = learn(
            store.journal,
            store.table(store.learned_target(job.target)),
            experiment,
            workers,
            store_model=job.train,
            epochs=job.epochs if job.finetune else None,
            detector=options.named_detector(job.detector),
            report=job.report,
            stage=stage,
        )
    create_markdown_artifact(learned.markdown, "framesift-model", "The model and its worth.")
    return learned


def run_learning(job: LearnJob, scheduler: str | None) -> Learned:
    """Refuse a wrong call before any server starts, and then run the flow."""
    store, asked = Store(job.store), options.experiment(**keywords(job.experiment))
    table = store.table(store.learned_target(job.target))
    check_learnable(table, job.finetune, job.report, asked.labels_known)
    learned = launch(learn_flow, job.model_copy(update={"store": store.url}), scheduler)
    return require_trained(learned) if job.train else learned
