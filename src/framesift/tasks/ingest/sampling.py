"""The sampled frames of a piece, as a network takes them, and which of them are junk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from io import BytesIO
from itertools import groupby
from math import ceil, floor

import numpy as np

from framesift.media.change import has_changed
from framesift.media.images import read_image
from framesift.media.junk import junk_in
from framesift.media.junk_causes import Junk
from framesift.media.pictures import Converter, estimated_bytes, shortest_side
from framesift.media.tears import Neighbours, cells_of, with_nearest
from framesift.media.video import Frame
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, MILLISECOND, Location
from framesift.tasks.ingest.crops import WHOLE
from framesift.tasks.ingest.discovery import reading
from framesift.tasks.ingest.pieces import PieceJob, ticks_per_piece
from framesift.tasks.ingest.registration import failure
from framesift.tasks.ingest.source_frames import frames_at, neighbours_in, video_of


@dataclass(frozen=True, slots=True)
class SampledFrame:
    time: int
    square: np.ndarray | None  # None: nothing has changed since the last frame that had one
    bytes: int
    junk: Junk


def sampled_frames(
    job: PieceJob, folder: Folder, converter: Converter, side: int, threads: int
) -> Iterator[SampledFrame | Location]:
    """End with a location if the file fails. Faults of the network never pass through here."""
    rate, frames = Fraction(job.piece.rate), _frames(job, folder, side, threads)

    def stretch(sample: tuple[int, Frame]) -> int:
        """Comparing starts afresh wherever a piece can start, so no row depends on the split."""
        return floor(sample[1].time * rate) // ticks_per_piece(rate)

    try:
        if job.source.kind == "image" or job.stills:
            yield from (
                _sampled(job, *sample, converter, side, job.source.size) for sample in frames
            )
            return
        with neighbours_in(job.file, job.source) as neighbours:
            for _, samples in groupby(frames, stretch):
                yield from _with_tears(_compared(job, samples, converter, side), neighbours)
    except Exception as error:
        yield failure(job.file, error)


def _sampled(
    job: PieceJob,
    time: int,
    frame: Frame,
    converter: Converter,
    side: int,
    size: tuple[int, int] | None = None,
) -> SampledFrame:
    square = converter.square(frame, side, job.piece.crop)
    junk = junk_in(square, shortest_side(frame, job.piece.crop))
    return SampledFrame(time, square, estimated_bytes(frame, square, size), junk)


def _compared(
    job: PieceJob, samples: Iterable[tuple[int, Frame]], converter: Converter, side: int
) -> Iterator[tuple[SampledFrame, Frame, np.ndarray]]:
    """Yield each sample with its frame and its cells."""
    reference = None
    for time, frame in samples:
        outline = converter.outline(frame, job.piece.crop)
        if reference is None or has_changed(reference, outline):
            reference, sampled = outline, _sampled(job, time, frame, converter, side)
            assert sampled.square is not None
            yield sampled, frame, (cells := cells_of(sampled.square))
        else:
            yield replace(sampled, time=time, square=None), frame, cells


def _with_tears(
    samples: Iterable[tuple[SampledFrame, Frame, np.ndarray]], neighbours: Neighbours
) -> Iterator[SampledFrame]:
    for (sampled, frame, cells), nearest in with_nearest(samples):
        is_torn = not sampled.junk and neighbours.is_torn(frame, cells, [at[2] for at in nearest])
        yield replace(sampled, junk=Junk.TORN) if is_torn else sampled


def _frames(job: PieceJob, folder: Folder, side: int, threads: int) -> Iterator[tuple[int, Frame]]:
    enough = ceil(side / min((job.piece.crop or WHOLE)[2:]))
    if job.stills:
        for time, name in zip(job.times, job.stills, strict=True):
            yield time, read_image(BytesIO(folder.read(name) or b""), enough)
        return
    with reading(job.file) as stream:
        if job.source.kind == "image":
            yield 0, read_image(stream, enough)
            return
        if times := job.times:
            yield from zip(
                times, map(next, frames_at(stream, job.source, times, threads)), strict=True
            )
            return
        piece, stored, last = job.piece, set((job.stored // MILLISECOND).tolist()), -1
        video = video_of(stream, job.source, threads)
        for frame in video.sample(Fraction(piece.rate), piece.start, piece.stop):
            time = round(frame.time * MICROSECONDS)
            if (millisecond := time // MILLISECOND) != last and millisecond not in stored:
                last = millisecond
                yield time, frame
