"""The Prefect events that wake deployments. A run finds its own work, so a lost one costs time."""

from datetime import timedelta

from prefect import get_client
from prefect.events import DeploymentEventTrigger, Event

FILES_ARRIVED, LABELS_ARRIVED = "framesift.files.arrived", "framesift.labels.arrived"
BURST = timedelta(seconds=10)


def emit(name: str, store: str, **payload: object) -> None:
    """Unlike `emit_event`, which queues it, this fails if the server does not take the event."""
    event = Event(event=name, resource={"prefect.resource.id": store}, payload=payload)  # type: ignore[arg-type]
    with get_client(sync_client=True) as client:
        client.request("POST", "/events", json=[event.model_dump(mode="json")])


def trigger(name: str, store: str) -> DeploymentEventTrigger:
    """Prefect drops the events `within` a window after the first, so the run waits for its end."""
    return DeploymentEventTrigger(
        name=name,
        expect={name},
        match={"prefect.resource.id": store},
        within=BURST,
        schedule_after=BURST,
    )
