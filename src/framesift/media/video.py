"""A video's frames and their times. Sampling and stills both read through here, so they agree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, dropwhile
from math import floor
from typing import IO

import av
from av.container import InputContainer
from av.format import Flags
from av.video.stream import VideoStream
from more_itertools import peekable

from framesift.media.container import decode, open_video, packets
from framesift.media.sparse import MissedError, first_of_each_tick, wanted_pictures

ZERO, MICROSECOND = Fraction(0), Fraction(1, 1_000_000)
WORTH_A_SEEK = 4  # seconds
LONGEST_PAUSE = 30 * 86_400  # seconds; a longer gap means that the clock was reset


@dataclass(frozen=True)
class Frame:
    time: Fraction  # seconds from the first frame
    picture: av.VideoFrame
    pixel_aspect: Fraction
    rate: Fraction  # the stream's usual frames a second


def has_display_times(container: InputContainer, stream: VideoStream) -> bool:
    """AVI stores none, and FFmpeg's guesses are out of order where there are B-frames."""
    return not (container.format.name == "avi" and stream.codec_context.has_b_frames)


def is_raw(container: InputContainer) -> bool:
    """Whether the file is a bare stream, with no timestamps."""
    name = container.format.name
    return Flags.no_timestamps in Flags(container.format.flags) or name.endswith("jpeg")


class Video:
    """`seekable` is the probe's finding that timestamps rise throughout and can be sought.

    `fps` takes the place of a raw stream's own rate.
    """

    def __init__(
        self, file: IO[bytes], seekable: bool = False, threads: int = 1, fps: Fraction | None = None
    ) -> None:
        self._file, self.seekable, self._threads, self._fps = file, seekable, threads, fps
        self._origin: Fraction | None = None  # the first frame's timestamp

    def sample(self, rate: Fraction, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Yield the first frame at or after each multiple of 1 / rate, from `start` to `stop`."""
        if self.seekable:
            with suppress(MissedError):
                for frame in self._sample_sparsely(rate, start, stop):
                    if (tick := floor(frame.time * rate)) >= start:
                        yield frame
                        start = tick + 1
                return
        due = start / rate
        for frame in self.frames(due):
            if frame.time >= due:
                tick = floor(frame.time * rate)
                if stop is not None and tick >= stop:
                    return
                yield frame
                due = (tick + 1) / rate

    def from_each(self, times: Iterable[Fraction]) -> Iterator[peekable[Frame]]:
        """For each of some rising times, give the frames from there on, to the microsecond."""
        frames: peekable[Frame] | None = None
        for time in times:
            due = max(ZERO, time - MICROSECOND)
            if not frames or (self.seekable and due - frames.peek().time > WORTH_A_SEEK):
                frames = peekable(self.frames(due))
            while frames and frames.peek().time < due:
                next(frames)
            yield frames

    def frames(self, start: Fraction = ZERO) -> Iterator[Frame]:
        """Yield frames in order of time, beginning at `start` or before it."""
        if self.seekable:
            for seek in _seeks(start):
                frames = self._read(seek + self._first_stamp())
                first = next(frames, None)
                if first and first.time <= start:
                    return chain([first], frames)
        return self._read(None)

    def _first_stamp(self) -> Fraction:
        if self._origin is None:
            next(self._read(None), None)
        return self._origin or ZERO

    def _sample_sparsely(self, rate: Fraction, start: int, stop: int | None) -> Iterator[Frame]:
        origin = self._first_stamp()
        for seek in [*(origin + time for time in _seeks(start / rate)), None]:
            with open_video(self._file, self._threads) as (container, stream):
                time_base = stream.time_base or Fraction(1)
                data = peekable(_packets_from(container, stream, seek))
                first = data.peek().pts if data else None
                if seek is None or (
                    first is not None and first * time_base <= origin + start / rate
                ):
                    marked = first_of_each_tick(
                        data, origin / time_base, time_base * rate, start, stop
                    )
                    traits = _pixel_aspect(stream), stream.guessed_rate or Fraction(25)
                    for picture in wanted_pictures(stream, marked):
                        yield Frame((picture.pts or 0) * time_base - origin, picture, *traits)
                    return

    def _read(self, seek: Fraction | None) -> Iterator[Frame]:
        with open_video(self._file, self._threads) as (container, stream):
            time_base = stream.time_base or Fraction(1)
            has_stamps = not is_raw(container)
            step = 1 / ((not has_stamps and self._fps) or stream.guessed_rate or Fraction(25))
            aspect = _pixel_aspect(stream)
            by_display = has_display_times(container, stream)
            origin = None if seek is None else self._origin
            previous = -step
            for packet in chain(_packets_from(container, stream, seek), [None]):
                for picture in decode(stream, packet):
                    stamp = picture.pts if by_display else picture.dts
                    time = previous + step
                    if stamp is not None and has_stamps:
                        if origin is None:
                            origin = self._origin = stamp * time_base - time
                        gap = stamp * time_base - origin - previous
                        if gap > 0 and (self.seekable or gap < LONGEST_PAUSE):
                            time = previous + gap
                        elif self.seekable:  # damage put a frame out of order
                            continue
                        else:  # the recorder's clock jumped: time goes on
                            origin = stamp * time_base - time
                    previous = time
                    yield Frame(time, picture, aspect, 1 / step)


def _seeks(start: Fraction) -> Iterator[Fraction]:
    """Yield ever earlier times, since a seek in a file with no index can land late."""
    lead = ZERO
    while lead < start:
        yield start - lead
        lead = 4 * lead + 2


def _packets_from(
    container: InputContainer, stream: VideoStream, stamp: Fraction | None
) -> Iterator[av.Packet[VideoStream]]:
    """Start at a key frame near a timestamp in seconds, or with None at the beginning."""
    if stamp is None:
        return packets(container, stream)
    try:
        container.seek(floor(stamp / (stream.time_base or 1)), stream=stream)
    except av.FFmpegError:
        return iter(())
    return dropwhile(lambda packet: not packet.is_keyframe, packets(container, stream))


def _pixel_aspect(stream: VideoStream) -> Fraction:
    stated = stream.sample_aspect_ratio or 0
    return Fraction(stated) if 1 / 4 <= stated <= 4 else Fraction(1)  # no camera has the others
