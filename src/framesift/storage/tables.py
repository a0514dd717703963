"""The records of one type, as columns: a checkpoint's shards, and the records committed since.

Shards come in sorted runs, oldest first. A new run takes in those before it that are not much
larger, so there are few runs to search, and a record is copied a few times in all.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from framesift.storage.arrays import THREADS
from framesift.storage.files import Folder
from framesift.storage.layouts import KEY, Layout, R
from framesift.storage.shards import Shard, write_shards

GROWTH = 4
FULL_ROWS = 2**20  # a run of this size is never copied again


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    folder: Folder
    layout: Layout[R]
    runs: Sequence[Sequence[Shard]] = ()
    recent: tuple[R, ...] = ()

    def plus(self, records: Sequence[R]) -> "Table[R]":
        return replace(self, recent=(*self.recent, *records)) if records else self

    @property
    def shards(self) -> list[Shard]:
        return [shard for run in self.runs for shard in run]

    def scan(self, columns: Sequence[str], only: Iterable[Any] | None = None) -> pa.Table:
        """Return the key and some columns of all records, or `only` of those with some values.

        Records with one key stay in their order. A unique table's rows are sorted by key.
        """
        rows = pa.concat_tables(self.batches(columns, only))
        return self._sorted(rows) if self.layout.is_unique else rows

    def batches(self, columns: Sequence[str], only: Iterable[Any] | None) -> Iterator[pa.Table]:
        """As `scan`, a shard at a time, and with the records that later ones replace."""
        columns, recent = [KEY, *columns], self._recent_columns
        if only is None:
            yield from self._each(lambda shard: shard.scan(columns), self.shards)
        else:
            keys = np.unique(self.layout.keys(only))
            yield from (at.select(columns) for shard in self.shards for at in shard.find(keys))
            recent = recent.filter(np.isin(recent[KEY].to_numpy(), keys))
        yield recent.select(columns)

    def find(self, values: Iterable[Any] | None = None) -> list[R]:
        """Return the records whose field has one of these values, or with None all."""
        return self.layout.to_records(self.scan(self.layout.schema.names[1:], values))

    def by_field(self, values: Iterable[Any]) -> dict[Any, R]:
        return {getattr(record, self.layout.field): record for record in self.find(values)}

    def get(self, value: Any) -> R | None:
        return self.by_field([value]).get(value)

    def having(self, column: str, among: Collection[Any] | None = None) -> list[R]:
        """Return the records that have a value in a column, or one `among` some."""
        wanted, field = None if among is None else pa.array(among, pa.string()), self.layout.field

        def fitting(rows: pa.Table) -> pa.Table:
            values = rows[column]
            return rows.filter(values.is_valid() if wanted is None else pc.is_in(values, wanted))

        shards = [shard for shard in self.shards if column not in shard.file.blank]
        pieces = self._each(lambda shard: fitting(shard.scan([column, field])), shards)
        values = [
            value
            for rows in (*pieces, fitting(self._recent_columns))
            for value in rows[field].to_pylist()
        ]
        current = self.scan(self.layout.schema.names[1:], values)
        return self.layout.to_records(fitting(current))

    def checkpointed(self, keep: Callable[[pa.Table], pa.Table] | None = None) -> "Table[R]":
        """Write the recent records as a run. `keep` may drop rows that no longer count."""
        if not self.recent:
            return self
        runs, rows = list(self.runs), self._recent_columns
        while runs and sum(at.file.rows for at in runs[-1]) < min(FULL_ROWS, GROWTH * len(rows)):
            rows = pa.concat_tables([*(at.scan(rows.column_names) for at in runs.pop()), rows])
        run = write_shards(self.folder, self.layout, self._sorted(keep(rows) if keep else rows))
        return replace(self, runs=[*runs, run] if run else runs, recent=())

    @cached_property
    def _recent_columns(self) -> pa.Table:
        return self.layout.to_columns(self.recent)

    def _sorted(self, rows: pa.Table) -> pa.Table:
        keys = rows[KEY].to_numpy()
        order = np.argsort(keys, kind="stable")
        if self.layout.is_unique and len(order):
            order = order[np.r_[np.diff(keys[order]) != 0, True]]
        return rows.take(order)

    def _each(self, read: Callable[[Shard], pa.Table], shards: list[Shard]) -> Iterator[pa.Table]:
        with ThreadPoolExecutor(THREADS) as threads:
            yield from (map if self.folder.is_local else threads.map)(read, shards)
