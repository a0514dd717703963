"""State that `serve` keeps in the store from one run to the next."""

from typing import TypeVar

import msgspec

from framesift.storage.commits import decoded
from framesift.storage.files import Folder

T = TypeVar("T")


def read_note(folder: Folder, name: str, kind: type[T]) -> T:
    """Return `kind()` where nothing was noted yet."""
    data = folder.read(_file(name))
    return kind() if data is None else decoded(data, kind, folder.url_of(_file(name)), "delete it")


def write_note(folder: Folder, name: str, value: object) -> None:
    folder.write(_file(name), msgspec.json.encode(value))


def _file(name: str) -> str:
    return f"serve/{name}.json"
