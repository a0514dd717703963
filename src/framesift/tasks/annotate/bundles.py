"""Open a file, folder or zip of boxes or labels, on disk or S3, within size limits.

Zips are read in memory.
"""

import posixpath
import zlib
from collections.abc import Callable, Collection
from typing import TypeVar
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from framesift.errors import BadValueError
from framesift.formats.formats import text_of
from framesift.formats.yolo import NAME_LISTS, STARTS_AS_BOXES
from framesift.storage.files import filesystem, reaching

LARGEST_FILE = 256 * 2**20  # or all the text in a folder or zip, unpacked
TEXT = (".json", ".xml", ".txt", ".csv", ".tsv", ".yaml", ".yml", ".names", ".labels")

T = TypeVar("T")
BundleReader = Callable[[Collection[str], Callable[[str], bytes]], T]  # takes names, and a `read`


def read_path(url: str, read_file: Callable[[bytes], T], read_bundle: BundleReader[T]) -> T:
    """A YOLO YAML stands for its folder, and a YOLO text file comes with its class names."""
    files, (folder, name) = filesystem(url), posixpath.split(url)
    if files.isdir(url):
        return _folder(url, read_bundle)
    if name.lower().endswith((".yaml", ".yml")):
        return _folder(folder, read_bundle)
    with files.open(url, "rb") as stream:
        if stream.read(4) == b"PK\3\4":
            try:
                return _zip(ZipFile(stream), url, read_bundle)
            except (BadZipFile, zlib.error, EOFError) as error:
                raise BadValueError(f"{url} is damaged ({error}): export it again") from None
    data = read_bytes(url)
    if name.lower().endswith(".txt") and STARTS_AS_BOXES.match(text_of(data, url)):
        return _folder(
            folder, read_bundle, lambda file: file == name or NAME_LISTS.fullmatch(file), depth=1
        )
    return read_file(data)


def read_bytes(url: str) -> bytes:
    _check_size(filesystem(url).size(url), url)
    with filesystem(url).open(url, "rb") as stream:
        return stream.read()


def sizes_under(url: str, depth: int | None = None) -> dict[str, int]:
    """Return the size of each file in a folder, by relative path. Hidden files are skipped."""
    with reaching(url):
        found = filesystem(url).find(url, maxdepth=depth, detail=True)
    start = len(url.split("://")[-1].rstrip("/")) + 1
    return _visible({path[start:]: about["size"] for path, about in found.items()})


def _check_size(size: int, url: str) -> None:
    if size > LARGEST_FILE:
        raise BadValueError(f"{url} holds more than {LARGEST_FILE >> 20} MiB of labels: split it")


def _folder(
    url: str,
    read_bundle: BundleReader[T],
    wanted: Callable[[str], object] = bool,
    depth: int | None = None,
) -> T:
    sizes = {name: size for name, size in sizes_under(url, depth).items() if wanted(name)}
    _check_size(_text_size(sizes), url)
    return read_bundle(sizes, lambda name: read_bytes(f"{url}/{name}"))


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {
        name: sizes[name]
        for name in sorted(sizes)
        if not (name.endswith("/") or "/." in f"/{name}".replace("/./", "/").replace("/../", "/"))
    }


def _zip(archive: ZipFile, url: str, read_bundle: BundleReader[T]) -> T:
    members = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    if members.keys() & {"[Content_Types].xml", "content.xml"}:
        raise BadValueError(f"{url} is a workbook: save its sheet as CSV")

    def read(name: str) -> bytes:
        member = members[name]
        # zipfile decompresses other methods without a limit, whatever size the member declares.
        if member.flag_bits & 1 or member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise BadValueError(f"{url} has a password or an unusual compression: unpack it")
        _check_size(member.file_size, url)  # an image, whose size DOTA's pixels need
        with archive.open(member) as stream:
            return stream.read(member.file_size)

    sizes = _visible({name: member.file_size for name, member in members.items()})
    _check_size(_text_size(sizes), url)
    return read_bundle(sizes, read)


def _text_size(sizes: dict[str, int]) -> int:
    return sum(size for name, size in sizes.items() if name.lower().endswith(TEXT))
