"""Reading a segment whole, and writing what is kept of some segments as one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from framesift.errors import DamageError
from framesift.storage.arrays import REMEDY, THREADS, filler, read_group, write_group
from framesift.storage.files import Folder
from framesift.storage.records import Part, Segment
from framesift.storage.snapshot import Snapshot

ARRAYS = ("features", "time", "bytes")  # every segment has these, and it may have more


def read_segment(folder: Folder, name: str, rows: int) -> dict[str, np.ndarray]:
    arrays = read_group(folder, name)
    for key in sorted({*ARRAYS, *arrays}):
        if key not in arrays or len(arrays[key]) != rows:
            url = folder.url_of(f"{name}/{key}")
            raise DamageError(f"{url} lacks the {rows:,} rows that were committed", REMEDY)
    return arrays


def rewrite(
    snapshot: Snapshot,
    segments: Sequence[Segment],
    keep: Callable[[Part], bool] = lambda _: True,
) -> list[Segment]:
    """Return the new segment, not yet committed, or none if nothing is kept.

    Its rows are in the order of the table, so that a pass over the store reads long runs.
    """
    parts = [part for segment in segments for part in segment.parts]
    kept = [at for at, part in enumerate(parts) if keep(part)]
    if not kept:
        return []
    folder, names = snapshot.folder, snapshot.names_of(part.source for part in parts)
    kept.sort(key=lambda at: (names[parts[at].source], parts[at].piece.start))
    starts = np.cumsum([0, *(part.rows for part in parts)])
    rows = np.concatenate([np.arange(starts[at], starts[at + 1]) for at in kept])
    with ThreadPoolExecutor(THREADS) as threads:
        sizes = {segment.name: snapshot.segments[segment.name] for segment in segments}
        groups = list(threads.map(partial(read_segment, folder), sizes, sizes.values()))
    examples = {key: values for group in groups for key, values in group.items()}
    arrays = {
        key: np.concatenate([_or_filled(group, key, example) for group in groups])[rows]
        for key, example in examples.items()
    }
    moved = tuple(Part(parts[at].source, parts[at].piece, parts[at].rows) for at in kept)
    return [Segment(write_group(folder, "segments", arrays), moved)]


def _or_filled(group: dict[str, np.ndarray], key: str, example: np.ndarray) -> np.ndarray:
    if key in group:
        return group[key]
    return np.full((len(group["time"]), *example.shape[1:]), filler(example.dtype), example.dtype)
