"""A store of format 1 is read as it is, and moves to format 2 when it is first written to.

The move is one more commit, which restates all the earlier ones. It is made by the usual
conditional create, so a writer of either format that races with it loses nothing, and a move
that is killed has either happened or not. No feature is copied, and nothing is deleted.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

import msgspec

from framesift.errors import DamageError
from framesift.storage import format_1
from framesift.storage.arrays import METADATA, THREADS, checksums_of, open_group
from framesift.storage.commits import Commit
from framesift.storage.files import Folder
from framesift.storage.header import HEADER, header
from framesift.storage.journal import Journal
from framesift.storage.naming import with_names
from framesift.storage.records import Record
from framesift.storage.snapshot import Snapshot


class MigratingJournal(Journal):
    def __init__(self, folder: Folder) -> None:
        super().__init__(folder, 0)
        self._old: list[format_1.Record] | None = None
        self._restated: list[Record] | None = None
        self._has_moved = self._has_header = False

    def latest(self) -> Snapshot:
        with self._lock:
            if not self._has_moved:
                self._read_format_1()
            return super().latest() if self._has_moved else self._snapshot

    def commits(self) -> Iterator[Commit]:
        self.latest()
        if self._has_moved:
            yield from super().commits()
            return
        for number, _ in enumerate(format_1.read_commits(self.folder, 0)):
            yield Commit(number, "", [])

    def _read_format_1(self) -> None:
        if self._old is None:
            self._old, self._first = format_1.read_index(self.folder)
        self._is_read = False
        for records in format_1.read_commits(self.folder, self._first):
            if records is None:
                self._old, self._restated, self._has_moved = [], [], True
                self._start_at(self._first)
                return
            self._old += records
            self._first, self._restated = self._first + 1, None
        if self._restated is None:
            empty = Snapshot.empty(self.folder, self._first)
            self._restated = with_names(empty, format_1.converted(self._old))
            self._snapshot = replace(empty.after(self._restated), commits=self._first)
        self._is_read = True

    def _append(self, snapshot: Snapshot, records: list[Record]) -> bool:
        """The move takes the place of the first append, whose writer then decides again."""
        with self._lock:
            had_moved = self._has_moved
            if not had_moved:
                self._move()
                self.latest()
            if self._has_moved and not self._has_header:
                self.folder.write(HEADER, header(self._first))
                self._has_header = True
        return had_moved and snapshot.commits > self._first and super()._append(snapshot, records)

    def _move(self) -> None:
        self.folder.write(HEADER, header(None))  # an earlier framesift now asks for an upgrade
        groups = [*self._snapshot.segments, *self._snapshot.summary.models]
        with ThreadPoolExecutor(THREADS) as threads:
            list(threads.map(partial(_add_checksums, self.folder), groups))
        restated, self._restated = self._restated or [], None
        self._start_at(self._first)
        super()._append(self._snapshot, restated)


def _add_checksums(folder: Folder, group: str) -> None:
    with suppress(DamageError):  # `check` names it, and a repair needs the store to be writable
        for array in open_group(folder, group).values():
            if array.checksums is None and (data := folder.read(f"{array.name}/{METADATA}")):
                attributes = checksums_of(array.read(), array.chunk_rows)
                metadata = msgspec.json.decode(data) | {"attributes": attributes}
                folder.write(f"{array.name}/{METADATA}", msgspec.json.encode(metadata))
