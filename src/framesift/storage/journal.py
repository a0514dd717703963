"""The store's one mutable thing: a numbered series of commits, each written once.

A commit becomes visible by a conditional create of the next number. A writer that loses the
race reads what won, and decides again. So every decision is made on all that came before it,
with no lock for a killed process to leave behind.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import inf
from threading import RLock
from uuid import uuid4

from framesift.errors import DamageError, StorageError
from framesift.storage import checkpoints
from framesift.storage.commits import (
    RESTORE,
    Commit,
    commit_name,
    journal_length,
    listed_commits,
    missing_commit,
    verified,
    with_checksum,
)
from framesift.storage.files import Folder
from framesift.storage.naming import with_names
from framesift.storage.records import Identity, Model, ObjectSegment, Record, Segment, Source
from framesift.storage.shards import SNAPSHOTS
from framesift.storage.snapshot import Group, Snapshot

CHECKPOINT_COMMITS, CHECKPOINT_BYTES = 16, 2**17  # of the journal since the last checkpoint
LIST_SECONDS = 3600  # a reader moves to the newest checkpoint long before older ones are cleared
RECORDS_IN_MEMORY = 200_000
HEAD = f"{SNAPSHOTS}/head.json"  # the journal has at least this many commits


class Journal:
    def __init__(self, folder: Folder, first: int) -> None:
        self.folder, self._lock = folder, RLock()
        self._start_at(first)

    def _start_at(self, first: int) -> None:
        self._first, self._snapshot = first, Snapshot.empty(self.folder, first)
        self._is_read = False
        self._checkpoint = first  # the commits that the snapshot's shards cover
        self._unsaved = 0  # bytes of the commits since
        self._listed = -inf  # when the checkpoints were last listed

    @property
    def snapshot(self) -> Snapshot:
        """The store as it was last read or written here."""
        return self._snapshot if self._is_read else self.latest()

    def latest(self) -> Snapshot:
        with self._lock:
            self._is_read, expected = False, self._commits_at_least()
            if is_stale := time.monotonic() > self._listed + LIST_SECONDS:
                self._take_newest_checkpoint()
            self._read_on(expected)
            # The head lags if its writer was killed or overtaken, and could then hide a gap.
            after = self._snapshot.commits + 1
            if (is_stale or after > expected + 1) and self.folder.size(commit_name(after)):
                self._read_on(after + 1)
            if self._is_checkpoint_due or self._listed == -inf:  # another writer may have made it
                self._take_newest_checkpoint()
            self._is_read = True
            return self._snapshot

    def commit(self, decide: Callable[[Snapshot], Sequence[Record]]) -> list[Record]:
        """Append what `decide` makes of the latest snapshot. After a lost race, ask it again."""
        while True:
            snapshot = self.latest()
            if not (records := list(decide(snapshot))):
                return []
            self._admit(snapshot, records)
            identity = [] if snapshot.summary.identity else [Identity(uuid4().hex)]
            if self._append(snapshot, [*identity, *with_names(snapshot, records)]):
                return records

    def commits(self) -> Iterator[Commit]:
        """Read and verify every commit, even those that a checkpoint covers."""
        listed = journal_length(self.folder), *checkpoints.listed_checkpoints(self.folder)
        for number in range(self._first, max(self._commits_at_least(), *listed)):
            if (data := self.folder.read(commit_name(number))) is None:
                raise missing_commit(self.folder, number)
            yield self._verified(data, number)

    def refuse_gaps(self) -> None:
        """Raise if a commit is gone, even one that a checkpoint covers and no reader needs."""
        wanted, listed = range(self._first, self.latest().commits), listed_commits(self.folder)
        for number in wanted:
            if number not in listed:
                raise missing_commit(self.folder, number)

    def rebuild_checkpoint(self) -> None:
        """Replace all checkpoints with one made from the commits, unless those are damaged."""
        snapshot, records = Snapshot.empty(self.folder, self._first), 0
        for commit in self.commits():
            snapshot, records = snapshot.after(commit.records), records + len(commit.records)
            if records > RECORDS_IN_MEMORY:
                snapshot, records = checkpoints.checkpointed(snapshot), 0
        snapshot = checkpoints.checkpointed(snapshot)
        if self.folder.create(commit_name(snapshot.commits), _commit(snapshot, [])):
            snapshot = snapshot.after([])
        name = checkpoints.manifest_name(snapshot.commits)
        self.folder.write(name, checkpoints.manifest_of(snapshot))
        earlier = (
            at for at in checkpoints.listed_checkpoints(self.folder) if at < snapshot.commits
        )
        self.folder.remove_all(map(checkpoints.manifest_name, earlier))
        self._start_at(self._first)

    def _append(self, snapshot: Snapshot, records: list[Record]) -> bool:
        if not self.folder.create(
            commit_name(snapshot.commits), data := _commit(snapshot, records)
        ):
            return False
        with self._lock, suppress(StorageError):  # the commit stands, and must not be called failed
            if self._snapshot.commits == snapshot.commits:
                self._apply(records, len(data))
            self.folder.write(HEAD, with_checksum(self._snapshot.commits))
            if self._is_checkpoint_due:
                self._take_newest_checkpoint()
            if self._is_checkpoint_due:
                saved = checkpoints.checkpointed(self._snapshot)
                name = checkpoints.manifest_name(saved.commits)
                if self.folder.create(name, checkpoints.manifest_of(saved)):
                    self._snapshot, self._checkpoint, self._unsaved = saved, saved.commits, 0
        return True

    def _admit(self, snapshot: Snapshot, records: list[Record]) -> None:
        """Stop a writer whose work `forget` or `compact` has overtaken."""
        segments = [record for record in records if isinstance(record, Segment)]
        files = [record.name for record in records if isinstance(record, Segment | ObjectSegment)]
        files += [name for record in records if isinstance(record, Model) for name in record.files]
        if not files:
            return
        sources = {part.source for segment in segments for part in segment.parts}
        if snapshot[Source].scan(["forgotten"], sources)["forgotten"].drop_null():
            cause = "one of its sources was forgotten"
        elif any(group.retired for group in snapshot[Group].find(files)):
            cause = "forget or compact cleared it away"
        else:
            return
        for name in files:
            self.folder.remove(name)
        raise StorageError(
            f"new work was not stored in {self.folder.url}, since {cause} meanwhile: run again"
        )

    @property
    def _is_checkpoint_due(self) -> bool:
        commits = self._snapshot.commits - self._checkpoint
        return commits >= CHECKPOINT_COMMITS or self._unsaved >= CHECKPOINT_BYTES

    def _commits_at_least(self) -> int:
        with suppress(DamageError):
            return verified(self.folder.read(HEAD) or b"", int, HEAD, "")
        return journal_length(self.folder)

    def _take_newest_checkpoint(self) -> None:
        newest = max(checkpoints.listed_checkpoints(self.folder), default=0)
        if newest > self._checkpoint:
            known = self._snapshot.commits
            self._snapshot = checkpoints.read_checkpoint(self._snapshot, newest)
            self._checkpoint, self._unsaved = newest, 0
            self._read_on(known)
        self._listed = time.monotonic()

    def _read_on(self, expected: int) -> None:
        while (data := self.folder.read(commit_name(self._snapshot.commits))) is not None:
            self._apply(self._verified(data, self._snapshot.commits).records, len(data))
        if self._snapshot.commits < expected:
            raise missing_commit(self.folder, self._snapshot.commits)

    def _verified(self, data: bytes, number: int) -> Commit:
        url = self.folder.url_of(commit_name(number))
        if (commit := verified(data, Commit, url, RESTORE)).number != number:
            raise DamageError(f"{url} is a copy of another commit", RESTORE)
        return commit

    def _apply(self, records: list[Record], size: int) -> None:
        self._snapshot, self._unsaved = self._snapshot.after(records), self._unsaved + size
        if not records:  # a repair says so that it has made a checkpoint to move to
            self._listed = -inf


def _commit(snapshot: Snapshot, records: list[Record]) -> bytes:
    return with_checksum(Commit(snapshot.commits, uuid4().hex, records))
