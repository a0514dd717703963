"""A video's frames and their times. Sampling and stills both read through here, so they agree."""

from collections.abc import Iterable, Iterator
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

ZERO, MICROSECOND = Fraction(0), Fraction(1, 1_000_000)
WORTH_A_SEEK = 4  # seconds


@dataclass(frozen=True)
class Frame:
    time: Fraction  # seconds from the first frame
    picture: av.VideoFrame
    pixel_aspect: Fraction
    rate: Fraction  # the stream's usual frames a second


def has_display_times(container: InputContainer, stream: VideoStream) -> bool:
    """AVI stores none, and FFmpeg's guesses are out of order where there are B-frames."""
    return not (container.format.name == "avi" and stream.codec_context.has_b_frames)


class Video:
    """`seekable` is the survey's finding that timestamps rise throughout and can be sought."""

    def __init__(self, file: IO[bytes], seekable: bool = False, threads: int = 1) -> None:
        self._file, self.seekable, self._threads = file, seekable, threads
        self._origin: Fraction | None = None  # the first frame's timestamp

    def sample(self, rate: Fraction, start: int = 0, stop: int | None = None) -> Iterator[Frame]:
        """Yield the first frame at or after each multiple of 1 / rate, from `start` to `stop`."""
        due = start / rate
        for frame in self.frames(due):
            if frame.time >= due:
                tick = floor(frame.time * rate)
                if stop is not None and tick >= stop:
                    return
                yield frame
                due = (tick + 1) / rate

    def from_each(self, times: Iterable[Fraction]) -> Iterator["peekable[Frame]"]:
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
        if start and self.seekable:
            if self._origin is None:
                next(self._read(None), None)
            lead = ZERO
            while lead < start:  # a seek in a file with no index can land late
                frames = self._read(start - lead)
                first = next(frames, None)
                if first and first.time <= start:
                    return chain([first], frames)
                lead = 4 * lead + 2
        return self._read(None)

    def _read(self, seek: Fraction | None) -> Iterator[Frame]:
        with open_video(self._file) as (container, stream):
            stream.codec_context.thread_count = self._threads
            stream.codec_context.thread_type = "AUTO"
            time_base = stream.time_base or Fraction(1)
            step = 1 / (stream.guessed_rate or Fraction(25))
            aspect = stream.sample_aspect_ratio or Fraction(1)
            is_raw = Flags.no_timestamps in Flags(container.format.flags)
            by_display = has_display_times(container, stream)
            data = packets(container, stream)
            origin = self._origin
            if seek is not None:
                try:
                    container.seek(floor((seek + (origin or 0)) / time_base), stream=stream)
                except av.FFmpegError:
                    return
                data = dropwhile(lambda packet: not packet.is_keyframe, data)
            previous = -step
            for packet in chain(data, [None]):
                for picture in decode(stream, packet):
                    stamp = picture.pts if by_display else picture.dts
                    time = previous + step
                    if stamp is not None and not is_raw:
                        if origin is None:
                            origin = self._origin = stamp * time_base - time
                        if (stamped := stamp * time_base - origin) > previous:
                            time = stamped
                        elif self.seekable:  # damage put a frame out of order
                            continue
                        else:  # the recorder's clock went back: time goes on
                            origin = stamp * time_base - time
                    previous = time
                    yield Frame(time, picture, aspect, 1 / step)
