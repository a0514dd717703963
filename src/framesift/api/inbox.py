"""The folder or S3 prefix where video and label files arrive."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from framesift.errors import BadValueError
from framesift.storage.files import S3, filesystem, plain_url, reaching
from framesift.tasks.ingest.discovery import SourceFile, discover, suffix_of
from framesift.tasks.ingest.settling import is_being_written

LABEL_SUFFIXES = (".csv", ".json", ".tsv", ".xml", ".zip")
CLOSED_SECONDS = 10  # a recorder may hold its writes back for some seconds
STALLED_SECONDS = 3600  # older files are not opened at each listing to ask who writes them


@dataclass(frozen=True)
class Arrivals:
    sources: list[SourceFile]
    labels: list[SourceFile]


def list_inbox(inbox: str, apart: Iterable[str | None]) -> Arrivals:
    """Return the files that are no longer being written, less those in the folders `apart`."""
    url = plain_url(inbox)
    try:
        files = discover([url], also=LABEL_SUFFIXES)
    except BadValueError:
        if not _is_in_a_bucket(url):
            raise BadValueError(f"the inbox {url} does not exist: make it, or mount it") from None
        files = []  # S3 has no empty folders
    folders = (f"{plain_url(folder)}/" for folder in apart if folder)
    inside = tuple(folder for folder in folders if not f"{url}/".startswith(folder))
    arrivals = Arrivals([], [])
    for file in files:
        if not file.url.startswith(inside) and _is_closed(file):
            is_labels = suffix_of(file.url) in LABEL_SUFFIXES
            (arrivals.labels if is_labels else arrivals.sources).append(file)
    return arrivals


def _is_closed(file: SourceFile) -> bool:
    if file.url.startswith(S3):  # an object appears whole
        return True
    age = abs(time.time() - file.modified)
    return age > STALLED_SECONDS or (age > CLOSED_SECONDS and not is_being_written(file.url))


def _is_in_a_bucket(url: str) -> bool:
    bucket = url.removeprefix(S3).partition("/")[0]
    with reaching(url):
        return url.startswith(S3) and filesystem(url).exists(bucket)
