"""Zarr groups that are written once, under a name that no other writer has.

Zarr writes them. Their chunks are bare rows, so they are read by byte ranges, without its
start-up and its cost for each read. An array's attributes hold a checksum for each block of rows,
so that reading a few rows verifies them without reading their whole chunk.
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
from google_crc32c import value as crc32c

from framesift.errors import DamageError, StorageError
from framesift.storage.files import Folder

CHUNK_BYTES, BLOCK_BYTES = 8 * 2**20, 2**15
METADATA = "zarr.json"
REMEDY = "if forget or compact ran meanwhile, run again, and else run `check()`"
THREADS = 8  # to hide the latency of S3, and of a disk's flush


@dataclass(frozen=True)
class Array:
    folder: Folder
    name: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_rows: int
    block_rows: int
    checksums: np.ndarray | None  # chunks × blocks; None in a store of format 1

    @property
    def row_bytes(self) -> int:
        return prod(self.shape[1:]) * self.dtype.itemsize

    def pieces(self, start: int, stop: int) -> Iterator[np.ndarray]:
        """Yield these rows, read-only, as far as each lies in one chunk."""
        if stop > self.shape[0]:
            raise _lost(self.folder.url_of(self.name), "lacks rows that were committed")
        step = self.block_rows
        while start < stop:
            chunk, first = divmod(start, self.chunk_rows)
            rows = min(stop - start, self.chunk_rows - first)
            blocks = self._blocks(chunk, first // step, -(-(first + rows) // step))
            yield blocks[first % step :][:rows]
            start += rows

    def _blocks(self, chunk: int, first: int, stop: int) -> np.ndarray:
        name = f"{self.name}/c/{chunk}" + "/0" * (len(self.shape) - 1)
        stored = min(self.chunk_rows, self.shape[0] - chunk * self.chunk_rows)
        start, end = first * self.block_rows, min(stop * self.block_rows, stored)
        data = self.folder.read(name, start * self.row_bytes, end * self.row_bytes)
        if data is None or len(data) != (end - start) * self.row_bytes:
            raise _lost(self.folder.url_of(self.name), "has lost a chunk")
        rows = np.frombuffer(data, self.dtype).reshape(end - start, *self.shape[1:])
        if self.checksums is not None and (
            _checksums(rows, self.block_rows) != self.checksums[chunk, first:stop].tolist()
        ):
            raise _lost(self.folder.url_of(name), "is damaged (its checksum is wrong)")
        return rows

    def read(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        none = np.empty((0, *self.shape[1:]), self.dtype)
        return np.concatenate([none, *self.pieces(start, self.shape[0] if stop is None else stop)])


def checksums_of(values: np.ndarray, chunk_rows: int) -> dict[str, Any]:
    """Return the attributes by which an array is verified."""
    block_rows = max(1, BLOCK_BYTES // max(1, values[:1].nbytes))
    chunks = (values[start : start + chunk_rows] for start in range(0, len(values), chunk_rows))
    sums = [checksum for chunk in chunks for checksum in _checksums(chunk, block_rows)]
    return {"block_rows": block_rows, "crc32c": sums}


def _checksums(rows: np.ndarray, step: int) -> list[int]:
    rows = np.ascontiguousarray(rows)
    return [crc32c(rows[start : start + step]) for start in range(0, len(rows), step)]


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
        chunk_rows = max(1, -(-len(values) // chunks))
        group.create_array(
            key,
            data=values,
            chunks=(chunk_rows, *values.shape[1:]),
            attributes=checksums_of(values, chunk_rows),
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


def open_group(folder: Folder, name: str) -> dict[str, Array]:
    """Return every array of a group, as its files are now."""
    paths = [entry.name.removeprefix(f"{name}/").split("/") for entry in folder.entries(name)]
    if not (keys := sorted({path[0] for path in paths if len(path) > 1})):
        raise _lost(folder.url_of(name), "is gone")
    return {key: _described(folder.url, f"{name}/{key}") for key in keys}


def read_group(folder: Folder, name: str) -> dict[str, np.ndarray]:
    return {key: array.read() for key, array in open_group(folder, name).items()}


def _described(url: str, name: str) -> Array:
    folder = Folder(url)
    if (data := folder.read(f"{name}/{METADATA}")) is None:
        raise _lost(folder.url_of(name), "is gone")
    try:
        fields = msgspec.json.decode(data)
        shape, attributes = tuple(fields["shape"]), fields["attributes"]
        chunk_rows, *rest = fields["chunk_grid"]["configuration"]["chunk_shape"]
        if len(fields["codecs"]) != 1 or tuple(rest) != shape[1:]:
            raise ValueError("its chunks are not bare rows")
        dtype = np.dtype(fields["data_type"]).newbyteorder("<")
        block_rows, checksums = 1, None
        if attributes:
            block_rows, sums = attributes["block_rows"], np.array(attributes["crc32c"], np.uint32)
            checksums = np.resize(sums, (-(-shape[0] // chunk_rows), -(-chunk_rows // block_rows)))
        return Array(folder, name, shape, dtype, chunk_rows, block_rows, checksums)
    except (KeyError, TypeError, ValueError, ArithmeticError) as error:
        raise _lost(folder.url_of(name), f"is damaged ({error})") from error


_opened = lru_cache(4096)(_described)  # no array ever changes


def _lost(url: str, fault: str) -> DamageError:
    return DamageError(f"{url} {fault}", REMEDY)
