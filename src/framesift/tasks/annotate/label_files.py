"""Read the rows of a label file, folder or zip from disk or S3."""

from collections.abc import Callable, Collection

from framesift.errors import BadValueError
from framesift.formats.formats import FORMATS, read_bundle, read_file, text_of
from framesift.formats.label_table import LABELS, read_label_table
from framesift.formats.rows import LabelRow
from framesift.storage.files import filesystem, plain_url, reaching
from framesift.tasks.annotate.bundles import read_bytes, read_path


def read_rows(
    file: str, kind: tuple[str, ...] = LABELS, field: str | None = None
) -> list[LabelRow]:
    """Return the rows with a label or boxes. Another `kind` reads that column of a CSV instead."""
    url = plain_url(file)

    def bundle(files: Collection[str], read: Callable[[str], bytes]) -> list[LabelRow]:
        if rows := read_bundle(files, read, field):
            return rows
        raise BadValueError(f"{url} holds no labels: give {FORMATS}")

    with reaching(url):
        if not filesystem(url).exists(url):
            raise BadValueError(f"there is no {kind[0]} file {url}: check the path")
        if kind == LABELS:
            rows = read_path(url, lambda data: read_file(data, url, field), bundle)
        else:
            text_of(data := read_bytes(url), url)
            rows = read_label_table(data, url, kind)
    if not rows:
        raise BadValueError(f"{url} has no row with a {kind[0]}: fill some in, and save it again")
    return rows
