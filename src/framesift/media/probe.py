"""Read a video's or image's metadata and digest, decoding at most a video's first frame."""

import hashlib
from collections import deque
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fractions import Fraction
from io import SEEK_END
from typing import IO

from framesift.errors import SourceError
from framesift.media.container import TOO_LARGE, open_video, packets
from framesift.media.images import describe_image
from framesift.media.pictures import upright_size
from framesift.media.sparse import REORDER
from framesift.media.video import Video, has_display_times, is_raw

# Containers in which a frame has the same timestamp however it is reached.
SEEKABLE = {"mov", "matroska", "mpegts", "flv", "avi"}
LONGEST_GAP = 600  # seconds; a longer one is more likely a jump of the clock
MATROSKA, MATROSKA_SEGMENT = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"
UNSET_YEARS = 1971  # a recorder with no clock writes 1904 or 1970


@dataclass(frozen=True, slots=True)
class Probe:
    digest: str
    size: tuple[int, int] | None = None  # of the upright frame
    started: datetime | None = None
    duration: Fraction = Fraction(0)
    seekable: bool = False
    own_fps: Fraction | None = None  # of a raw stream
    packets: int = 0
    packet_digest: str = ""
    prefix_digests: dict[int, str] = field(default_factory=dict)  # of the first n codec packets


def digest_of(file: IO[bytes]) -> str:
    if not file.seek(0, SEEK_END):
        raise SourceError("it is empty")
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def probe_image(file: IO[bytes]) -> Probe:
    return Probe(digest_of(file), *describe_image(file))


def probe(file: IO[bytes], prefixes: Collection[int] = ()) -> Probe:
    """`prefixes` are the codec packet counts of recordings that this file may have grown from."""
    size = file.seek(0, SEEK_END)
    if not size:
        raise SourceError("it is empty")
    if _stated_length(file) > size:
        raise SourceError("it is cut short: its header states a longer file")
    first = next(Video(file).frames(), None)
    if first is None:
        raise SourceError(f"none of its frames can be decoded: they are damaged, or {TOO_LARGE}")
    with open_video(file) as (container, stream):
        entries = stream.index_entries
        if len(entries) and entries[-1].pos + entries[-1].size > size:
            raise SourceError("it is cut short: its index lists frames past the end of the file")
        time_base = stream.time_base or Fraction(1)
        running = before_last = hashlib.sha256(b"%d" % first.picture.rotation)
        digests, clock = {}, _Clock(int(LONGEST_GAP / time_base))
        for packet in packets(container, stream):
            if clock.count in prefixes:
                digests[clock.count] = running.hexdigest()
            before_last = running.copy()
            running.update(packet)
            clock.add(packet.pts, packet.dts)
        seekable = (
            container.format.name.split(",")[0] in SEEKABLE
            and has_display_times(container, stream)
            and clock.is_steady
        )
        own_fps = first.rate if is_raw(container) else None
        started = _as_time(container.metadata.get("creation_time", ""))
    return Probe(
        digest=digest_of(file),
        size=upright_size(first),
        started=started,
        duration=clock.span * time_base if seekable else clock.count / first.rate,
        seekable=seekable,
        own_fps=own_fps,
        packets=clock.count - 1,
        packet_digest=before_last.hexdigest(),
        prefix_digests=digests,
    )


class _Clock:
    """Follows the packets' timestamps, in memory that does not grow with their number."""

    def __init__(self, longest_gap: int) -> None:
        self.count, self.span, self.is_steady = 0, 0, True
        self._longest_gap = longest_gap
        self._recent: deque[int] = deque(maxlen=REORDER)
        self._earliest, self._latest = 2**63, -(2**63)
        self._last_dts: int | None = None

    def add(self, pts: int | None, dts: int | None) -> None:
        self.count += 1
        if pts is None or pts in self._recent:
            self.is_steady = False
            return
        self._recent.append(pts)
        self._earliest, self._latest = min(self._earliest, pts), max(self._latest, pts)
        self.span = self._latest - self._earliest
        if dts is not None:
            if self._last_dts is not None and not 0 < dts - self._last_dts < self._longest_gap:
                self.is_steady = False
            self._last_dts = dts


def _stated_length(file: IO[bytes]) -> int:
    """A finished AVI or Matroska file states its length, which FFmpeg does not check. Else 0."""
    file.seek(0)
    head = file.read(256)
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length >= 2**31 - 1 else length  # some writers count the first 8 bytes too
    number = head.partition(MATROSKA_SEGMENT)[2]
    if head.startswith(MATROSKA) and number and number[0]:
        width = 9 - number[0].bit_length()
        unknown = 2 ** (7 * width) - 1
        length = int.from_bytes(number[:width]) & unknown
        return 0 if length == unknown else len(head) - len(number) + width + length
    return 0


def _as_time(text: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time.replace(tzinfo=time.tzinfo or UTC) if time.year >= UNSET_YEARS else None
