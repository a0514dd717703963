"""Learn what a video file is, without decoding more than its first frame."""

import hashlib
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from io import SEEK_END
from typing import IO

import numpy as np

from framesift.errors import SourceError
from framesift.media.container import open_video, packets
from framesift.media.video import Video, has_display_times

# Containers in which a frame has the same timestamp however it is reached.
SEEKABLE = {"mov", "matroska", "mpegts", "flv", "avi"}
LONGEST_GAP = 600  # seconds; a longer one is more likely a jump of the clock


@dataclass(frozen=True)
class Survey:
    digest: str
    duration: Fraction
    seekable: bool
    packets: int
    packet_digest: str
    opening_digest: str | None  # of as many packets as were asked for
    started: datetime | None


def survey(file: IO[bytes], opening: int | None = None) -> Survey:
    """`opening` is the packet count of a recording that this file may have grown from."""
    digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    size = file.seek(0, SEEK_END)
    if not size:
        raise SourceError("it is empty")
    first = next(Video(file).frames(), None)
    if first is None:
        raise SourceError("none of its frames can be decoded")
    with open_video(file) as (container, stream):
        entries = stream.index_entries
        if len(entries) and entries[-1].pos + entries[-1].size > size:
            raise SourceError("it is cut short: its index lists frames past the end of the file")
        running = hashlib.sha256(b"%d" % first.picture.rotation)
        before_last, opening_digest = running.copy(), None
        shown, decoded = [], []
        for count, packet in enumerate(packets(container, stream)):
            if count == opening:
                opening_digest = running.hexdigest()
            before_last = running.copy()
            running.update(packet)
            shown.append(packet.pts)
            if packet.dts is not None:
                decoded.append(packet.dts)
        time_base = stream.time_base or Fraction(1)
        seekable = (
            container.format.name.split(",")[0] in SEEKABLE
            and has_display_times(container, stream)
            and None not in shown
            and len(set(shown)) == len(shown)
            and all(0 < gap < LONGEST_GAP / time_base for gap in set(np.diff(decoded).tolist()))
        )
        duration = len(shown) / (stream.guessed_rate or Fraction(25))
        if seekable and shown:
            duration = int(np.ptp(np.array(shown))) * time_base
        started = _as_time(container.metadata.get("creation_time", ""))
    whole = len(shown) - 1
    return Survey(
        digest, duration, seekable, whole, before_last.hexdigest(), opening_digest, started
    )


def _as_time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
