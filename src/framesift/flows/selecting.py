"""A round of selection, with its stills, its report and its export."""

from typing import Any

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed
from pydantic import BaseModel, Field

from framesift.api.scheduled_rounds import (
    deliver,
    note_finished,
    select_once,
    unfinished_rounds,
)
from framesift.api.store import Store
from framesift.flows.stages import dask_workers
from framesift.flows.unattended import is_automatic, merge_overdue_runs, patient_stage, this_run
from framesift.selectors.strategies import STRATEGIES


class SelectJob(BaseModel):
    store: str = Field(default="framesift-store", description="A folder or an s3:// URL.")
    budget: str = Field(default="50", description="A count (50), a share (1%) or a size (200MB).")
    target: str | None = Field(default=None, description="What the picks will be labelled for.")
    strategy: str = Field(
        default="auto", description="How to pick.", json_schema_extra={"enum": [*STRATEGIES]}
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same picks.")
    per_source: int | None = Field(
        default=None, ge=1, description="At most so many from one video."
    )
    per_camera: int | None = Field(
        default=None, ge=1, description="At most so many from one camera."
    )
    min_gap: str | None = Field(
        default=None, description="The least time between picks of one video: 5s."
    )
    since: str | None = Field(
        default=None, description="Only frames from then on: 2026-05-31, or 24h."
    )
    source: tuple[str, ...] = Field(
        default=(), description="Only paths with such a folder, name or glob."
    )
    priority: str | None = Field(
        default=None, description="A CSV of scores: higher is picked sooner."
    )
    packet: str | None = Field(
        default=None, description="Pick stretches of video of this length: 5s."
    )
    exports: str | None = Field(
        default=None, description="Export the round to a folder under this one."
    )

    def request(self) -> dict[str, Any]:
        return self.model_dump(exclude={"store", "exports"})


@flow(name="framesift-select", persist_result=False)
def select_flow(job: SelectJob, scheduler: str | None = None) -> object:
    """Pick frames and report on them. On a schedule, only if video has arrived since last time.

    Args:
        job: The budget, the strategy and the limits.
        scheduler: A Dask scheduler's address. With none, the run starts its own workers.
    """
    merge_overdue_runs()
    run = this_run()
    rounds = patient_stage(pick)(job, str(run.id), is_automatic(run), scheduler)
    reports = [patient_stage(finish)(job, round_, scheduler) for round_ in rounds]
    if not reports:
        return Completed(name="Idle", message="There is nothing new to pick from.")
    return Completed(message=f"Report: {', '.join(reports)}")


def pick(job: SelectJob, run: str, if_new: bool, scheduler: str | None) -> list[str]:
    """Return the new round if there is one, after any that a killed run left unfinished."""
    store = Store(job.store)
    with dask_workers(scheduler) as workers:
        select_once(store, run, if_new, workers, **job.request())
    return unfinished_rounds(store)


def finish(job: SelectJob, selection: str, scheduler: str | None) -> str:
    with dask_workers(scheduler) as workers:
        written = deliver(store := Store(job.store), selection, job.exports, workers)
    create_markdown_artifact(written.markdown, "framesift-report", f"The picks of {selection}.")
    note_finished(store, selection)
    return written.url
