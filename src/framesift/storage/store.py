"""A store: a journal, and the immutable files that its records refer to."""

import os
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from framesift.errors import BadValueError, StorageError
from framesift.storage.files import Folder
from framesift.storage.journal import Journal
from framesift.storage.table import Sample, SampleTable

FORMAT = 1
HEADER = "framesift.json"
DASK_CHUNK_ROWS = 16_384


class _Header(msgspec.Struct):
    format: int


class Store:
    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.url = folder.url
        self.journal = Journal(folder)

    def samples(self) -> list[Sample]:
        """Return each sample's id, source, time and label, in the order of `features()`."""
        table = self.table()
        return [table.sample(row) for row in range(len(table))]

    def features(self) -> Any:
        """Return the raw embeddings, a row a sample, as a lazy float16 Dask array."""
        import dask.array
        from dask.delayed import delayed

        features = self.table().features
        blocks = [
            dask.array.from_delayed(delayed(np.asarray)(part), part.shape, part.dtype)
            for start in range(0, max(features.shape[0], 1), DASK_CHUNK_ROWS)
            for part in [features[start : start + DASK_CHUNK_ROWS]]
        ]
        return dask.array.concatenate(blocks)

    def table(self, only: Collection[str] | None = None) -> SampleTable:
        return SampleTable(self.folder, self.journal.latest(), only)


def open_store(url: str | os.PathLike[str], *, create: bool = False) -> Store:
    """Open the store in a folder or at an s3:// URL."""
    folder = Folder(url)
    header = folder.read(HEADER)
    if header is None:
        if not create:
            raise BadValueError(f"there is no store at {folder.url}: ingest some video first")
        folder.create(HEADER, msgspec.json.encode(_Header(FORMAT)))
        return open_store(url)
    try:
        version = msgspec.json.decode(header, type=_Header).format
    except msgspec.DecodeError as error:
        raise StorageError(f"{folder.url_of(HEADER)} is damaged ({error}): restore it") from error
    if version != FORMAT:
        raise BadValueError(
            f"the store at {folder.url} has format {version}, and this framesift reads format "
            f"{FORMAT}: upgrade framesift"
        )
    return Store(folder)
