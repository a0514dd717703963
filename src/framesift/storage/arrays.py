"""Zarr groups that are written once, under a name that no other writer has."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import zarr

from framesift.errors import StorageError
from framesift.storage.files import Folder, reaching

CHUNK_ROWS = 2048


def write_group(folder: Folder, parent: str, arrays: Mapping[str, np.ndarray]) -> str:
    """Return the new group's name. Nothing refers to it until a commit does."""
    name = f"{parent}/{uuid4().hex}.zarr"
    files: dict[str, Any] = {}
    group = zarr.create_group(files)
    for key, values in arrays.items():
        chunks = max(1, -(-len(values) // CHUNK_ROWS))
        group.create_array(
            key,
            data=values,
            chunks=(max(1, -(-len(values) // chunks)), *values.shape[1:]),
            compressors=None,
            fill_value=np.nan if values.dtype.kind == "f" else -1,
            config={"write_empty_chunks": True},
        )
    for key, buffer in files.items():
        folder.write(f"{name}/{key}", buffer.to_bytes())
    return name


def read_array(folder: Folder, name: str, rows: slice = slice(None)) -> np.ndarray:
    url = folder.url_of(name)
    with reaching(url):
        array = zarr.open_array(Path(url) if folder.is_local else url, mode="r", zarr_format=3)
        values = np.asarray(array[rows])
    # Zarr reads a lost chunk as its fill value, which no row that we write starts with.
    starts = values[:, 0] if values.ndim > 1 else values
    if (np.isnan(starts) if values.dtype.kind == "f" else starts == -1).any():
        raise StorageError(f"{url} has lost a chunk: restore it from a backup")
    return values
