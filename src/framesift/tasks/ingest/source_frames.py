"""Read the exact frames of some samples from their source's file, or fail."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from typing import IO, TypeVar

from more_itertools import peekable
from msgspec.structs import replace

from framesift.errors import SourceError, reason_of
from framesift.media.images import read_image
from framesift.media.tears import Neighbours
from framesift.media.video import Frame, Video
from framesift.storage.records import MICROSECONDS, Location, Source
from framesift.tasks.ingest.discovery import SourceFile, look_again, reading
from framesift.tasks.ingest.registration import holds_recording, probe_as

T = TypeVar("T")


def still_name(sample_id: str) -> str:
    """Return where in the store a sample's still is kept, once it has been picked."""
    return f"stills/{sample_id}.jpg"


def as_held(source: Source, location: Location) -> tuple[SourceFile, Source]:
    """Return the file at a location and its source. Raise if it no longer holds that source."""
    if source.kind == "stream":
        raise SourceError("it was a live stream, and the store has no still of this frame")
    file = look_again(SourceFile(location.url, kind=source.kind))
    if not file.stamp:
        raise SourceError("it is gone: ingest it from its new place")
    if (file.stamp, source.digest) == (location.stamp, location.digest):
        return file, source
    with reading(file) as stream:
        found = probe_as(source.kind, stream, [source.packets])
    if not holds_recording(found, source):
        raise SourceError(
            f"it holds another {'image' if source.kind == 'image' else 'recording'} now"
        )
    return file, replace(source, seekable=found.seekable)


def from_any_location(
    source: Source,
    locations: Sequence[Location],
    times: Sequence[int],
    use: Callable[[Iterator["peekable[Frame]"]], T],
) -> T:
    """Give `use` the `frames_at` some times, from the first location that still holds them."""
    reason = ""
    for location in locations:
        try:
            file, held = as_held(source, location)
            with reading(file) as stream:
                return use(frames_at(stream, held, times))
        except (SourceError, OSError) as error:
            reason = reason_of(error)
    raise SourceError(reason)


def video_of(stream: IO[bytes], source: Source, threads: int = 1) -> Video:
    fps = Fraction(source.source_fps) if source.source_fps else None
    return Video(stream, source.seekable, threads, fps)


@contextmanager
def neighbours_in(file: SourceFile, source: Source) -> Iterator[Neighbours]:
    """The file is opened only if a sample needs it."""
    with ExitStack() as opened:

        def open_video() -> Video:
            return video_of(opened.enter_context(reading(file)), source)

        with closing(Neighbours(open_video, source.crop)) as neighbours:
            yield neighbours


def frames_at(
    stream: IO[bytes], source: Source, times: Sequence[int], threads: int = 1
) -> Iterator["peekable[Frame]"]:
    """For each of some rising times in microseconds, yield the frames from that time on."""
    if source.kind == "image":
        yield peekable([read_image(stream)])
        return
    starts = [Fraction(time, MICROSECONDS) for time in times]
    video = video_of(stream, source, threads)
    for start, frames in zip(starts, video.from_each(starts), strict=True):
        if not (frames and abs(frames.peek().time - start) * MICROSECONDS < 1):
            raise SourceError("it no longer has a frame at the sample's time")
        yield frames
