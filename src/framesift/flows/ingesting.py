"""Bring a store up to date with an inbox: first its video, then its label files."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed
from pydantic import BaseModel, Field

from framesift.api.arrived_labels import import_arrived, untrained_labels
from framesift.api.inbox import list_inbox
from framesift.api.loop import class_target
from framesift.api.store import Store
from framesift.errors import Failure
from framesift.flows.events import LABELS_ARRIVED, emit
from framesift.flows.stages import dask_workers
from framesift.flows.unattended import is_automatic, merge_overdue_runs, patient_stage, this_run

if TYPE_CHECKING:
    from framesift.tasks.annotate.importing import Labelled
    from framesift.tasks.ingest.ingest import Ingested

LISTED = 100  # lines of a report


class IngestJob(BaseModel):
    inbox: str = Field(description="The folder or s3:// prefix where video and labels arrive.")
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    fps: float = Field(1, description="Frames a second to consider.")
    embedder: str | None = Field(None, description="The store's own, or else resnet18.")
    cameras: str | None = Field(None, description="A TOML file of settings for each camera.")
    target: str | None = Field(None, description="What the labels that arrive are for.")
    exports: str | None = Field(None, description="Passed over, if it lies in the inbox.")


@flow(name="framesift-ingest", persist_result=False)
def ingest_flow(job: IngestJob, scheduler: str | None = None) -> object:
    """Embed the inbox's new video, and import its new label files.

    Args:
        job: What to take in, and where to.
        scheduler: A Dask scheduler's address. With none, the run starts its own workers.
    """
    merge_overdue_runs()
    store = Store(job.store, create=True)
    # A bad file is news once, and not at every sweep.
    told = patient_stage(set_aside)(store) if is_automatic(this_run()) else set()
    ingested, labelled, refused = patient_stage(take_in)(store, job, scheduler)
    if patient_stage(untrained_labels)(store, job.target):
        emit(LABELS_ARRIVED, job.store)
    failed = [failure for failure in (*ingested.failed, *refused) if failure not in told]
    summary = (
        f"New frames: {ingested.samples:,}. New sources: {ingested.added:,}. "
        f"Label files: {len(labelled):,}. Set aside: {len(failed):,}."
    )
    if is_automatic(this_run()) and not (ingested.samples or labelled or failed):
        return Completed(name="Idle", message="Nothing is new.")
    report = "\n".join([summary, "", *list(_details(labelled, failed))[:LISTED]])
    create_markdown_artifact(report, "framesift-ingest", "What arrived.")
    return Completed(message=summary)


def set_aside(store: Store) -> set[Failure]:
    return {Failure(place.url, place.failure or "") for place in store.refresh().snapshot.failures}


def take_in(
    store: Store, job: IngestJob, scheduler: str | None
) -> "tuple[Ingested, dict[str, Labelled], list[Failure]]":
    arrivals, target = list_inbox(job.inbox, [job.store, job.exports]), class_target(job.target)
    with dask_workers(scheduler) as workers:
        options = job.model_dump(include={"fps", "embedder", "cameras"})
        ingested = store.ingest(
            job.inbox, files=arrivals.sources, target=target, scheduler=workers, **options
        )
    return ingested, *import_arrived(arrivals.labels, store, target)


def _details(labelled: "dict[str, Labelled]", failed: list[Failure]) -> Iterator[str]:
    for url, result in labelled.items():
        rows = f"Rows that matched: {result.rows:,}. Left out: {len(result.unmatched):,}."
        yield f"- {_text(url)}: {rows}"
        yield from (f"  - {_text(note)}" for note in result.notes)
    for failure in failed:
        yield f"- {_text(failure.source)} was set aside: {_text(failure.reason)}"
    for url, result in labelled.items():
        for row in result.unmatched:
            yield f"- {_text(url)}, line {row.row}: {_text(row.reason)}"


def _text(words: str) -> str:
    """Keep a user's words from being read as Markdown."""
    return "`" + re.sub(r"[`\s]", " ", words) + "`"
