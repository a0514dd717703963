"""What unattended runs remember from one to the next. It is kept in the store."""

from typing import TypeVar

import msgspec

from framesift.errors import StorageError
from framesift.storage.files import Folder

T = TypeVar("T")


def read_note(store: str, name: str, kind: type[T]) -> T:
    """Return `kind()` where nothing was noted yet."""
    folder, file = Folder(store), _file(name)
    data = folder.read(file)
    try:
        return kind() if data is None else msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise StorageError(f"{folder.url_of(file)} is damaged ({error}): delete it") from error


def write_note(store: str, name: str, value: object) -> None:
    Folder(store).write(_file(name), msgspec.json.encode(value))


def _file(name: str) -> str:
    return f"serve/{name}.json"
