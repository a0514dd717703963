"""A round of selection, with its stills, its report and its export."""

from prefect import flow
from prefect.artifacts import create_markdown_artifact
from prefect.states import Completed
from pydantic import Field

from framesift.api.scheduled_rounds import deliver, note_finished, select_once, unfinished_rounds
from framesift.api.store import Store
from framesift.flows.parameters import Request, keywords
from framesift.flows.stages import dask_workers
from framesift.flows.unattended import is_automatic, merge_overdue_runs, patient_stage, this_run


class SelectJob(Request):
    store: str = Field("framesift-store", description="A folder or an s3:// URL.")
    target: str | None = Field(None, description="What the picks will be labelled for.")
    exports: str | None = Field(None, description="Export the round to a folder under this one.")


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
        select_once(store, run, if_new, workers, **keywords(job, "store", "exports"))
    return unfinished_rounds(store)


def finish(job: SelectJob, selection: str, scheduler: str | None) -> str:
    with dask_workers(scheduler) as workers:
        written = deliver(store := Store(job.store), selection, job.exports, workers)
    create_markdown_artifact(written.markdown, "framesift-report", f"The picks of {selection}.")
    note_finished(store, selection)
    return written.url
