"""Reads and writes under one folder or S3 prefix. Only `writing` shows a file half-written."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

from framesift.errors import AccessError, BadValueError, FramesiftError, StorageError, reason_of

S3 = "s3://"
DRAFT = ".draft"  # ends the name of a file on a disk until it is whole


@dataclass(frozen=True)
class Entry:
    name: str  # within the folder
    size: int
    modified: float  # seconds since 1970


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
        from framesift.storage.s3 import Bucket

        return Bucket()
    import fsspec

    return fsspec.filesystem("file")


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Report a failure of the disk or of S3, whose errors have no common base."""
    try:
        yield
    except FramesiftError:
        raise
    except Exception as error:
        is_full = (number := getattr(error, "errno", None)) in (errno.ENOSPC, errno.EDQUOT)
        reason = "the disk is full: free some space, and run again" if is_full else reason_of(error)
        is_refused = isinstance(error, PermissionError) or number == errno.EROFS
        raise (AccessError if is_refused else StorageError)(f"{url}: {reason}") from error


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

    def read(self, name: str, start: int | None = None, stop: int | None = None) -> bytes | None:
        """Return the file's bytes or a range of them, or None if there is no such file."""
        url = self.url_of(name)
        with reaching(url), suppress(FileNotFoundError):
            if not self.is_local:
                return filesystem(url).cat_file(url, start=start, end=stop)
            with open(url, "rb") as file:  # noqa: PTH123 (a Path costs more than a small read)
                file.seek(start or 0)
                return file.read(None if stop is None else stop - (start or 0))
        return None

    def entries(self, parent: str) -> list[Entry]:
        """Return the files below a folder, at any depth."""
        url = self.url_of(parent)
        with reaching(url):
            if self.is_local:
                return list(self._walk(parent))
            return [
                Entry(f"{parent}/{found['Key']}", found["Size"], found["LastModified"].timestamp())
                for found in filesystem(url).objects(url)
            ]

    def write(self, name: str, data: bytes) -> None:
        """Write or replace a file."""
        with reaching(self.url_of(name)):
            self._put(name, data, "overwrite")

    @contextmanager
    def writing(self, name: str) -> Iterator[Callable[[bytes], None]]:
        """Yield what appends to a new file. On a disk, readers see it grow."""
        url = self.url_of(name)

        def append(data: bytes) -> None:
            with reaching(url):
                file.write(data)
                file.flush()

        with reaching(url):
            if self.is_local:
                Path(self.url).mkdir(parents=True, exist_ok=True)
            file = filesystem(url).open(url, "wb")
        try:
            yield append
        finally:
            with reaching(url):
                file.close()

    def create(self, name: str, data: bytes) -> bool:
        """Write a file unless another holds its name. Return whether it now holds `data`."""
        # A request that was sent again can lose to its own first try.
        return self.claim(name, data) or self.read(name) == data

    def claim(self, name: str, data: bytes) -> bool:
        """Write a file unless one holds its name. Return False if the write was refused."""
        with reaching(self.url_of(name)), suppress(FileExistsError):
            self._put(name, data, "create")
            return True
        return False

    def remove(self, name: str) -> None:
        """Delete a file or a folder, if it is there."""
        self.remove_all(entry.name for entry in self.entries(name))
        if self.is_local and Path(self.url_of(name)).is_dir():
            shutil.rmtree(self.url_of(name), ignore_errors=True)  # only empty folders are left
        else:
            self.remove_all([name])

    def remove_all(self, names: Iterable[str]) -> None:
        """Delete those of these files that are there."""
        urls = list(map(self.url_of, names))
        with reaching(self.url):
            if not self.is_local:
                filesystem(self.url).delete_all(urls)
                return
            for url in urls:
                Path(url).unlink(missing_ok=True)

    def _walk(self, parent: str) -> Iterator[Entry]:
        url = self.url_of(parent)
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(url) as children:
            for child in children:
                name = f"{parent}/{child.name}"
                if child.is_dir(follow_symlinks=False):
                    yield from self._walk(name)
                    continue
                with suppress(FileNotFoundError):
                    yield Entry(name, child.stat().st_size, child.stat().st_mtime)

    def _put(self, name: str, data: bytes, mode: str) -> None:
        url = self.url_of(name)
        if not self.is_local:
            filesystem(url).put_whole(url, data, mode)
            return
        target = Path(url)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except FileExistsError:  # which must not pass for a lost race
            raise NotADirectoryError(f"{target.parent} is not a folder") from None
        draft = target.with_name(f".{target.name[:44]}.{uuid4().hex}{DRAFT}")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            (os.link if mode == "create" else os.replace)(draft, target)
        finally:
            draft.unlink(missing_ok=True)
