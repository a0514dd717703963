"""Zarr groups that are written once, under a name that no other writer has.

Zarr writes them. Their chunks are bare rows, so they are read by byte ranges, without its
start-up and its cost for each read.
"""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from math import prod
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np

from framesift.errors import DamageError, StorageError
from framesift.storage.files import Folder

CHUNK_BYTES = 8 * 2**20
METADATA = "zarr.json"
REMEDY = "if `forget` ran meanwhile, run again, and else run `framesift check`"
THREADS = 8  # to hide the latency of S3, and of a disk's flush


@dataclass(frozen=True)
class Array:
    folder: Folder
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_rows: int

    @property
    def row_bytes(self) -> int:
        return prod(self.shape[1:]) * self.dtype.itemsize

    def pieces(self, start: int, stop: int) -> Iterator[np.ndarray]:
        """Yield these rows, read-only, as far as each lies in one chunk."""
        while start < stop:
            chunk, first = divmod(start, self.chunk_rows)
            rows = min(stop - start, self.chunk_rows - first)
            name = f"{self.name}/c/{chunk}" + "/0" * (len(self.shape) - 1)
            data = self.folder.read(name, first * self.row_bytes, (first + rows) * self.row_bytes)
            if data is None or len(data) != rows * self.row_bytes:
                raise _lost(self.folder.url_of(self.name), "has lost a chunk")
            yield np.frombuffer(data, self.dtype).reshape(rows, *self.shape[1:])
            start += rows

    def read(self, rows: slice = slice(None)) -> np.ndarray:
        start, stop, _ = rows.indices(self.shape[0])
        none = np.empty((0, *self.shape[1:]), self.dtype)
        return np.concatenate([none, *self.pieces(start, stop)])


def filler(dtype: np.dtype[Any]) -> float:
    """Return what stands for a value that is not there."""
    return {"f": np.nan, "i": -1}.get(dtype.kind, 0)


def write_group(folder: Folder, parent: str, arrays: Mapping[str, np.ndarray]) -> str:
    """Return the new group's name. Nothing refers to it until a commit does."""
    import zarr

    name = f"{parent}/{uuid4().hex}.zarr"
    files: dict[str, Any] = {}
    group = zarr.create_group(files)
    for key, values in arrays.items():
        chunks = max(1, -(-values.nbytes // CHUNK_BYTES))
        group.create_array(
            key,
            data=values,
            chunks=(max(1, -(-len(values) // chunks)), *values.shape[1:]),
            compressors=None,
            fill_value=filler(values.dtype),
            config={"write_empty_chunks": True},
        )
    try:
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(lambda at: folder.write(f"{name}/{at}", files[at].to_bytes()), files))
    except StorageError:
        if folder.is_local:  # a full disk gets its space back
            with suppress(StorageError):
                folder.remove(name)
        raise
    return name


def open_array(folder: Folder, name: str) -> Array:
    return _opened(folder.url, name)


def read_array(folder: Folder, name: str, rows: slice = slice(None)) -> np.ndarray:
    return open_array(folder, name).read(rows)


def read_group(folder: Folder, name: str) -> dict[str, np.ndarray]:
    """Return every array of a group, as its files are now."""
    paths = [entry.name.removeprefix(f"{name}/").split("/") for entry in folder.entries(name)]
    if not (keys := sorted({path[0] for path in paths if len(path) > 1})):
        raise _lost(folder.url_of(name), "is gone")
    return {key: _described(folder.url, f"{name}/{key}").read() for key in keys}


def _described(url: str, name: str) -> Array:
    folder = Folder(url)
    if (data := folder.read(f"{name}/{METADATA}")) is None:
        raise _lost(folder.url_of(name), "is gone")
    try:
        fields = msgspec.json.decode(data)
        rows, *rest = fields["chunk_grid"]["configuration"]["chunk_shape"]
        if len(fields["codecs"]) != 1 or rest != fields["shape"][1:]:
            raise ValueError("its chunks are not bare rows")
        dtype = np.dtype(fields["data_type"]).newbyteorder("<")
        return Array(folder, name, tuple(fields["shape"]), dtype, rows)
    except (KeyError, TypeError, ValueError) as error:
        raise _lost(folder.url_of(name), f"is damaged ({error})") from error


_opened = lru_cache(4096)(_described)  # no array ever changes


def _lost(url: str, fault: str) -> DamageError:
    return DamageError(f"{url} {fault}", REMEDY)
