"""The deployments of one store. prefect.yaml has the same ones, for a work pool."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

from prefect import Flow
from prefect.client.schemas.schedules import CronSchedule, IntervalSchedule
from pydantic import BaseModel
from tzlocal import get_localzone_name

from framesift.api.loop import class_target
from framesift.errors import BadValueError
from framesift.flows.compacting import CompactJob, compact_flow
from framesift.flows.events import FILES_ARRIVED, LABELS_ARRIVED, trigger
from framesift.flows.federated import FederatedJob, federated_flow
from framesift.flows.ingesting import IngestJob, ingest_flow
from framesift.flows.learning import LearnJob
from framesift.flows.retraining import train_flow
from framesift.flows.selecting import SelectJob, select_flow

COMPACT_EVERY = timedelta(hours=1)


@dataclass(frozen=True)
class Deployment:
    flow: Flow[..., Any]
    job: BaseModel
    lane: str  # the runs of one lane wait for one another
    schedules: list[Any] = field(default_factory=list)
    triggers: list[Any] = field(default_factory=list)


def deployments(
    ingest: IngestJob | None, select: SelectJob, cron: str, sweep: timedelta
) -> list[Deployment]:
    store = select.store
    learning = LearnJob.model_validate(select.model_dump(include={"store", "target", "detector"}))
    federated = {"store": store, "target": class_target(select.target)}
    try:
        rounds = CronSchedule(cron=cron, timezone=get_localzone_name())
    except ValueError:
        raise BadValueError(f"`cron=` {cron!r} is not a schedule, such as '0 6 * * *'") from None
    compaction, labels = IntervalSchedule(interval=COMPACT_EVERY), trigger(LABELS_ARRIVED, store)
    found = [
        Deployment(select_flow, select, "select", [rounds]),
        Deployment(train_flow, learning, "learn", triggers=[labels]),
        Deployment(federated_flow, FederatedJob.model_validate(federated), "learn"),
        Deployment(compact_flow, CompactJob(store=store), "write", [compaction]),
    ]
    if ingest:
        sweeps, files = IntervalSchedule(interval=sweep), trigger(FILES_ARRIVED, store)
        found.append(Deployment(ingest_flow, ingest, "write", [sweeps], [files]))
    return found


def deployment_name(store: str) -> str:
    """Stores that share a Prefect server must not take one another's runs."""
    word = re.sub(r"\W+", "-", store.rpartition("/")[2])
    return f"{word}-{hashlib.sha256(store.encode()).hexdigest()[:6]}"
