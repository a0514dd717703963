"""Small state beside the journal, such as what `serve` keeps from one run to the next."""

from typing import TypeVar

import msgspec

from framesift.storage.commits import decoded
from framesift.storage.files import Folder

T = TypeVar("T")


def read_note(folder: Folder, name: str, kind: type[T], parent: str = "serve") -> T:
    """Return `kind()` where nothing was noted yet."""
    data = folder.read(file := f"{parent}/{name}.json")
    return kind() if data is None else decoded(data, kind, folder.url_of(file), "delete it")


def write_note(folder: Folder, name: str, value: object, parent: str = "serve") -> None:
    folder.write(f"{parent}/{name}.json", msgspec.json.encode(value))
