"""Train and evaluate when labels have arrived."""

from prefect import flow
from prefect.states import Completed

from framesift.api.arrived_labels import note_trained, untrained_labels
from framesift.api.store import Store
from framesift.flows.learning import LearnJob, learn_flow
from framesift.flows.unattended import is_automatic, merge_overdue_runs, this_run


@flow(name="framesift-train", persist_result=False)
def train_flow(job: LearnJob, scheduler: str | None = None) -> object:
    """Train a model and report on it. After an event, only if labels are new.

    Args:
        job: The store, and how to train.
        scheduler: A Dask scheduler's address. With none, the run starts its own workers.
    """
    merge_overdue_runs()
    due = untrained_labels(store := Store(job.store), job.target)
    if is_automatic(this_run()) and not due:
        return Completed(name="Idle", message="No label is new.")
    learn_flow.fn(job, scheduler)  # not as a subflow, so that the report shows on this run
    if due:
        note_trained(store, *due)
    return Completed(message="The report is among the run's artifacts.")
