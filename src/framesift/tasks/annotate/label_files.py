"""Read a label file, folder or zip from disk or S3, with size limits. Zips are read in memory."""

import posixpath
import zlib
from collections.abc import Callable
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from framesift.errors import BadValueError
from framesift.formats.formats import FORMATS, read_bundle, read_file, text_of
from framesift.formats.label_table import LABELS, read_label_table
from framesift.formats.rows import LabelRow
from framesift.formats.yolo import NAME_LISTS, STARTS_AS_BOXES
from framesift.storage.files import filesystem, plain_url, reaching

LARGEST_FILE = 256 * 2**20  # or all the text in a folder or zip, unpacked
TEXT = (".json", ".xml", ".txt", ".csv", ".tsv", ".yaml", ".yml", ".names", ".labels")


def read_rows(
    file: str, kind: tuple[str, ...] = LABELS, field: str | None = None
) -> list[LabelRow]:
    """Return the rows with a label or boxes. Another `kind` reads that column of a CSV instead."""
    url = plain_url(file)
    with reaching(url):
        if not filesystem(url).exists(url):
            raise BadValueError(f"there is no {kind[0]} file {url}: check the path")
        if kind == LABELS:
            rows = _labels(url, field)
        else:
            text_of(data := _read_bytes(url), url)
            rows = read_label_table(data, url, kind)
    if not rows:
        raise BadValueError(f"{url} has no row with a {kind[0]}: fill some in, and save it again")
    return rows


def _labels(url: str, field: str | None) -> list[LabelRow]:
    files, (folder, name) = filesystem(url), posixpath.split(url)
    if files.isdir(url):
        return _folder(url, field)
    if name.lower().endswith((".yaml", ".yml")):
        return _folder(folder, field)
    with files.open(url, "rb") as stream:
        if stream.read(4) == b"PK\3\4":
            try:
                return _zip(ZipFile(stream), url, field)
            except (BadZipFile, zlib.error, EOFError) as error:
                raise BadValueError(f"{url} is damaged ({error}): export it again") from None
    data = _read_bytes(url)
    if name.lower().endswith(".txt") and STARTS_AS_BOXES.match(text_of(data, url)):
        return _folder(
            folder, field, lambda file: file == name or NAME_LISTS.fullmatch(file), depth=1
        )
    return read_file(data, url, field)


def _read_bytes(url: str) -> bytes:
    _check_size(filesystem(url).size(url), url)
    with filesystem(url).open(url, "rb") as stream:
        return stream.read()


def _check_size(size: int, url: str) -> None:
    if size > LARGEST_FILE:
        raise BadValueError(f"{url} holds more than {LARGEST_FILE >> 20} MiB of labels: split it")


def _folder(
    url: str, field: str | None, wanted: Callable[[str], object] = bool, depth: int | None = None
) -> list[LabelRow]:
    sizes = {name: size for name, size in sizes_under(url, depth).items() if wanted(name)}
    return _bundle(url, sizes, lambda name: _read_bytes(f"{url}/{name}"), field)


def sizes_under(url: str, depth: int | None = None) -> dict[str, int]:
    """Return the size of each file in a folder, by relative path. Hidden files are skipped."""
    with reaching(url):
        found = filesystem(url).find(url, maxdepth=depth, detail=True)
    start = len(url.split("://")[-1].rstrip("/")) + 1
    return _visible({path[start:]: about["size"] for path, about in found.items()})


def _visible(sizes: dict[str, int]) -> dict[str, int]:
    return {
        name: sizes[name]
        for name in sorted(sizes)
        if not (name.endswith("/") or "/." in f"/{name}".replace("/./", "/").replace("/../", "/"))
    }


def _zip(archive: ZipFile, url: str, field: str | None) -> list[LabelRow]:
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
    return _bundle(url, sizes, read, field)


def _bundle(
    url: str, sizes: dict[str, int], read: Callable[[str], bytes], field: str | None
) -> list[LabelRow]:
    _check_size(sum(size for name, size in sizes.items() if name.lower().endswith(TEXT)), url)
    if rows := read_bundle(sizes, read, field):
        return rows
    raise BadValueError(f"{url} holds no labels: give {FORMATS}")
