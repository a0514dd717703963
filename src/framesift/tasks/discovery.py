"""Find the files that may be video under the paths and prefixes that a user names."""

import mimetypes
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Any

from framesift.errors import BadValueError
from framesift.storage.files import S3, filesystem, plain_url, reaching
from framesift.tasks.progress import announce

VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4
    .mpeg .mpg .mts .mxf .ogv .ps .ts .vob .webm .wmv""".split()  # noqa: SIM905
)
UNFINISHED_SUFFIXES = frozenset({".part", ".partial", ".tmp", ".crdownload", ".filepart"})
SYSTEM_FOLDERS = frozenset({"lost+found", "$RECYCLE.BIN", "System Volume Information", "@eaDir"})
QUIET_SECONDS = 2.0  # a file unchanged for this long is taken to be whole
PATIENCE_SECONDS = 30.0

_known_types = mimetypes.MimeTypes()  # Python's own table, the same on every machine


@dataclass(frozen=True)
class SourceFile:
    url: str
    stamp: str  # changes whenever the file does
    modified: float  # seconds since 1970
    expected: bool  # whether it should be video, so that failing to read it is worth a word


def discover(sources: Iterable[str]) -> list[SourceFile]:
    """Return the files in order of URL. No name is a glob."""
    found: dict[str, SourceFile] = {}
    for url in map(plain_url, sources):
        with reaching(url):
            try:
                info = filesystem(url).info(url)
            except FileNotFoundError:
                raise BadValueError(f"there is no file or folder {url}: check the path") from None
            files = (
                _walk(url, {info.get("ino")})
                if info["type"] == "directory"
                else [_file(url, info, True)]
            )
            found |= {file.url: file for file in files}
    return [found[url] for url in sorted(found)]


def look_again(file: SourceFile) -> SourceFile:
    """Return the file as it is now. One that is gone has an empty stamp."""
    try:
        return _file(file.url, filesystem(file.url).info(file.url), file.expected)
    except OSError:
        return replace(file, stamp="", modified=0)


def settle(files: list[SourceFile]) -> tuple[list[SourceFile], list[SourceFile]]:
    """Wait for files that are being written. Return those at rest, and those that never were."""
    settled = {file.url: file for file in files}
    on_disk = (file for file in files if not file.url.startswith(S3))  # an object appears whole
    busy = [file for file in on_disk if abs(time.time() - file.modified) < QUIET_SECONDS]
    deadline = time.monotonic() + PATIENCE_SECONDS
    while busy and time.monotonic() < deadline:
        announce("Waiting for files that are being written")
        newest = max(file.modified for file in busy)
        time.sleep(min(QUIET_SECONDS, max(0.1, newest + QUIET_SECONDS - time.time())))
        busy = [now for file in busy if (now := look_again(file)).stamp != file.stamp]
        settled |= {file.url: file for file in busy}
    for file in busy:
        del settled[file.url]
    return list(settled.values()), busy


@contextmanager
def reading(file: SourceFile) -> Iterator[IO[bytes]]:
    """Open a file, and fail afterwards if what was read is not what was listed."""
    with filesystem(file.url).open(file.url, "rb") as stream:
        yield stream
    if look_again(file).stamp != file.stamp:
        raise OSError("it changed while it was being read")


def _walk(url: str, above: set[Any]) -> Iterator[SourceFile]:
    files = filesystem(url)
    for info in files.ls(url, detail=True):
        child = S3 + info["name"] if url.startswith(S3) else info["name"]
        name = PurePosixPath(child)
        suffix = name.suffix.lower()
        is_hidden = name.name.startswith(".") or name.name in SYSTEM_FOLDERS
        if is_hidden or suffix == ".zarr" or child.rstrip("/") == url:
            continue
        if info.get("islink") and files.exists(child):
            info = files.info(child)
        if info["type"] == "directory":
            inode = info.get("ino", child)
            if inode not in above:  # a link can lead back up
                try:
                    yield from _walk(child, {*above, inode})
                except PermissionError:  # opening it fails too, which lists it with the cause
                    yield SourceFile(child, "closed", 0, True)
        elif (info["type"] == "file" or info.get("islink")) and _may_be_video(suffix):
            yield _file(child, info, suffix in VIDEO_SUFFIXES)


def _may_be_video(suffix: str) -> bool:
    """Recorders invent extensions, so an unknown one is worth a look."""
    if suffix in VIDEO_SUFFIXES:
        return True
    kind = _known_types.types_map[True].get(suffix, "video/")
    is_other = not kind.startswith(("video/", "application/octet-stream"))
    return not is_other and suffix not in UNFINISHED_SUFFIXES


def _file(url: str, info: dict[str, Any], expected: bool) -> SourceFile:
    version = info.get("ETag") or f"{info['mtime']}:{info['created']}"
    modified = info["LastModified"].timestamp() if "LastModified" in info else info["mtime"]
    return SourceFile(url, f"{info['size']}:{version}", modified, expected)
