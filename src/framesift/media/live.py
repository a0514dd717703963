"""Frames of a camera or a pipe, as they come. A reader that is too slow skips, and never lags."""

from __future__ import annotations

import time
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from fractions import Fraction
from math import floor
from queue import Full, Queue
from threading import Event, Thread

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from framesift.errors import SourceError
from framesift.media.container import decode, packets
from framesift.media.pictures import Converter
from framesift.media.tears import SLOWEST_RATE, is_torn, with_nearest
from framesift.media.video import Frame

SILENCE_SECONDS = 10.0  # after which a camera counts as gone
LATE_SECONDS = 1.0  # a frame that has waited this long is not sampled
FAR_BEHIND_SECONDS = 3.0  # after this long, decoding skips to the next key frame
LONGEST_STEP = 600  # seconds between frames; a longer one is a jump of the camera's clock
WAITING_PACKETS = 256

Arrival = tuple["av.Packet[VideoStream] | None", float]  # None ends the stream


class Connection:
    """One unbroken run of a stream. Errors never quote the URL."""

    def __init__(self, url: str, is_pipe: bool) -> None:
        try:
            self._container = av.open(
                url,
                container_options={"rtsp_flags": "prefer_tcp", "analyzeduration": "1000000"},
                metadata_errors="replace",
                timeout=None if is_pipe else SILENCE_SECONDS,
            )
        except av.ExitError:
            raise SourceError(f"it sent nothing for {SILENCE_SECONDS:g} seconds") from None
        except av.FFmpegError as error:
            raise SourceError(f"FFmpeg: {error.strerror}") from None
        streams = self._container.streams.video
        if not streams or streams[0].codec_context is None:
            self._container.close()
            raise SourceError("it has no video stream that FFmpeg can decode")
        self._stream = streams[0]
        # A recording has an end, and is read at the reader's pace.
        self.is_recording = bool(self._container.duration) and not is_pipe

    def sample(self, rate: Fraction) -> Iterator[tuple[Frame, float, bool]]:
        """Yield a frame for each 1 / rate seconds, when it came, and whether it is torn.

        To tell that, it waits for the next frame, unless the camera's frames are far apart.
        """
        is_slow, converter = (self._stream.guessed_rate or 25) < SLOWEST_RATE, Converter()
        with closing(self._decoded(rate)) as decoded:
            for (frame, came), nearest in (
                ((at, []) for at in decoded) if is_slow else with_nearest(decoded)
            ):
                if came is not None:
                    yield frame, came, is_torn(frame, [at for at, _ in nearest], converter, None)

    def _decoded(self, rate: Fraction) -> Generator[tuple[Frame, float | None]]:
        """Yield each frame, and for a sampled one when it came by the monotonic clock."""
        stream, waiting, done = self._stream, Queue[Arrival](WAITING_PACKETS), Event()
        usual, aspect = stream.guessed_rate or Fraction(25), stream.sample_aspect_ratio or 1
        time_base = stream.time_base or Fraction(1)
        Thread(target=_receive, args=(self._container, stream, waiting, done), daemon=True).start()
        began, now, due = time.monotonic(), -1 / usual, Fraction(0)
        stamp, dropped, is_decoding = None, 0, True
        try:
            while True:
                packet, came = waiting.get()
                # What comes faster than it plays, as from a file in a pipe, is not late.
                lag = 0 if self.is_recording else time.monotonic() - max(came, began + float(now))
                if packet and (lag > FAR_BEHIND_SECONDS or not (is_decoding or packet.is_keyframe)):
                    dropped, is_decoding = dropped + 1, False
                    continue
                if not is_decoding:
                    stream.codec_context.flush_buffers()
                    is_decoding = True
                for picture in decode(stream, packet):
                    step = 0 if None in (stamp, picture.pts) else (picture.pts - stamp) * time_base  # type: ignore[operator]
                    now += step if 0 < step < LONGEST_STEP else (1 + dropped) / usual
                    stamp, dropped = picture.pts, 0
                    if is_due := now >= due and lag <= LATE_SECONDS:
                        due = (floor(now * rate) + 1) / rate
                    yield Frame(now, picture, Fraction(aspect), usual), came if is_due else None
                if packet is None:
                    return
        finally:
            done.set()


def _receive(
    container: InputContainer, stream: VideoStream, waiting: Queue[Arrival], done: Event
) -> None:
    """Keep the socket drained while the reader works, and note when each packet came."""

    def enqueue(packet: av.Packet[VideoStream] | None) -> None:
        arrival = packet, time.monotonic()
        while not done.is_set():
            with suppress(Full):
                return waiting.put(arrival, timeout=0.1)
        return None

    with container:
        try:
            with suppress(av.FFmpegError):  # a disconnect or a timeout ends the stream
                for packet in packets(container, stream):
                    enqueue(packet)
                    if done.is_set():
                        break
        finally:
            enqueue(None)
            done.wait()  # the decoder belongs to the container
