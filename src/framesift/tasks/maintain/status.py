"""What a store holds, what failed, and what to do next."""

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import numpy as np

from framesift.errors import Failure
from framesift.media.junk_causes import Junk
from framesift.storage.layouts import KEY
from framesift.storage.records import BOXES, CLASSES, Naming, Source
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.maintain.compaction import small_segments

MANY_SEGMENTS = 64  # small ones; ingest leaves fewer
LOOKED_UP = 1000  # of the sources that have no samples


@dataclass(frozen=True)
class ModelStatus:
    method: str
    created: str
    classes: list[str]
    samples: int
    newer_labels: int


@dataclass(frozen=True)
class Step:
    command: str
    reason: str


@dataclass(frozen=True)
class Status:
    store: str
    embedder: str | None
    sources: int
    kinds: dict[str, int]  # sources of each
    cameras: dict[str, int]  # sources of each
    forgotten: int
    samples: int
    junk: dict[str, int]  # samples, by cause
    unchecked: int  # frames that were stored before junk was looked for
    rejected: int  # picks
    labelled: int  # samples with a class, or marked with boxes, for any target
    target: str  # whose classes and model these are
    targets: dict[str, int]  # labelled samples of each
    classes: dict[str, int]  # samples of each
    boxes: dict[str, int]  # of each name
    objects: int  # that a detector found
    detected: int  # frames that it looked at
    selections: dict[str, int]  # picks of each
    awaiting: dict[str, int]  # picks with no label, of each selection that has some
    test_samples: int  # picked for the test set
    held_out: int  # samples that left the pool with them
    model: ModelStatus | None
    failed: list[Failure]
    next: list[Step]


def status(snapshot: Snapshot, target: str) -> Status:
    table = SampleTable(snapshot, target, by_name=False)
    rounds = {round_.id: round_ for round_ in snapshot.standing}
    names = {target, BOXES, *snapshot.labelled_targets, *map(snapshot.target_of, rounds.values())}
    tables = {name: table.for_target(name) for name in names}
    is_labelled = np.zeros(len(table), bool)
    for own in tables.values():
        is_labelled[own.annotated] = True
    picks = {name: table.picked(round_) for name, round_ in rounds.items()}
    unlabelled = {
        name: len(np.setdiff1d(rows, tables[snapshot.target_of(rounds[name])].annotated))
        for name, rows in picks.items()
    }
    awaiting = {name: count for name, count in unlabelled.items() if count}
    failed = [Failure(location.url, location.failure or "") for location in snapshot.failures]
    cameras, of_sources = table.source_cameras
    model, causes = _model(table), np.bincount(table.junk + 1, minlength=1)
    return Status(
        store=snapshot.folder.url,
        embedder=snapshot.embedder.name if snapshot.embedder else None,
        sources=len(table.source_keys),
        kinds=table.kind_counts(),
        cameras=dict(zip(cameras, np.bincount(of_sources).tolist(), strict=True)),
        forgotten=len(snapshot.forgotten),
        samples=len(table),
        junk={Junk(code).cause: n for code, n in enumerate(causes[1:].tolist()) if code and n},
        unchecked=0 if "features" in table.kind_counts() else int(causes[0]),
        rejected=sum(map(len, snapshot.rejected.values())),
        labelled=int(is_labelled.sum()),
        target=target,
        targets={name: len(tables[name].annotated) for name in snapshot.labelled_targets},
        classes={} if target == BOXES else _in_use(table),
        boxes=_in_use(tables[BOXES]),
        objects=sum(segment.rows for segment in snapshot.object_segments),
        detected=sum(segment.frames for segment in snapshot.object_segments),
        selections={name: len(rows) for name, rows in picks.items()},
        awaiting=awaiting,
        test_samples=sum(len(picks[name]) for name, round_ in rounds.items() if round_.held),
        held_out=int(table.held_out().sum()),
        model=model,
        failed=failed,
        next=[
            *_ingesting(table, failed),
            *_learning(table, awaiting, model),
            *_compacting(snapshot),
        ],
    )


def _in_use(table: SampleTable) -> dict[str, int]:
    return {name: count for name, count in table.class_counts().items() if count}


def _model(table: SampleTable) -> ModelStatus | None:
    if (model := table.model) is None:
        return None
    return ModelStatus(
        method=model.method,
        created=model.created.isoformat(),
        classes=list(dict.fromkeys(model.classes)),
        samples=model.samples,
        newer_labels=table.target.revision - model.revision,
    )


def _ingesting(table: SampleTable, failed: list[Failure]) -> Iterator[Step]:
    snapshot, unfinished = table.snapshot, list(table.snapshot.lacking)
    if table.registered > len(table.source_keys) + len(snapshot.forgotten):
        keys = snapshot[Source].scan([])[KEY].to_numpy()
        others = (f"{key:016x}" for key in keys[table.numbers_of(keys) < 0].tolist())
        unfinished += [source for source in others if source not in snapshot.forgotten]
    namings = snapshot[Naming].find(unfinished[:LOOKED_UP])
    held = snapshot.sources_at(naming.url for naming in namings)
    names = [at.url for at in namings if at.url in held and held[at.url].id == at.source]
    if names:
        yield Step("ingest SOURCE", f"not every source is embedded yet, such as {names[0]}")
    elif failed:
        yield Step("ingest SOURCE", "once the files that failed are mended or deleted")
    elif not len(table):
        yield Step("ingest SOURCE", "to add video, images or features")


def _learning(
    table: SampleTable, awaiting: dict[str, int], model: ModelStatus | None
) -> Iterator[Step]:
    is_offered, name = ~table.held_out(), table.target.name
    is_alone = set(table.snapshot.labelled_targets) <= {name} and name == CLASSES

    def step(command: str, reason: str) -> Step:
        return Step(command if is_alone else f"{command} --target {quote(name)}", reason)

    if awaiting:
        latest = next(reversed(awaiting))
        yield Step(f"export {latest} --to DIR", "to label its picks")
        yield step("label FILE", "to bring the labels back")
    if model and not model.newer_labels:
        found = "boxes in" if name == BOXES else "class of"
        yield step("predict", f"for the model's {found} each frame")
    elif np.count_nonzero(np.bincount(table.labels[is_offered] + 1)[1:]) > 1 or (
        name == BOXES and is_offered[table.annotated].any()
    ):
        yield step("train", "to learn from the newer labels" if model else "for a first model")
    is_offered[table.taken()] = False
    is_offered[table.rejected(table.snapshot.selections)] = False
    is_offered &= table.junk <= 0
    if is_offered.any() and not awaiting:
        yield step("select --budget 50", "to pick frames to label")


def _compacting(snapshot: Snapshot) -> Iterator[Step]:
    if (small := len(small_segments(snapshot))) >= MANY_SEGMENTS:
        yield Step("compact", f"to merge {small:,} small segments, which slow each command")
