"""The journal's files, and other JSON that carries a checksum."""

import re
from typing import TypeVar

import msgspec
from google_crc32c import value as crc32c

from framesift.errors import DamageError
from framesift.storage.files import Folder
from framesift.storage.records import Record

T = TypeVar("T")

JOURNAL = "journal"
COMMIT = re.compile(rf"{JOURNAL}/(\d+)\.json")
RESTORE = "restore it from a backup"


class Commit(msgspec.Struct):
    number: int
    nonce: str  # tells this writer's commit from an equal one
    records: list[Record]


class _Checked(msgspec.Struct):
    crc32c: int
    content: msgspec.Raw


def commit_name(number: int) -> str:
    return f"{JOURNAL}/{number:010d}.json"


def listed_commits(folder: Folder) -> set[int]:
    found = (COMMIT.fullmatch(entry.name) for entry in folder.entries(JOURNAL))
    return {int(match[1]) for match in found if match}


def journal_length(folder: Folder) -> int:
    return max(listed_commits(folder), default=-1) + 1


def missing_commit(folder: Folder, number: int) -> DamageError:
    return DamageError(f"{folder.url_of(commit_name(number))} is gone", RESTORE)


def with_checksum(value: object) -> bytes:
    content = msgspec.json.encode(value)
    return msgspec.json.encode(_Checked(crc32c(content), msgspec.Raw(content)))


def verified(data: bytes, kind: type[T], url: str, remedy: str) -> T:
    """Decode what `with_checksum` wrote."""
    checked = decoded(data, _Checked, url, remedy)
    if crc32c(content := bytes(checked.content)) != checked.crc32c:
        raise DamageError(f"{url} is damaged (its checksum is wrong)", remedy)
    return decoded(content, kind, url, remedy)


def decoded(data: bytes, kind: type[T], url: str, remedy: str) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamageError(f"{url} is damaged ({error})", remedy) from error
