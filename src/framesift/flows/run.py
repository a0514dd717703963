"""The whole loop as one flow run: video in, a selection and a report out."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from pydantic import BaseModel, Field

from framesift.api import options
from framesift.api.learning import Learned
from framesift.api.loop import (
    Setup,
    check_for_boxes,
    check_run,
    class_target,
    detect_objects,
    report_on_round,
)
from framesift.api.notebook import Round
from framesift.api.store import Store
from framesift.errors import BadValueError, SourceError
from framesift.execution.workers import Workers
from framesift.flows.parameters import Request, keywords
from framesift.flows.stages import dask_workers, launch, may_start_early, stage

if TYPE_CHECKING:
    from framesift.tasks.annotate.importing import Labelled
    from framesift.tasks.detect.detection import Detected
    from framesift.tasks.ingest.ingest import Ingested


class Job(BaseModel):
    sources: list[str] = Field(
        description="Video, images or features: files, folders or s3:// prefixes."
    )
    request: Request = Field(description="The budget, the strategy and the limits.")
    target: str | None = Field(None, description="What the picks and labels are for.")
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    labels: str | None = Field(None, description="A file of labels to import.")
    predictions: str | None = Field(None, description="For boxes: a file of your detector's.")
    fps: float = Field(1, description="Frames a second to consider.")
    embedder: str | None = Field(None, description="The store's own, or else resnet18.")
    setup: Setup = Field(Setup(), description="Cameras, crops and where labels are found.")
    report: str | None = Field(None, description="Where to write it, if not in the store.")
    note: str = Field("", description="A line for the top of the report.")

    def ingest_options(self) -> dict[str, Any]:
        return self.model_dump(include={"sources", "fps", "embedder"}) | asdict(self.setup)


@dataclass(frozen=True)
class Outcome:
    ingested: "Ingested"
    labelled: "Labelled | None"
    detected: "Detected | None"  # from a file of predictions
    selected: Round
    streamed: list[str]
    learned: Learned


@may_start_early
def ingest_sources(job: Job, workers: Workers) -> "Ingested":
    store, target = Store(job.store, create=True), class_target(job.target)
    return store.ingest(**job.ingest_options(), target=target, scheduler=workers)


@flow(name="framesift-run", persist_result=False)
def run_flow(job: Job, scheduler: str | None = None) -> Outcome:
    """Pick the frames of some video that are worth labelling, and report on them."""
    store = Store(job.store)
    with dask_workers(scheduler) as workers:
        ingested = stage(ingest_sources)(job, workers)
        if not ingested.source_ids:
            first = ingested.failed[0] if ingested.failed else None
            cause = f"{first.source}: {first.reason}" if first else "none of the files is video"
            raise SourceError(f"there is no video to pick from: {cause}")
        labelled: Any = job.labels and stage(Store.label)(store, job.labels, target=job.target)
        asked = keywords(job.request)
        asked.update(target=job.target, only=frozenset(ingested.source_ids))
        request = options.request(**asked)
        detected = detect_objects(store, request, job.predictions, workers, stage)
        selected = stage(Store.select)(store, **asked, scheduler=workers)
        if selected.selection is None:
            cause = "fits the budget" if selected.pool else "of these sources is left to pick"
            junk = f", and {selected.junk:,} are junk: see `keep_junk=`" * bool(selected.junk)
            raise BadValueError(f"no frame {cause}{junk}")
        streamed, learned = report_on_round(
            store, selected, request, workers, stage, ingested.failed, job.note, job.report
        )
    create_markdown_artifact(learned.markdown, "framesift-report", "The picks and their worth.")
    return Outcome(ingested, labelled or None, detected, selected, streamed, learned)


def run(jobs: list[Job], scheduler: str | None = None, workers: int | None = None) -> list[Outcome]:
    """Run the flow for each job, with one Prefect server and Dask cluster where none is given.

    The jobs have the same sources and store, and share one ingest.
    """
    first, *others = map(_checked, jobs)

    def flows(job: Job, address: str) -> list[Outcome]:
        return [run_flow(each, address) for each in (job, *others)]

    return launch(flows, first, scheduler, workers, first=ingest_sources)


def _checked(job: Job) -> Job:
    """Refuse a wrong call before any server starts."""
    request = options.request(**keywords(job.request), target=job.target)
    if request.packet:
        raise BadValueError("`run()` picks single frames: use `select(packet=...)` for packets")
    check_for_boxes(request, job.predictions)
    store = Store(job.store, create=True)
    check_run(store, job.labels, job.report, **job.ingest_options())
    return job.model_copy(update={"store": store.url})
