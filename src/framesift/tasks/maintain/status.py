"""What a store holds, what failed, and what to do next."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from framesift.storage.catalogue import Catalogue
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.maintain.compaction import small_segments

MANY_SEGMENTS = 64  # small ones; ingest leaves fewer


@dataclass(frozen=True)
class Failure:
    source: str
    reason: str


@dataclass(frozen=True)
class Trained:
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
    labelled: int  # samples with a class, or marked with boxes
    classes: dict[str, int]  # samples of each
    boxes: dict[str, int]  # of each name
    selections: dict[str, int]  # picks of each
    awaiting: dict[str, int]  # picks with no label, of each selection that has some
    test_samples: int  # picked for the test set
    held_out: int  # samples that left the pool with them
    model: Trained | None
    failed: list[Failure]
    next: list[Step]


def status(store: str) -> Status:
    opened = open_store(store)
    table = opened.table()
    catalogue = table.catalogue
    codes, counts = np.unique(table.labels[table.labels >= 0], return_counts=True)
    is_labelled = table.labels >= 0
    is_labelled[table.rows_with(catalogue.boxes)] = True
    picks = {round_.id: table.rows_with(round_.samples) for round_ in catalogue.standing()}
    awaiting = {name: n for name, rows in picks.items() if (n := int((~is_labelled[rows]).sum()))}
    failed = [Failure(location.url, location.failure or "") for location in catalogue.failures()]
    trained = _trained(catalogue)
    return Status(
        store=opened.url,
        embedder=catalogue.embedder.name if catalogue.embedder else None,
        sources=len(table.source_ids),
        kinds=dict(Counter(catalogue.sources[source].kind for source in table.source_ids)),
        cameras=dict(Counter(map(catalogue.camera_of, table.source_ids))),
        forgotten=len(catalogue.forgotten),
        samples=len(table),
        labelled=int(is_labelled.sum()),
        classes={table.classes[code]: int(n) for code, n in zip(codes, counts, strict=True)},
        boxes=dict(Counter(box.name for boxes in catalogue.boxes.values() for box in boxes)),
        selections={name: len(rows) for name, rows in picks.items()},
        awaiting=awaiting,
        test_samples=sum(len(picks[round_.id]) for round_ in catalogue.standing() if round_.held),
        held_out=int(table.held_out().sum()),
        model=trained,
        failed=failed,
        next=[*_gathering(table, failed), *_learning(table, awaiting, trained), *_upkeep(table)],
    )


def _trained(catalogue: Catalogue) -> Trained | None:
    if (model := catalogue.model) is None:
        return None
    created, newer = model.created.isoformat(), len(catalogue.labels) - catalogue.learnt
    return Trained(model.method, created, list(model.classes), model.samples, newer)


def _gathering(table: SampleTable, failed: list[Failure]) -> Iterator[Step]:
    catalogue = table.catalogue
    unfinished = [
        source.id
        for source in map(
            catalogue.sources.__getitem__, catalogue.sources.keys() - table.source_ids
        )
        if source.kind != "stream" and catalogue.source_at(catalogue.name_of(source.id)) == source
    ]
    if unfinished:
        name = catalogue.name_of(min(unfinished))
        yield Step("ingest SOURCE", f"not every source is embedded yet, such as {name}")
    elif failed:
        yield Step("ingest SOURCE", "once the files that failed are mended or deleted")
    elif not len(table):
        yield Step("ingest SOURCE", "to add video, images or features")


def _learning(
    table: SampleTable, awaiting: dict[str, int], model: Trained | None
) -> Iterator[Step]:
    if awaiting:
        latest = next(reversed(awaiting))
        yield Step(f"export {latest} --to DIR", "to label its picks")
        yield Step("label FILE", "to bring the labels back")
    if model and not model.newer_labels:
        yield Step("predict", "for the model's class of each frame")
    elif len(np.unique(table.labels[(table.labels >= 0) & ~table.held_out()])) > 1:
        yield Step("train", "to learn from the newer labels" if model else "for a first model")
    is_offered = ~table.held_out()
    is_offered[table.taken()] = False
    if is_offered.any() and not awaiting:
        yield Step("select --budget 50", "to pick frames to label")


def _upkeep(table: SampleTable) -> Iterator[Step]:
    if (small := len(small_segments(table.catalogue))) >= MANY_SEGMENTS:
        yield Step("compact", f"to merge {small:,} small segments, which slow each command")
