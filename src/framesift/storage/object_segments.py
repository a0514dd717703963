"""The Zarr groups of the `objects` space: some frames, and then their objects, frame by frame."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import numpy as np
from msgspec.structs import replace

from framesift.errors import DamageError
from framesift.storage.arrays import REMEDY, THREADS, open_array, open_group, write_group
from framesift.storage.files import Folder
from framesift.storage.layouts import id_key
from framesift.storage.records import ObjectSegment, Source
from framesift.storage.snapshot import Snapshot

# A source's key, microseconds, the source's `stated_fps` at the time, and how many objects.
OF_FRAMES = ("source", "time", "fps", "count")
OF_OBJECTS = ("box", "score", "class", "features")  # left, top, width, height, as shares

Arrays = dict[str, np.ndarray]


def stated_fps(source: Source) -> float:
    """Return the rate that a user gave a raw stream, or 0. Its frames' times depend on it."""
    return float(Fraction(source.source_fps or 0))


def write_objects(folder: Folder, like: ObjectSegment, arrays: Arrays) -> ObjectSegment:
    """Return the new segment, not yet committed. It is of the detector that `like` is of."""
    name = write_group(folder, "objects", arrays)
    return replace(like, name=name, frames=len(arrays["time"]), rows=len(arrays["score"]))


def read_objects(folder: Folder, segment: ObjectSegment) -> Arrays:
    arrays = open_group(folder, segment.name)
    lengths = dict.fromkeys(OF_FRAMES, segment.frames) | dict.fromkeys(OF_OBJECTS, segment.rows)
    for key in sorted(lengths.keys() - arrays.keys()):
        raise DamageError(f"{folder.url_of(segment.name)}/{key} is gone", REMEDY)
    return {key: arrays[key].read(0, length) for key, length in lengths.items()}


def read_columns(folder: Folder, segments: Sequence[ObjectSegment], key: str) -> list[np.ndarray]:
    """Read one array of each segment."""

    def read(segment: ObjectSegment) -> np.ndarray:
        length = segment.frames if key in OF_FRAMES else segment.rows
        return open_array(folder, f"{segment.name}/{key}").read(0, length)

    with ThreadPoolExecutor(THREADS) as threads:
        return list((map if folder.is_local else threads.map)(read, segments))


def holding_sources(snapshot: Snapshot, sources: Iterable[str]) -> list[ObjectSegment]:
    segments, keys = snapshot.object_segments, _keys(sources)
    owners = read_columns(snapshot.folder, segments, "source")
    return [at for at, own in zip(segments, owners, strict=True) if np.isin(own, keys).any()]


def superseded(snapshot: Snapshot) -> list[str]:
    """Return the segments whose every frame is in a newer one."""
    if len(snapshot.object_segments) < 2:
        return []
    return [name for name, counts in _counting_frames(snapshot).items() if not counts.any()]


def rewrite_objects(
    snapshot: Snapshot, segments: Sequence[ObjectSegment], without: Collection[str] = ()
) -> list[ObjectSegment]:
    """Write one detector's segments as one, or as none if no frame is kept.

    It drops the frames of some sources, and those that a newer segment has too.
    """
    counts = _counting_frames(snapshot)
    with ThreadPoolExecutor(THREADS) as threads:
        groups = list(threads.map(partial(read_objects, snapshot.folder), segments))
    arrays = {key: np.concatenate([group[key] for group in groups]) for key in groups[0]}
    frames = np.concatenate([counts[segment.name] for segment in segments])
    frames &= ~np.isin(arrays["source"], _keys(without))
    if not frames.any():
        return []
    objects = frames.repeat(arrays["count"])
    kept = {key: values[frames if key in OF_FRAMES else objects] for key, values in arrays.items()}
    newest = max(segments, key=lambda segment: segment.generation)
    return [write_objects(snapshot.folder, newest, kept)]


def _counting_frames(snapshot: Snapshot) -> Mapping[str, np.ndarray]:
    """Return for each segment whether each of its frames is in no newer one."""
    segments = snapshot.object_segments
    sources, times = (
        np.concatenate(read_columns(snapshot.folder, segments, key)) for key in ("source", "time")
    )
    order = np.lexsort((times, sources))
    counts = np.zeros(len(order), bool)
    counts[order] = np.r_[(np.diff(sources[order]) != 0) | (np.diff(times[order]) != 0), True]
    each = np.split(counts, np.cumsum([segment.frames for segment in segments])[:-1])
    return {segment.name: own for segment, own in zip(segments, each, strict=True)}


def _keys(sources: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(id_key, sources), np.uint64)
