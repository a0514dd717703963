"""Replay the stream sampler over stored frames, as a camera would have seen them."""

from collections.abc import Collection

import numpy as np

from framesift.selectors.running_centre import RunningCentre
from framesift.selectors.stream_sampler import StreamSampler
from framesift.storage.store import open_store
from framesift.tasks.offer import narrowed
from framesift.tasks.request import Request

BLOCK_ROWS = 8192


def replay_stream(
    store: str, request: Request, budget: int, only: Collection[str] | None = None
) -> list[str]:
    """Return the ids that it takes. Nothing is recorded, so they stay in the pool.

    Frames go by the clock if every source states its start. A file's date is too weak a guess
    to order by, so otherwise they go by name and time.
    """
    opened = open_store(store)
    table, sources = opened.table(), opened.journal.latest().sources
    rows = np.flatnonzero(narrowed(table, request, only))
    if all(sources[table.source_ids[number]].started for number in np.unique(table.sources[rows])):
        rows = rows[np.argsort(table.moments()[rows], kind="stable")]
    dim, taken = table.features.dim, []
    centre = RunningCentre(dim)
    sampler = StreamSampler(dim, budget, length=len(rows), seed=request.seed)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        taken += block[sampler.replay(centre(np.asarray(table.features[block])))].tolist()
    return [table.id_of(row) for row in taken]
