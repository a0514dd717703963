"""The file that marks a folder as a store, and states its format."""

import msgspec
from google_crc32c import value as crc32c

from framesift.errors import BadValueError, DamageError, StorageError
from framesift.storage.commits import RESTORE, decoded
from framesift.storage.files import Folder

FORMAT = 2
HEADER = "framesift.json"


class _Header(msgspec.Struct):
    format: int
    first_commit: int | None = None  # of format 2. None until a migration has made one
    crc32c: int | None = None


def header(first_commit: int | None) -> bytes:
    return msgspec.json.encode(_Header(FORMAT, first_commit, _checksum(first_commit)))


def first_commit(folder: Folder, *, create: bool = False) -> int | None:
    """Return the number of the store's first commit of format 2, or None if it has to migrate."""
    if (data := folder.read(HEADER)) is None:
        if not create:
            raise BadValueError(f"there is no store at {folder.url}: ingest some video first")
        _create(folder)
        return first_commit(folder)
    found = decoded(data, _Header, folder.url_of(HEADER), RESTORE)
    if found.format not in (1, FORMAT):
        raise BadValueError(
            f"the store at {folder.url} has format {found.format}, and this framesift reads "
            f"up to format {FORMAT}: upgrade framesift"
        )
    if found != _Header(1) and found.crc32c != _checksum(found.first_commit):
        raise DamageError(f"{folder.url_of(HEADER)} is damaged (its checksum is wrong)", RESTORE)
    return found.first_commit


def _checksum(first_commit: int | None) -> int:
    return crc32c(str(first_commit).encode())


def _create(folder: Folder) -> None:
    if folder.claim(HEADER, header(0)) and folder.claim(HEADER, header(0)):
        folder.remove(HEADER)
        raise StorageError(
            f"the server of {folder.url} ignores conditional writes (If-None-Match), without "
            "which writers would overwrite one another: upgrade it, or use a folder"
        )
