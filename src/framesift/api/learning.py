"""Labels in; a model, learning curves and their report out."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.reports.evaluation import Evaluation
from framesift.storage.files import plain_url
from framesift.storage.store import open_store
from framesift.tasks.annotate.importing import import_labels
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.evaluate.report import Findings, Written, check_destination, write_report
from framesift.tasks.train.assessment import assess_store
from framesift.tasks.train.finetuning import check_tunable
from framesift.tasks.train.labelled import MOST_CLASSES, lack_of_labels, training_rows
from framesift.tasks.train.training import Trained, train

EPOCHS = 10


class LearnJob(BaseModel):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    labels: str | None = Field(None, description="A file of labels to import first.")
    train: bool = Field(True, description="Store a new model. Without, only evaluate.")
    finetune: bool = Field(False, description="Train the network itself, and not only a head.")
    epochs: int = Field(EPOCHS, ge=1, description="Passes over the labels, when fine-tuning.")
    experiment: Experiment = Field(Experiment(), description="The labelling to simulate.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")

    def checked(self) -> "LearnJob":
        """Refuse a wrong call before any work starts, and make its paths absolute."""
        check_destination(self.report)
        table = open_store(self.store).table()
        if not self.labels and (lack := lack_of_labels(table, training_rows(table, 0))):
            raise BadValueError(
                f"there is nothing to learn from, because {lack}: a model needs labels of two "
                f"to {MOST_CLASSES:,} classes, from select, export and label"
            )
        if self.finetune:
            check_tunable(table)
        return self.model_copy(update={"store": plain_url(self.store)})


@dataclass(frozen=True)
class Learned:
    """A text in place of a result says why there is none."""

    trained: Trained | str
    assessment: Assessment | str
    evaluation: Evaluation | str
    report: Written


def learn(
    job: LearnJob, workers: Workers, stage: Callable[[Any], Any] = lambda step: step
) -> Learned:
    """`stage` wraps each step, which is how a flow makes it a Prefect task."""
    store, seed = job.store, job.experiment.seed
    if job.labels:
        stage(import_labels)(job.labels, store)
    if job.train:
        trained = stage(train)(store, seed, workers, job.epochs if job.finetune else None)
        assessment = trained if isinstance(trained, str) else trained.assessment
    else:
        trained, assessment = "none was asked for", stage(assess_store)(store, seed, workers)
    evaluation = stage(evaluate)(store, job.experiment, workers)
    name = f"evaluation-{datetime.now(UTC):%Y-%m-%dT%H%M%S}"
    name = name if isinstance(trained, str) else f"model-{trained.version}"
    findings = Findings(name, assessment=assessment, evaluation=evaluation)
    written = stage(write_report)(store, findings, job.report, workers)
    return Learned(trained, assessment, evaluation, written)
