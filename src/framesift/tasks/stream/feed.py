"""What `stream` reads: a file from start to end, or a camera or pipe for as long as it lasts."""

import hashlib
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from fractions import Fraction
from math import floor
from pathlib import Path

from framesift.errors import BadValueError, SourceError, reason_of
from framesift.execution.workers import cores
from framesift.media.live import Connection
from framesift.media.pictures import Converter
from framesift.media.secrets import without_secrets
from framesift.media.tears import cells_of_frame, with_nearest
from framesift.media.video import Frame
from framesift.storage.files import S3, plain_url
from framesift.storage.journal import Journal
from framesift.storage.records import MICROSECONDS, MILLISECOND, SOURCE_ID_LENGTH, Source
from framesift.tasks.ingest.crops import parse_crop
from framesift.tasks.ingest.discovery import discover, reading
from framesift.tasks.ingest.registration import register_one
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.ingest.source_frames import neighbours_in, video_of

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0  # seconds between tries to connect
FIRST_TRIES = 3  # for a camera that has never answered, whose URL may be wrong

# Each with its time in the source, in microseconds, and whether it is torn.
Frames = Iterator[tuple[Frame, int, bool]]


@dataclass(frozen=True)
class Feed:
    source: Source
    name: str  # with no password
    frames: Callable[[int], Frames]  # those after a time


def is_file(url: str) -> bool:
    """A named pipe or a device is live, though it has a path."""
    if url == "-" or url.startswith("pipe:"):
        return False
    if "://" in url.removeprefix("file://"):
        return url.lower().startswith(S3)
    try:
        mode = Path(plain_url(url)).stat().st_mode
    except OSError as error:
        raise BadValueError(f"{without_secrets('://' + url)[3:]}: {reason_of(error)}") from None
    return stat.S_ISREG(mode) or stat.S_ISDIR(mode)


def file_feed(journal: Journal, url: str, rate: Fraction, setup: Setup) -> Feed:
    """The file becomes the source that ingest would make of it, so its frames keep their ids."""
    files = discover([url])
    if [file.url for file in files] != [plain_url(url)]:
        raise BadValueError(f"{url} is a folder: stream one file, or use ingest and replay")
    file, source = register_one(journal, files[0], setup)
    if source.kind != "video":
        raise BadValueError(f"{url} is no video: use ingest and replay")

    def frames(after: int) -> Frames:
        start, converter = floor(after * rate / MICROSECONDS) + 1, Converter()
        with reading(file) as stream, neighbours_in(file, source) as neighbours:
            samples = video_of(stream, source, cores()).sample(rate, start)
            for (frame, cells), nearest in with_nearest(
                (at, cells_of_frame(at, converter, source.crop)) for at in samples
            ):
                is_torn = neighbours.is_torn(frame, cells, [others for _, others in nearest])
                yield frame, round(frame.time * MICROSECONDS), is_torn

    return Feed(source, file.url, frames)


def live_feed(
    journal: Journal,
    url: str,
    rate: Fraction,
    setup: Setup,
    duration: float | None,
    tell: Callable[[str], None],
) -> Feed:
    """A camera's frames go by the wall clock, and those of a pipe or a recording by their own."""
    is_pipe = "://" not in url.removeprefix("file://")
    if is_pipe:
        url = "pipe:0" if url == "-" else url if url.startswith("pipe:") else plain_url(url)
    name, started = without_secrets(url), datetime.now(UTC)
    digest = hashlib.sha256(
        repr((name, setup.camera, setup.crop and parse_crop(setup.crop))).encode()
    ).hexdigest()
    known = journal.latest()[Source].get(digest[:SOURCE_ID_LENGTH])
    if known and known.forgotten:
        raise BadValueError(f"{name} was forgotten: lift the ban with `forget(lift=True)`")
    source = known or Source(
        id=digest[:SOURCE_ID_LENGTH],
        digest=digest,
        duration=0,
        seekable=False,
        packets=0,
        packet_digest="",
        modified=started,
        started=started,
        kind="stream",
        camera=setup.camera or name,
    )

    def frames(after: int) -> Frames:
        # The wall clock is read once. A small computer's can jump, or start in the past.
        began, clock = time.monotonic(), (datetime.now(UTC) - source.modified).total_seconds()
        opening = max(round(clock * MICROSECONDS) if known else 0, after + MILLISECOND)
        until = began + (duration or float("inf"))
        for connection in _connections(url, is_pipe, known is not None, until, tell):
            has_own_clock = is_pipe or connection.is_recording
            for frame, came, is_torn in connection.sample(rate):
                elapsed = frame.time if has_own_clock else came - began
                if duration and elapsed >= duration:
                    return
                after = max(opening + round(elapsed * MICROSECONDS), after + MILLISECOND)
                yield frame, after, is_torn
            if has_own_clock:
                return

    return Feed(source, name, frames)


def _connections(
    url: str, is_pipe: bool, has_answered: bool, until: float, tell: Callable[[str], None]
) -> Iterator[Connection]:
    name, pause, tries, complaint = without_secrets(url), FIRST_PAUSE, 0, ""
    while (start := time.monotonic()) < until:
        try:
            connection = Connection(url, is_pipe)
        except SourceError as error:
            tries += 1
            if is_pipe or (tries >= FIRST_TRIES and not has_answered):
                raise SourceError(f"{name} cannot be opened: {error}") from None
            if has_answered and complaint != str(error):
                tell(f"{name} cannot be opened, and is tried until it can: {error}")
            complaint = str(error)
        else:
            has_answered, complaint = True, ""
            tell(f"Connected to {name}")
            yield connection
            tell(f"{name} dropped: connecting again")
            if time.monotonic() - start > pause:
                pause = FIRST_PAUSE
        time.sleep(max(0, min(pause, until - time.monotonic())))
        pause = min(2 * pause, LONGEST_PAUSE)
    if not has_answered:
        raise SourceError(f"{name} cannot be opened: {complaint}")
