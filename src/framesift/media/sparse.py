"""Decode only what some frames need. They come out with the pixels that a full decode gives."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from heapq import heappop, heappush

import av
from av.video.stream import VideoStream

from framesift.media.container import decode

REORDER = 32  # codec packets; no codec shows a frame further than this from where it is stored
MOST_WAITING = 1000  # codec packets
# Decoders that can tell, packet by packet, that no other frame references a frame.
SKIP_UNREFERENCED = {"h264", "hevc", "mpeg2video", "mpeg4"}

Marked = tuple["av.Packet[VideoStream]", bool]  # a packet, and whether its frame is wanted


class MissedError(Exception):
    """A wanted frame did not come out whole, as in a damaged file. Only a full decode will do."""


def first_of_each_tick(
    packets: Iterable[av.Packet[VideoStream]],
    origin: Fraction,
    pace: Fraction,
    start: int,
    stop: int | None,
) -> Iterator[Marked]:
    """Mark the packet with the earliest timestamp in each tick from `start` up to `stop`.

    Tick 0 begins at the timestamp `origin`, and `pace` is ticks to a unit of timestamps.
    """
    zero, (ticks, units) = round(origin), pace.as_integer_ratio()
    earliest: dict[int, int] = {}
    ahead: deque[av.Packet[VideoStream]] = deque()

    def tick_of(stamp: int) -> int:
        return (stamp - zero) * ticks // units

    def oldest() -> Marked:
        packet = ahead.popleft()
        return packet, earliest.get(tick_of(packet.pts or 0)) == packet.pts

    for packet in packets:
        if packet.pts is None:
            raise MissedError
        if stop is not None and packet.dts is not None and tick_of(packet.dts) >= stop:
            break
        tick = tick_of(packet.pts)
        if tick >= start and (stop is None or tick < stop):
            earliest[tick] = min(earliest.get(tick, packet.pts), packet.pts)
        ahead.append(packet)
        if len(ahead) > REORDER:
            yield oldest()
    while ahead:
        yield oldest()


def wanted_pictures(stream: VideoStream, marked: Iterable[Marked]) -> Iterator[av.VideoFrame]:
    codec = stream.codec_context
    can_skip = codec.name in SKIP_UNREFERENCED
    due: list[int] = []  # a heap of timestamps
    for packet, is_wanted in _needed(marked):
        if is_wanted and packet:
            heappush(due, packet.pts or 0)
        codec.skip_frame = "NONREF" if can_skip and not is_wanted else "DEFAULT"
        for picture in decode(stream, packet):
            if due and (picture.pts is None or picture.pts >= due[0]):
                if picture.pts != heappop(due) or picture.is_corrupt:
                    raise MissedError
                yield picture
        if packet is None:
            if due:
                raise MissedError
            codec.flush_buffers()


def _needed(marked: Iterable[Marked]) -> Iterator[tuple[av.Packet[VideoStream] | None, bool]]:
    """Leave out what lies between a wanted frame and the next key frame. None ends each run."""
    waiting: list[Marked] = []
    key: int | None = None  # the last key frame's place among those
    is_cut = False
    for packet, is_wanted in marked:
        if packet.is_keyframe:
            if key:
                del waiting[:key]
                is_cut = True
            key = len(waiting)
        waiting.append((packet, is_wanted))
        if is_wanted or len(waiting) > MOST_WAITING:
            # A frame that is shown before its key frame may reference earlier frames.
            if key and (packet.pts or 0) >= (waiting[key][0].pts or 0):
                del waiting[:key]
                is_cut = True
            if is_cut:
                yield None, False
            yield from waiting
            waiting, key, is_cut = [], None, False
    yield None, False
