"""What a store holds."""

from dataclasses import dataclass

import numpy as np

from framesift.storage.store import open_store


@dataclass(frozen=True)
class Failure:
    source: str
    reason: str


@dataclass(frozen=True)
class Status:
    store: str
    embedder: str | None
    sources: int
    samples: int
    labelled: int
    classes: dict[str, int]  # samples of each
    selections: dict[str, int]  # picks of each
    failed: list[Failure]


def status(store: str) -> Status:
    opened = open_store(store)
    table, catalogue = opened.table(), opened.journal.latest()
    codes, counts = np.unique(table.labels[table.labels >= 0], return_counts=True)
    return Status(
        opened.url,
        catalogue.embedder.name if catalogue.embedder else None,
        len(table.source_ids),
        len(table),
        int(counts.sum()),
        {table.classes[code]: int(count) for code, count in zip(codes, counts, strict=True)},
        {selection.id: len(selection.samples) for selection in catalogue.standing()},
        [Failure(location.url, location.failure or "") for location in catalogue.failures()],
    )
