"""What a stored model's files say of themselves."""

from collections.abc import Iterable

import numpy as np
from google_crc32c import value as crc32c

from framesift.errors import DamageError
from framesift.storage.arrays import open_array
from framesift.storage.files import Folder
from framesift.storage.layouts import id_key
from framesift.storage.records import Model
from framesift.storage.snapshot import Snapshot

SOURCES = "sources"  # an array of a model's group: the keys of those that went into it


def read_weights(folder: Folder, name: str, checksum: int | None) -> bytes:
    if (data := folder.read(name)) is None or checksum not in (None, crc32c(data)):
        fault = "is gone" if data is None else "is damaged (its checksum is wrong)"
        raise DamageError(f"{folder.url_of(name)} {fault}", "run `train()`")
    return data


def is_made_of(snapshot: Snapshot, model: Model, sources: Iterable[str]) -> bool:
    """Whether a model may hold features of these sources: unlabelled rows are landmarks too."""
    try:
        own = open_array(snapshot.folder, f"{model.name}/{SOURCES}").read()
    except DamageError:  # or it is of format 1, which did not say
        return True
    return bool(np.isin(np.fromiter(map(id_key, sources), np.uint64), own).any())
