"""Whole-file reads and writes under one folder or S3 prefix. Nothing is ever seen half-written."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import fsspec

from framesift.errors import BadValueError, FramesiftError, StorageError, reason_of

S3 = "s3://"
CONFLICT_PAUSES = (0.1, 0.5)  # seconds: S3 answers 409 while a rival's write is still under way


def plain_url(url: str | os.PathLike[str]) -> str:
    """Return an absolute path or an s3:// URL, which means the same in every process."""
    text = os.fspath(url).removeprefix("file://")
    if not text:
        raise BadValueError("a path is empty: name a file, a folder or an s3:// URL")
    scheme, is_url, rest = text.partition("://")
    if not is_url:
        return os.path.abspath(Path(text).expanduser())  # noqa: PTH100 (keeps links as named)
    if scheme.lower() != "s3":
        raise BadValueError(f"{scheme}:// URLs are not supported: use a path or an s3:// URL")
    if ":" in rest.partition("/")[0]:
        raise BadValueError("an s3:// URL must not hold credentials: use the usual AWS settings")
    return S3 + rest.rstrip("/")


def filesystem(url: str) -> Any:
    if url.startswith(S3):
        return fsspec.filesystem("s3", use_listings_cache=False)  # other processes write too
    return fsspec.filesystem("file")


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Report a failure of the disk or of S3, whose errors have no common base."""
    try:
        yield
    except FramesiftError:
        raise
    except Exception as error:
        raise StorageError(f"{url}: {reason_of(error)}") from error


class Folder:
    def __init__(self, url: str | os.PathLike[str]) -> None:
        self.url = plain_url(url)
        self.is_local = not self.url.startswith(S3)

    def url_of(self, name: str) -> str:
        return f"{self.url}/{name}"

    def size(self, name: str) -> int | None:
        """Return the file's length, or None if there is no such file."""
        with reaching(self.url_of(name)), suppress(FileNotFoundError):
            return filesystem(self.url).size(self.url_of(name))
        return None

    def read(self, name: str) -> bytes | None:
        """Return the file's bytes, or None if there is no such file."""
        with reaching(self.url_of(name)), suppress(FileNotFoundError):
            return filesystem(self.url).cat_file(self.url_of(name))
        return None

    def write(self, name: str, data: bytes) -> None:
        """Write or replace a file."""
        self._put(name, data, "overwrite")

    def create(self, name: str, data: bytes) -> bool:
        """Write a file unless another holds its name. Return whether it now holds `data`."""
        pauses = list(CONFLICT_PAUSES)
        while True:
            try:
                self._put(name, data, "create")
            except StorageError:
                # Each S3 server words a lost race its own way, and a retried request can lose
                # to its own first try. What is there tells them all apart.
                if (winner := self.read(name)) is not None:
                    return winner == data
                if not pauses:
                    raise
                time.sleep(pauses.pop(0))
            else:
                return True

    def remove(self, name: str) -> None:
        with reaching(self.url_of(name)):
            filesystem(self.url).rm(self.url_of(name), recursive=True)

    def _put(self, name: str, data: bytes, mode: str) -> None:
        url = self.url_of(name)
        with reaching(url):
            if not self.is_local:
                filesystem(url).pipe_file(url, data, mode=mode)
                return
            target = Path(url)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f".{uuid4().hex}.tmp")
            try:
                with filesystem(url).open(str(draft), "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                (os.link if mode == "create" else os.replace)(draft, target)
            finally:
                draft.unlink(missing_ok=True)
