"""Keep a store quick and small."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed
from pydantic import BaseModel, Field

from framesift.api.store import Store
from framesift.flows.unattended import is_automatic, merge_overdue_runs, patient_stage, this_run


class CompactJob(BaseModel):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")


@flow(name="framesift-compact", persist_result=False)
def compact_flow(job: CompactJob, scheduler: str | None = None) -> object:
    """Merge small segments, and clear what dead writers left.

    Args:
        job: The store.
        scheduler: Not used: the run does the work itself.
    """
    merge_overdue_runs()
    done = patient_stage(Store.compact)(Store(job.store))
    if is_automatic(this_run()) and not (done.merged or done.removed):
        return Completed(name="Idle", message="There is nothing to merge or clear.")
    summary = f"Segments merged: {done.merged:,}. Files cleared: {done.removed:,}."
    create_markdown_artifact(summary, "framesift-compact", "What was tidied.")
    return Completed(message=summary)
