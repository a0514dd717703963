"""Group samples into jobs, and read their frames at full size."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import TypeVar

import numpy as np
from more_itertools import chunked, constrained_batches, map_reduce

from framesift.errors import SourceError
from framesift.media.images import read_image
from framesift.media.pictures import Converter
from framesift.models.detectors.detections import Detections
from framesift.storage.files import Folder
from framesift.storage.records import Location, Source
from framesift.storage.samples import Samples, sample_id
from framesift.tasks.ingest.pieces import JOBS_PER_WORKER, SMALLEST_JOB
from framesift.tasks.ingest.source_frames import from_any_location, still_name

T = TypeVar("T")

LARGEST_JOB = 256  # frames. A job is committed whole, so it is what a kill can cost


@dataclass(frozen=True)
class SourceFrames:
    name: str
    source: Source
    locations: list[Location]  # where it has been seen
    times: list[int]  # rising
    given: list[Detections]  # for each time, if they come from a file of predictions


def frame_jobs(
    samples: Samples, rows: np.ndarray, given: Mapping[int, Detections], workers: int
) -> list[list[SourceFrames]]:
    """Cut rising rows into a few jobs for each worker."""
    size = int(np.clip(-(-len(rows) // (JOBS_PER_WORKER * workers)), SMALLEST_JOB, LARGEST_JOB))
    by_source = map_reduce(rows.tolist(), lambda row: samples.source_id(samples.sources[row]))
    snapshot = samples.snapshot
    sources, places = snapshot[Source].by_field(by_source), snapshot.places_of(by_source)
    names = snapshot.names_of(by_source)
    parts = (
        SourceFrames(
            name=names[source],
            source=sources[source],
            locations=places[source],
            times=samples.times[some].tolist(),
            given=[given[row] for row in some] if given else [],
        )
        for source, own in by_source.items()
        for some in chunked(own, size)
    )
    return list(map(list, constrained_batches(parts, size, get_len=lambda at: len(at.times))))


def with_frames(part: SourceFrames, folder: Folder, use: Callable[[Iterator[np.ndarray]], T]) -> T:
    """Give `use` the frames from a file that still holds them, or else from the store's stills."""
    converter = Converter()
    try:
        return from_any_location(
            part.source,
            part.locations,
            part.times,
            lambda each: use(converter.full_size(next(frames)) for frames in each),
        )
    except SourceError:
        names = [still_name(sample_id(part.source.id, time)) for time in part.times]
        if not all(map(folder.size, names)):
            raise
    return use(converter.full_size(read_image(BytesIO(folder.read(at) or b""))) for at in names)
