"""The store's one mutable thing: a numbered series of commits, each written once.

A commit becomes visible by a conditional create of the next number. A writer that loses the
race reads what won, and decides again. So every decision is made on all that came before it,
with no lock for a killed process to leave behind.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from uuid import uuid4

import msgspec

from framesift.errors import StorageError
from framesift.storage.catalogue import Catalogue, files_of
from framesift.storage.commits import Commit, commit_name, read_commit
from framesift.storage.files import Folder
from framesift.storage.index import extend_index, indexed_records
from framesift.storage.records import Model, Record, Segment

INDEX_EVERY = 16  # commits


class Journal:
    def __init__(self, folder: Folder, *, use_index: bool = True) -> None:
        self._folder = folder
        self.known = Catalogue()  # as of the last read, which `latest` brings up to date
        self.commits = 0  # those that have been read
        for records, stop in indexed_records(folder) if use_index else ():
            self._apply(records, stop)
        self._indexed = self.commits
        self._unlearnings: int | None = None  # when this writer first looked

    def latest(self) -> Catalogue:
        while commit := read_commit(self._folder, self.commits):
            self._apply(commit.records, self.commits + 1)
        if self._unlearnings is None:
            self._unlearnings = self.known.unlearnings
        return self.known

    def commit(self, decide: Callable[[Catalogue], Sequence[Record]]) -> list[Record]:
        """Append what `decide` makes of the latest state. It is asked again after a lost race."""
        while True:
            # The number is fixed first, since `decide` may itself read newer commits.
            catalogue, number = self.latest(), self.commits
            if not (records := list(decide(catalogue))):
                return []
            self._admit(records)
            data = msgspec.json.encode(Commit(uuid4().hex, records))
            if self._folder.create(commit_name(number), data):
                self._apply(records, number + 1)
                with suppress(StorageError):  # the commit stands, and must not be called failed
                    self.keep_index()
                return records

    def keep_index(self) -> None:
        if self.commits - self._indexed >= INDEX_EVERY:
            extend_index(self._folder, self.commits, self.known.retired)
            self._indexed = self.commits

    def _admit(self, records: list[Record]) -> None:
        """Stop a writer whose work `forget` or `compact` has overtaken."""
        catalogue = self.known
        for record in records:
            parts = record.parts if isinstance(record, Segment) else ()
            if any(part.source in catalogue.forgotten for part in parts):
                cause = "one of its sources was forgotten"
            elif isinstance(record, Model) and self._unlearnings != catalogue.unlearnings:
                cause = "some of its labels were forgotten"
            elif any(name in catalogue.retired for name in files_of(record)):
                cause = "`forget` or `compact` cleared it away"
            else:
                continue
            for name in (name for record in records for name in files_of(record)):
                self._folder.remove(name)
            raise StorageError(
                f"new work was not stored in {self._folder.url}, since {cause} meanwhile: run again"
            )

    def _apply(self, records: list[Record], commits: int) -> None:
        for record in records:
            self.known.add(record)
        self.commits = commits
