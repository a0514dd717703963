"""Merge small segments, and clear what is no longer needed, beside any readers and writers.

Nothing is deleted until it has been out of use for a day. By then a reader with an older
catalogue has ended, and a writer has either committed or died.
"""

import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from more_itertools import constrained_batches

from framesift.errors import StorageError
from framesift.storage.catalogue import Catalogue
from framesift.storage.leftovers import CHECKPOINTS, clear_groups, drafts, named_after, own_entries
from framesift.storage.records import Record, Retired
from framesift.storage.segments import rewrite
from framesift.storage.store import Store, open_store

GRACE = 86_400.0  # seconds
CHECKPOINT_AGE = 7 * 86_400.0  # so long, a fine-tuning that was stopped can be taken up again
SMALL_BYTES, FULL_BYTES = 8 * 2**20, 64 * 2**20
ROW_BYTES = 256  # beside the features, so that a merged segment's parts are bounded too
TIER_BITS = 3
PILE = 2**TIER_BITS  # so many segments of a tier make one of the next


@dataclass(frozen=True)
class Compacted:
    merged: int  # segments that went into larger ones
    segments: int  # that the store has now
    removed: int  # files
    freed: int  # bytes


def compact(store: str, grace: float = GRACE) -> Compacted:
    opened = open_store(store)
    journal = opened.journal
    removed = _clear(opened, grace)  # first, since merging takes room
    merged = _merge(opened, list(small_segments(journal.latest())))
    if merged and not grace:
        removed += _clear(opened, grace)
    journal.keep_index()
    return Compacted(merged, len(journal.latest().rows), len(removed), sum(removed))


def tidy(store: Store) -> None:
    """The upkeep that follows a write: merge segments of like size once they pile up.

    So the small ones stay few, and a row is copied only a few times on its way to a full one.
    """
    with suppress(StorageError):  # the write stands, and the next one tries again
        catalogue = store.journal.known
        if not _pile(catalogue):
            return
        now = datetime.now(UTC)
        if max(catalogue.retired.values(), default=now).date() < now.date():
            _clear(store, GRACE)  # once a day, since it lists every file
        while _merge(store, _pile(store.journal.latest())):
            pass


def small_segments(catalogue: Catalogue) -> dict[str, int]:
    """Return their sizes in bytes, by name."""
    row = ROW_BYTES + 2 * (catalogue.embedder.dim if catalogue.embedder else 0)
    return {name: rows * row for name, rows in catalogue.rows.items() if rows * row < SMALL_BYTES}


def _pile(catalogue: Catalogue) -> list[str]:
    tiers = defaultdict(list)
    for name, size in small_segments(catalogue).items():
        tiers[(SMALL_BYTES // (size + 1)).bit_length() // TIER_BITS].append(name)
    return [name for names in tiers.values() if len(names) >= PILE for name in names]


def _merge(store: Store, names: list[str]) -> int:
    """Return how many of these small segments were merged."""
    sizes = small_segments(store.journal.known)
    batches = constrained_batches(names, FULL_BYTES, get_len=sizes.__getitem__)
    return sum(_merge_into_one(store, batch) for batch in list(batches) if len(batch) > 1)


def _merge_into_one(store: Store, names: tuple[str, ...]) -> int:
    def are_live(catalogue: Catalogue) -> bool:
        return all(name in catalogue.rows for name in names)

    if not are_live(catalogue := store.journal.latest()):
        return 0
    try:
        (merged,) = rewrite(store.folder, catalogue, [catalogue.segment(name) for name in names])
    except StorageError:
        if are_live(store.journal.latest()):
            raise
        return 0  # `forget` deleted one

    def decide(catalogue: Catalogue) -> list[Record]:
        return [Retired(datetime.now(UTC), names), merged] if are_live(catalogue) else []

    if store.journal.commit(decide):
        return len(names)
    store.folder.remove(merged.name)
    return 0


def _clear(store: Store, grace: float) -> list[int]:
    """Return the sizes of the files that were deleted."""
    before, forgotten = time.time() - grace, store.journal.latest().forgotten
    files = drafts(store.folder, before)
    stale = time.time() - CHECKPOINT_AGE
    files += [at for at in own_entries(store.folder, CHECKPOINTS) if at.modified < stale]
    if forgotten:  # an export that ran beside `forget` may have saved a still after it
        files += named_after(store.folder, forgotten)
    store.folder.remove_all(entry.name for entry in files)
    return [entry.size for entry in {*files, *clear_groups(store, before)}]
