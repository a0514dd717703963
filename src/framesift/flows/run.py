"""The whole loop as one flow run: video in, a selection and a report out."""

from dataclasses import dataclass

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.errors import BadValueError, SourceError
from framesift.execution.workers import Workers
from framesift.flows.stages import dask_workers, launch, may_start_early, stage
from framesift.reports.assessment import Assessment
from framesift.reports.evaluation import Evaluation
from framesift.storage.files import plain_url
from framesift.tasks.annotate.importing import Labelled, import_labels, read_rows
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.evaluate.report import Findings, check_destination, write_report
from framesift.tasks.ingest.ingest import Ingested, ingest, plan_ingest
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.select.priorities import read_scores
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import Selected, select_samples
from framesift.tasks.stream.replay import replay_stream
from framesift.tasks.train.training import Trained, train


class Job(BaseModel):
    sources: list[str] = Field(
        description="Video, images or features: files, folders or s3:// prefixes."
    )
    request: Request = Field(description="The budget, the strategy and the limits.")
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    labels: str | None = Field(None, description="A file of labels to import.")
    fps: float = Field(1, description="Frames a second to consider.")
    embedder: str | None = Field(None, description="The store's own, or else resnet18.")
    setup: Setup = Field(Setup(), description="Cameras, crops and where labels are found.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")
    note: str = Field("", description="A line for the top of the report.")


@dataclass(frozen=True)
class Outcome:
    ingested: Ingested
    labelled: Labelled | None
    selected: Selected
    streamed: list[str]
    trained: Trained | str  # or why there is none
    assessment: Assessment | str
    evaluation: Evaluation | str
    report: str


@may_start_early
def ingest_sources(job: Job, workers: Workers) -> Ingested:
    return ingest(job.sources, job.store, job.fps, job.embedder, workers, job.setup)


@flow(name="framesift-run", persist_result=False)
def run_flow(job: Job, scheduler: str | None = None) -> Outcome:
    """Pick the frames of some video that are worth labelling, and report on them."""
    store, request = job.store, job.request
    with dask_workers(scheduler) as workers:
        ingested = stage(ingest_sources)(job, workers)
        if not (only := frozenset(ingested.source_ids)):
            first = ingested.failed[0] if ingested.failed else None
            cause = f"{first.source}: {first.reason}" if first else "none of the files is video"
            raise SourceError(f"there is no video to pick from: {cause}")
        labelled = stage(import_labels)(job.labels, store) if job.labels else None
        selected = stage(select_samples)(store, request, workers, only)
        if selected.selection is None:
            cause = "fits the budget" if selected.pool else "of these sources is left to pick"
            raise BadValueError(f"no frame {cause}")
        count, seed, scope = len(selected.samples), request.seed, (request.patterns, request.since)
        streamed = stage(replay_stream)(store, count, seed, workers, only, *scope)
        trained = stage(train)(store, seed, workers)
        experiment = Experiment(*scope, strategies=(request.strategy,), budget=count, seed=seed)
        evaluation = stage(evaluate)(store, experiment, workers, only)
        found = (trained if isinstance(trained, str) else trained.assessment), evaluation
        findings = Findings(
            selected.selection, True, *found, streamed, ingested.failed, job.note, only, *scope
        )
        written = stage(write_report)(store, findings, job.report, workers)
    create_markdown_artifact(written.markdown, "framesift-report", "The picks and their worth.")
    return Outcome(ingested, labelled, selected, streamed, trained, *found, written.url)


def run(job: Job, scheduler: str | None = None, workers: int | None = None) -> Outcome:
    """Run the flow, with a Prefect server and a Dask cluster of its own where none is given."""
    return launch(run_flow, _checked(job), scheduler, workers, first=ingest_sources)


def _checked(job: Job) -> Job:
    """Refuse a wrong call before any server starts, and make its paths absolute."""
    if job.request.packet:
        raise BadValueError("run picks single frames: use select for packets")
    if job.request.priority:
        read_scores(job.request.priority)
    if job.labels:
        read_rows(job.labels)
    check_destination(job.report)
    plan_ingest(job.sources, job.store, job.fps, job.embedder, job.setup)
    paths = {"sources": list(map(plain_url, job.sources)), "store": plain_url(job.store)}
    return job.model_copy(update={**paths, "setup": job.setup.absolute()})
