"""Merge small segments, and clear what is no longer needed, beside any readers and writers.

Nothing is deleted until it has been out of use for a day. By then a reader with an older
snapshot has ended, and a writer has either committed or died.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import pyarrow.compute as pc
from more_itertools import constrained_batches, map_reduce

from framesift.errors import StorageError
from framesift.storage.checkpoints import outdated_checkpoints
from framesift.storage.journal import Journal
from framesift.storage.leftovers import CHECKPOINTS, clear_groups, drafts, named_after, own_entries
from framesift.storage.object_segments import rewrite_objects, superseded
from framesift.storage.records import ObjectSegment, Record, Retired, Segment
from framesift.storage.segments import rewrite
from framesift.storage.snapshot import Group, Snapshot

GRACE = 86_400.0  # seconds
FINETUNING_AGE = 7 * 86_400.0  # so long, a fine-tuning that was stopped can be taken up again
SMALL_BYTES, FULL_BYTES = 8 * 2**20, 64 * 2**20
ROW_BYTES = 256  # beside the features, so that a merged segment's parts are bounded too
SMALL_OBJECTS, FULL_OBJECTS = 4096, 32_768  # rows of an object segment
TIER_BITS = 3
PILE = 2**TIER_BITS  # so many segments of a tier make one of the next


@dataclass(frozen=True)
class Compacted:
    merged: int  # segments that went into larger ones
    segments: int  # that the store has now
    removed: int  # files
    freed: int  # bytes


def compact(journal: Journal, grace: float = GRACE) -> Compacted:
    journal.refuse_gaps()
    removed = _clear(journal, grace)  # first, since merging takes room
    merged = _merge(journal, list(small_segments(journal.latest()))) + _merge_objects(journal, 2)
    if merged and not grace:
        removed += _clear(journal, grace)
    return Compacted(merged, len(journal.latest().segments), len(removed), sum(removed))


def tidy(journal: Journal) -> None:
    """The upkeep that follows a write: merge segments of like size once they pile up.

    So the small ones stay few, and a row is copied only a few times on its way to a full one.
    """
    with suppress(StorageError):  # the write stands, and the next one tries again
        snapshot = journal.snapshot
        if not _pile(snapshot):
            return
        now = datetime.now(UTC)
        retired = pc.max(snapshot[Group].scan(["retired"])["retired"]).as_py()
        if (retired or now).date() < now.date():
            _clear(journal, GRACE)  # once a day, since it lists every file
        while _merge(journal, _pile(journal.latest())):
            pass


def tidy_objects(journal: Journal) -> None:
    with suppress(StorageError):
        _merge_objects(journal, PILE)


def _merge_objects(journal: Journal, pile: int) -> int:
    """Merge a detector's small segments if it has a `pile` of them, and return how many."""
    if unused := superseded(journal.latest()):
        _replace(journal, unused, lambda _: [])
    small = (at for at in journal.latest().object_segments if at.rows + at.frames < SMALL_OBJECTS)
    by_detector = map_reduce(small, lambda at: (at.detector, at.weights, at.classes))
    batches = [
        batch
        for segments in by_detector.values()
        if len(segments) >= pile
        for batch in constrained_batches(segments, FULL_OBJECTS, get_len=lambda at: at.rows)
        if len(batch) > 1
    ]
    return sum(
        _replace(journal, [at.name for at in batch], partial(rewrite_objects, segments=batch))
        for batch in batches
    )


def small_segments(snapshot: Snapshot) -> dict[str, int]:
    """Return their sizes in bytes, by name."""
    row = ROW_BYTES + 2 * (snapshot.embedder.dim if snapshot.embedder else 0)
    return {
        name: rows * row for name, rows in snapshot.segments.items() if rows * row < SMALL_BYTES
    }


def _pile(snapshot: Snapshot) -> list[str]:
    tiers = defaultdict(list)
    for name, size in small_segments(snapshot).items():
        tiers[(SMALL_BYTES // (size + 1)).bit_length() // TIER_BITS].append(name)
    return [name for names in tiers.values() if len(names) >= PILE for name in names]


def _merge(journal: Journal, names: list[str]) -> int:
    """Return how many of these small segments were merged."""
    sizes = small_segments(journal.snapshot)
    batches = constrained_batches(names, FULL_BYTES, get_len=sizes.__getitem__)
    return sum(
        _replace(journal, batch, partial(_merged, batch)) for batch in list(batches) if batch[1:]
    )


def _merged(names: Sequence[str], snapshot: Snapshot) -> list[Segment]:
    return rewrite(snapshot, snapshot.segments_named(names))


def _replace(
    journal: Journal,
    names: Sequence[str],
    write: Callable[[Snapshot], Sequence[Segment | ObjectSegment]],
) -> int:
    """Commit what `write` makes in place of some segments, unless one of those has gone."""

    def are_live(snapshot: Snapshot) -> bool:
        return not any(group.retired for group in snapshot[Group].find(names))

    if not are_live(snapshot := journal.latest()):
        return 0
    try:
        merged = write(snapshot)
    except StorageError:
        if are_live(journal.latest()):
            raise
        return 0  # `forget` deleted one

    def decide(snapshot: Snapshot) -> list[Record]:
        return [Retired(datetime.now(UTC), tuple(names)), *merged] if are_live(snapshot) else []

    if journal.commit(decide):
        return len(names)
    for segment in merged:
        journal.folder.remove(segment.name)
    return 0


def _clear(journal: Journal, grace: float) -> list[int]:
    """Return the sizes of the files that were deleted."""
    before, forgotten = time.time() - grace, journal.latest().forgotten
    files = drafts(journal.folder, before) + outdated_checkpoints(journal.folder, before)
    stale = time.time() - FINETUNING_AGE
    files += [at for at in own_entries(journal.folder, CHECKPOINTS) if at.modified < stale]
    if forgotten:  # an export that ran beside `forget` may have saved a still after it
        files += named_after(journal.folder, forgotten)
    journal.folder.remove_all(entry.name for entry in files)
    return [entry.size for entry in {*files, *clear_groups(journal, before)}]
