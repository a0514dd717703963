"""Replay the stream sampler over stored frames, as a camera would have seen them."""

from collections.abc import Collection

import numpy as np

from framesift.selectors.running_centre import RunningCentre
from framesift.selectors.stream_sampler import StreamSampler
from framesift.storage.records import MICROSECONDS
from framesift.storage.store import open_store

BLOCK_ROWS = 8192


def replay_stream(
    store: str, budget: int, seed: int = 0, only: Collection[str] | None = None
) -> list[str]:
    """Return the ids that it takes. Nothing is recorded, so they stay in the pool.

    Frames go by wall-clock time if every source states its start, and else by name and time.
    """
    opened = open_store(store)
    table, sources = opened.table(only), opened.journal.latest().sources
    rows = np.flatnonzero(table.mask_of(only))
    starts = [sources[source].started for source in table.source_ids]
    clocks = np.array([start.timestamp() if start else np.nan for start in starts])
    moments = clocks[table.sources[rows]] + table.times[rows] / MICROSECONDS
    if not np.isnan(moments).any():
        rows = rows[np.argsort(moments, kind="stable")]
    dim = table.features.dim
    centre, sampler = RunningCentre(dim), StreamSampler(dim, budget, length=len(rows), seed=seed)
    taken = []
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        taken += block[sampler.replay(centre(np.asarray(table.features[block])))].tolist()
    return [table.id_of(row) for row in taken]
