"""The steps of `run`, `federate` and `serve` that are no command of their own."""

from dataclasses import dataclass
from typing import Any

from framesift.api import options
from framesift.api.learning import Learned, Stage, learn
from framesift.api.notebook import Round
from framesift.api.store import Store
from framesift.errors import BadValueError, Failure
from framesift.execution.workers import Workers
from framesift.reports.federation import Federation
from framesift.storage.records import BOXES
from framesift.tasks.annotate.predictions import require_predictions
from framesift.tasks.detect.detection import Detected
from framesift.tasks.evaluate.evaluation import Experiment
from framesift.tasks.evaluate.report import Findings, check_destination
from framesift.tasks.federate.server import Network, enrol, federated_round, write_federation
from framesift.tasks.ingest.recipes import embedder_for
from framesift.tasks.ingest.setup import Setup as Setup
from framesift.tasks.select.for_boxes import detect_ahead
from framesift.tasks.select.request import Request
from framesift.tasks.select.rounds import round_target
from framesift.tasks.stream.replay import replay_stream


@dataclass(frozen=True)
class Federated:
    federation: Federation
    report: str
    markdown: str


def class_target(target: str | None) -> str | None:
    """Return where class labels go in a loop that picks for `target`. None is the default."""
    name = options.target_name(target)
    return None if name == BOXES else name


def check_run(store: Store, labels: str | None, report: str | None, **ingest: Any) -> None:
    """Refuse a wrong call before any server starts. `ingest` has the options of an ingest."""
    if labels:
        options.label_rows(labels, None)
    check_destination(report)
    plan = options.ingest_plan(**ingest)
    embedder_for(store.snapshot, plan.embedder)


def check_for_boxes(request: Request, predictions: str | None = None) -> None:
    """A loop's default target can change as labels come, so options for boxes must name theirs."""
    if (
        option := "`predictions=`" if predictions else request.box_option
    ) and request.target != BOXES:
        raise BadValueError(f'{option} needs `target="boxes"`')
    if predictions:
        if request.detector:
            raise BadValueError("give `detector=` or `predictions=`, and not both")
        require_predictions(predictions)


def detect_objects(
    store: Store, request: Request, predictions: str | None, workers: Workers, stage: Stage
) -> Detected | None:
    """Before a round for boxes, read the predictions or else detect on its shortlist."""
    if predictions:
        return stage(Store.detect)(store, predictions=predictions, scheduler=workers)
    if round_target(store.refresh().snapshot, request.target) == BOXES:
        stage(detect_ahead)(store.journal, request, workers)
    return None


def report_on_round(
    store: Store,
    round_: Round,
    request: Request,
    workers: Workers,
    stage: Stage,
    failed: list[Failure],
    note: str,
    report: str | None,
) -> tuple[list[str], Learned]:
    """Train and report. Also return the ids that the stream sampler would have picked."""
    assert round_.selection
    scope, seed = request.scope, request.seed
    table, count = store.refresh().table(round_.target), len(round_.samples)
    is_of_boxes = round_.target == BOXES  # the stream sampler knows nothing of objects
    streamed = [] if is_of_boxes else stage(replay_stream)(table, scope, count, seed, workers)
    findings = Findings(
        round_.selection, is_round=True, streamed=streamed, failed=failed, note=note, scope=scope
    )
    asked = Experiment(scope, (round_.strategy,), budget=count, seed=seed)
    learned = learn(
        store.journal,
        table,
        asked,
        workers,
        detector=request.detector,
        report=report,
        round_=findings,
        stage=stage,
    )
    return streamed, learned


def enrol_clients(store: Store, target: str | None, report: str | None, **rounds: Any) -> Network:
    check_destination(report)
    return enrol(store.table(target, boxes=False), **rounds)


def federate(
    store: Store, network: Network, report: str | None, workers: Workers, stage: Stage
) -> Federated:
    for _ in range(network.rounds):
        network = stage(federated_round)(network, workers)
    federation, written = stage(write_federation)(store.folder, network, report)
    return Federated(federation, written.url, written.markdown)
