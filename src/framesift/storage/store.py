"""A store: a journal, and the immutable files that its records refer to."""

import os
from collections.abc import Collection
from typing import Any

import msgspec
import numpy as np

from framesift.errors import BadValueError, StorageError
from framesift.storage.commits import RESTORE, read_json
from framesift.storage.files import Folder
from framesift.storage.journal import Journal
from framesift.storage.table import Sample, SampleTable

FORMAT = 1
HEADER = "framesift.json"
DASK_CHUNK_ROWS = 16_384


class _Header(msgspec.Struct):
    format: int


class Store:
    def __init__(self, folder: Folder, journal: Journal | None = None) -> None:
        self.folder = folder
        self.url = folder.url
        self.journal = journal or Journal(folder)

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
    return Store(store_folder(url, create=create))


def store_folder(url: str | os.PathLike[str], *, create: bool = False) -> Folder:
    """Return the folder of a store whose format this framesift reads."""
    folder = Folder(url)
    if (header := read_json(folder, HEADER, _Header, RESTORE)) is None:
        if not create:
            raise BadValueError(f"there is no store at {folder.url}: ingest some video first")
        _found(folder)
    elif header.format != FORMAT:
        raise BadValueError(
            f"the store at {folder.url} has format {header.format}, and this framesift reads "
            f"format {FORMAT}: upgrade framesift"
        )
    return folder


def _found(folder: Folder) -> None:
    header = msgspec.json.encode(_Header(FORMAT))
    if folder.claim(HEADER, header) and folder.claim(HEADER, header):
        folder.remove(HEADER)
        raise StorageError(
            f"the server of {folder.url} ignores conditional writes (If-None-Match), without "
            "which writers would overwrite one another: upgrade it, or use a folder"
        )
