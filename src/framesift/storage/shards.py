"""The Parquet files of a checkpoint. Each is sorted by key, written once and verified when read."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any
from uuid import uuid4

import msgspec
import numpy as np
import pyarrow as pa
from google_crc32c import value as crc32c
from pyarrow import parquet

from framesift.errors import DamageError
from framesift.storage.files import Folder
from framesift.storage.layouts import KEY, Layout

SNAPSHOTS = "snapshots"
REBUILD = "if compact ran meanwhile, run again, and else run `check(repair=True)`"
SHARD_ROWS, GROUP_ROWS = 2**14, 2**11  # a lookup decodes one row group


class ShardFile(msgspec.Struct, frozen=True):
    name: str
    crc32c: int
    rows: int
    bounds: list[tuple[int, int]]  # the first and last key of each row group
    blank: list[str]  # the columns that hold no value


class Shard:
    def __init__(self, folder: Folder, layout: Layout[Any], file: ShardFile) -> None:
        self._folder, self._layout, self.file = folder, layout, file
        self._groups: dict[tuple[int, bool], pa.Table] = {}

    def scan(self, columns: Sequence[str]) -> pa.Table:
        """Only a small shard is kept in memory after this."""
        if len(self.file.bounds) == 1:
            return self._group(0).select(columns)
        return self._open().read(columns, use_threads=False)

    def find(self, keys: np.ndarray) -> Iterator[pa.Table]:
        """Yield the rows that have one of these keys, which are sorted."""
        if not len(keys) or keys[0] > self.file.bounds[-1][1] or keys[-1] < self.file.bounds[0][0]:
            return
        firsts, lasts = np.array(self.file.bounds, np.uint64).T
        starts, stops = keys.searchsorted(firsts), keys.searchsorted(lasts, "right")
        for group in np.flatnonzero(stops > starts).tolist():
            stored = self._group(group, keys_only=True)[KEY].to_numpy()
            if len(rows := np.flatnonzero(np.isin(stored, keys[starts[group] : stops[group]]))):
                yield self._group(group).take(rows)

    def _group(self, number: int, keys_only: bool = False) -> pa.Table:
        if (number, keys_only) not in self._groups:
            # A reader is not safe to share among threads.
            reader = self._reader(self._data, self._metadata)
            found = reader.read_row_group(number, [KEY] if keys_only else None, use_threads=False)
            self._groups[number, keys_only] = found
        return self._groups[number, keys_only]

    def read(self) -> bytes:
        data = self._folder.read(self.file.name)
        if data is None or crc32c(data) != self.file.crc32c:
            fault = "is gone" if data is None else "is damaged (its checksum is wrong)"
            raise DamageError(f"{self._folder.url_of(self.file.name)} {fault}", REBUILD)
        return data

    _data = cached_property(read)

    @cached_property
    def _metadata(self) -> parquet.FileMetaData:
        return self._reader(self._data).metadata

    def _open(self) -> parquet.ParquetFile:
        return self._reader(self.read())

    def _reader(self, data: bytes, metadata: parquet.FileMetaData = None) -> parquet.ParquetFile:
        return parquet.ParquetFile(
            pa.BufferReader(data), metadata=metadata, read_dictionary=self._layout.categories
        )


def write_shards(folder: Folder, layout: Layout[Any], rows: pa.Table) -> list[Shard]:
    """`rows` are sorted by key."""
    shards = []
    for start in range(0, len(rows), SHARD_ROWS):
        some, output = rows.slice(start, SHARD_ROWS), pa.BufferOutputStream()
        parquet.write_table(
            some.cast(layout.stored_schema),
            output,
            GROUP_ROWS,
            compression="zstd",
            use_dictionary=layout.categories,
            write_statistics=False,
        )
        data, keys = output.getvalue().to_pybytes(), some[KEY].to_numpy()
        groups = np.split(keys, range(GROUP_ROWS, len(keys), GROUP_ROWS))
        file = ShardFile(
            name=f"{SNAPSHOTS}/{uuid4().hex}.parquet",
            crc32c=crc32c(data),
            rows=len(some),
            bounds=[(int(group[0]), int(group[-1])) for group in groups],
            blank=[name for name in some.column_names if some[name].null_count == len(some)],
        )
        folder.write(file.name, data)
        shards.append(Shard(folder, layout, file))
    return shards
