"""The store's one mutable thing: a numbered series of commits, each written once.

A commit becomes visible by a conditional create of the next number. A writer that loses the
race reads what won, and decides again. So every decision is made on all that came before it,
with no lock for a killed process to leave behind.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar
from uuid import uuid4

import msgspec

from framesift.errors import StorageError
from framesift.storage.catalogue import Catalogue
from framesift.storage.files import Folder
from framesift.storage.records import Record

T = TypeVar("T")

INDEX = "index.json"
INDEX_EVERY = 16  # commits


class _Commit(msgspec.Struct):
    nonce: str  # tells this writer's commit from an equal one
    records: list[Record]


class _Index(msgspec.Struct):
    """A copy of the first commits in one file. A stale or missing one costs only time."""

    commits: int
    records: list[Record]


class Journal:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._catalogue = Catalogue()
        self._records: list[Record] = []
        self._commits = 0
        if index := self._read(INDEX, _Index):
            self._apply(index.records, index.commits)
        self._indexed = self._commits

    def latest(self) -> Catalogue:
        while commit := self._read(self._next_name(), _Commit):
            self._apply(commit.records, 1)
        return self._catalogue

    def commit(self, decide: Callable[[Catalogue], Sequence[Record]]) -> list[Record]:
        """Append what `decide` makes of the latest state. It is asked again after a lost race."""
        while True:
            # The number is fixed first, since `decide` may itself read newer commits.
            catalogue, name = self.latest(), self._next_name()
            if not (records := list(decide(catalogue))):
                return []
            if self._folder.create(name, msgspec.json.encode(_Commit(uuid4().hex, records))):
                self._apply(records, 1)
                self._keep_index()
                return records

    def _next_name(self) -> str:
        return f"journal/{self._commits:010d}.json"

    def _apply(self, records: list[Record], commits: int) -> None:
        for record in records:
            self._catalogue.add(record)
        self._records += records
        self._commits += commits

    def _keep_index(self) -> None:
        if self._commits - self._indexed >= INDEX_EVERY:
            with suppress(StorageError):  # the commit stands, and must not be reported as failed
                self._folder.write(INDEX, msgspec.json.encode(_Index(self._commits, self._records)))
                self._indexed = self._commits

    def _read(self, name: str, kind: type[T]) -> T | None:
        data = self._folder.read(name)
        try:
            return None if data is None else msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            remedy = "delete it" if name == INDEX else "restore it from a backup"
            url = self._folder.url_of(name)
            raise StorageError(f"{url} is damaged ({error}): {remedy}") from error
