"""The journal's files."""

from typing import TypeVar

import msgspec

from framesift.errors import DamageError
from framesift.storage.files import Folder
from framesift.storage.records import Record

T = TypeVar("T")

JOURNAL = "journal"
RESTORE = "restore it from a backup"


class Commit(msgspec.Struct):
    nonce: str  # tells this writer's commit from an equal one
    records: list[Record]


def commit_name(number: int) -> str:
    return f"{JOURNAL}/{number:010d}.json"


def read_commit(folder: Folder, number: int) -> Commit | None:
    return read_json(folder, commit_name(number), Commit, RESTORE)


def read_json(folder: Folder, name: str, kind: type[T], remedy: str) -> T | None:
    data = folder.read(name)
    try:
        return None if data is None else msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamageError(f"{folder.url_of(name)} is damaged ({error})", remedy) from error
