"""Find the files that may be sources under the paths and prefixes that a user names."""

import mimetypes
import posixpath
import re
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import IO, Any, Literal

from framesift.errors import BadValueError
from framesift.storage.files import S3, filesystem, plain_url, reaching
from framesift.storage.header import HEADER
from framesift.storage.records import Source
from framesift.storage.samples import SAMPLE_ID
from framesift.storage.snapshot import Snapshot

Kind = Literal["video", "image", "features"]

VIDEO_SUFFIXES = frozenset(
    """.264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4
    .mpeg .mpg .mts .mxf .ogv .ps .ts .vob .webm .wmv""".split()  # noqa: SIM905
)
IMAGE_SUFFIXES = frozenset(
    """.avif .bmp .gif .heic .heif .jfif .jp2 .jpe .jpeg .jpg .pbm .pgm .png .pnm .ppm .tif .tiff
    .webp""".split()  # noqa: SIM905
)
FEATURE_SUFFIXES = frozenset({".npy", ".npz", ".zarr", ".csv", ".tsv", ".txt", ".parquet", ".pq"})
KINDS: dict[str, Kind] = {
    **dict.fromkeys(IMAGE_SUFFIXES, "image"),
    **dict.fromkeys(FEATURE_SUFFIXES, "features"),
}
UNFINISHED_SUFFIXES = frozenset({".part", ".partial", ".tmp", ".crdownload", ".filepart"})
SYSTEM_FOLDERS = frozenset(
    {"lost+found", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "__MACOSX"}
)
STORE_FOLDERS = frozenset(
    {"journal", "snapshots", "index", "segments", "objects", "models", "stills", "clips", "reports"}
)
ZARR = "zarr"  # the stamp of such a folder, which is read each time
ZARR_MARKS = frozenset({"zarr.json", ".zarray", ".zgroup"})
# What players and recorders add to a video's name, or use alone, for its thumbnail.
THUMBNAIL = re.compile(r"[-_. ]?(thumb|thumbnail|poster|preview|cover|fanart|folder)s?$")
S3_READING = {
    "block_size": 4 * 2**20,
    "cache_type": "blockcache",
    "cache_options": {"maxblocks": 8},
}

_known_types = mimetypes.MimeTypes()  # Python's own table, the same on every machine


@dataclass(frozen=True, slots=True)
class SourceFile:
    url: str
    stamp: str = ""  # changes whenever the file does
    modified: float = 0  # seconds since 1970
    expected: bool = True  # whether it should be a source, so that a failure to read it is reported
    kind: Kind = "video"


def discover(sources: Iterable[str], also: Collection[str] = ()) -> list[SourceFile]:
    """Return the files in order of URL, and those with the suffixes in `also`. No name is a glob.

    A file of features counts only if it is named itself: in a folder, a CSV is likelier labels.
    """
    found: dict[str, SourceFile] = {}
    for url in map(plain_url, sources):
        with reaching(url):
            try:
                info = filesystem(url).info(url)
            except FileNotFoundError:
                raise BadValueError(f"there is no file or folder {url}: check the path") from None
            if info["type"] != "directory":
                found[url] = _file(url, info)
                continue
            entries = _entries(url)
            if entries.keys() & ZARR_MARKS:
                found[url] = SourceFile(url, ZARR, time.time(), kind="features")
            else:
                found |= {file.url: file for file in _walk(url, entries, {info.get("ino")}, also)}
    return [found[url] for url in sorted(found)]


def without_exports(files: list[SourceFile], snapshot: Snapshot) -> list[SourceFile]:
    """Drop exported stills, which are named after samples, unless all are of another store."""
    named = [SAMPLE_ID.match(file.url, file.url.rfind("/") + 1) for file in files]
    known = snapshot[Source].by_field(match[1] for match in named if match)
    is_mixed = not all(match for file, match in zip(files, named, strict=True) if file.expected)
    return [
        file
        for file, match in zip(files, named, strict=True)
        if not (match and (is_mixed or match[1] in known))
    ]


def suffix_of(url: str) -> str:
    return posixpath.splitext(url)[1].lower()


def look_again(file: SourceFile) -> SourceFile:
    """Return the file as it is now. One that is gone has an empty stamp."""
    try:
        now = _file(file.url, filesystem(file.url).info(file.url), file.expected)
    except OSError:
        return replace(file, stamp="", modified=0)
    return replace(now, kind=file.kind)


@contextmanager
def reading(file: SourceFile) -> Iterator[IO[bytes]]:
    """Open a file, and fail afterwards if what was read is not what was listed."""
    options = S3_READING if file.url.startswith(S3) else {}
    with filesystem(file.url).open(file.url, "rb", **options) as stream:
        yield stream
    if look_again(file).stamp != file.stamp:
        raise OSError("it changed while it was being read")


def _entries(url: str) -> dict[str, dict[str, Any]]:
    listed = filesystem(url).ls(url, detail=True)
    below = (info for info in listed if info["name"].rstrip("/") != url.removeprefix(S3))
    return {posixpath.basename(info["name"]): info for info in below}


def _walk(
    url: str, entries: dict[str, dict[str, Any]], above: set[Any], also: Collection[str]
) -> Iterator[SourceFile]:
    if HEADER in entries:  # a store, which may share its folder with sources
        entries = {name: info for name, info in entries.items() if name not in STORE_FOLDERS}
    files = filesystem(url)
    videos = {name.lower() for name in entries if suffix_of(name) in VIDEO_SUFFIXES}
    videos |= {posixpath.splitext(name)[0] for name in videos}
    for name, info in entries.items():
        child, suffix = posixpath.join(url, name), suffix_of(name)
        if not name or name.startswith(".") or name in SYSTEM_FOLDERS or suffix == ".zarr":
            continue
        if info.get("islink") and files.exists(child):
            info = files.info(child)
        if info["type"] == "directory":
            inode = info.get("ino", child)
            # A link can lead back up.
            if inode not in above and not (videos and THUMBNAIL.fullmatch(name.lower())):
                try:
                    yield from _walk(child, _entries(child), {*above, inode}, also)
                except PermissionError:  # opening it fails too, which lists it with the cause
                    yield SourceFile(child, stamp="closed")
        elif info["type"] != "file" and not info.get("islink"):
            continue
        elif suffix in IMAGE_SUFFIXES:
            if not (videos and _is_thumbnail(name.lower().removesuffix(suffix), videos)):
                yield _file(child, info)
        elif suffix in also or _may_be_video(suffix):
            yield _file(child, info, suffix in VIDEO_SUFFIXES)


def _is_thumbnail(stem: str, videos: set[str]) -> bool:
    return stem in videos or (bare := THUMBNAIL.sub("", stem)) in videos or not bare


def _may_be_video(suffix: str) -> bool:
    """Recorders invent extensions, so an unknown one is worth a look."""
    if suffix in VIDEO_SUFFIXES:
        return True
    kind = _known_types.types_map[True].get(suffix, "video/")
    is_other = not kind.startswith(("video/", "application/octet-stream"))
    return not (is_other or suffix in UNFINISHED_SUFFIXES or suffix in FEATURE_SUFFIXES)


def _file(url: str, info: dict[str, Any], expected: bool = True) -> SourceFile:
    version = info.get("ETag") or f"{info['mtime']}:{info['created']}"
    modified = info["LastModified"].timestamp() if "LastModified" in info else info["mtime"]
    stamp, kind = f"{info['size']}:{version}", KINDS.get(suffix_of(url), "video")
    return SourceFile(url, stamp, modified, expected, kind)
