"""Verify a store: read every commit, and every array that they name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from framesift.errors import DamageError
from framesift.execution.progress import track
from framesift.storage.arrays import read_group
from framesift.storage.catalogue import Catalogue
from framesift.storage.commits import JOURNAL, RESTORE, commit_name
from framesift.storage.files import Folder
from framesift.storage.index import INDEX, delete_index
from framesift.storage.journal import Journal
from framesift.storage.leftovers import named_after, reports_showing, unused_groups
from framesift.storage.records import Record, Retired, Segment
from framesift.storage.segments import read_segment, rewrite
from framesift.storage.store import Store, store_folder

COMMIT = re.compile(rf"{JOURNAL}/(\d+)\.json")
REINDEX = "run `framesift check --repair`, which makes the index anew"
REINGEST = f"{RESTORE}, or run `framesift check --repair` and ingest its sources again"


@dataclass(frozen=True)
class Problem:
    cause: str
    remedy: str


@dataclass(frozen=True)
class Checked:
    commits: int
    segments: int
    unused: int  # bytes that `compact` clears in time
    problems: list[Problem]
    repaired: list[str]  # the causes of problems that are gone
    lacking: list[str]  # sources that lost samples in the repair


def check(store: str, repair: bool = False) -> Checked:
    """To `repair` is to drop what is damaged and can be made again: the index, and segments."""
    folder = store_folder(store)
    try:
        opened = Store(folder, _whole_journal(folder))
    except DamageError as error:
        return Checked(0, 0, 0, [Problem(error.cause, error.remedy)], [], [])
    journal = opened.journal
    index, damaged = _index_fault(opened), dict(_damaged_segments(opened))
    mendable = [Problem(index, REINDEX)] if index else []
    mendable += [Problem(cause, REINGEST) for cause in damaged.values()]
    if repair and index:
        delete_index(folder)
        journal.keep_index()
    lacking = _drop(opened, set(damaged)) if repair and damaged else []

    unused = unused_groups(opened)
    return Checked(
        journal.commits,
        len(journal.known.rows),
        sum(entry.size for entries in unused.values() for entry in entries),
        [*([] if repair else mendable), *_model_faults(opened), *_traces(opened, set(unused))],
        [problem.cause for problem in mendable if repair],
        lacking,
    )


def _whole_journal(folder: Folder) -> Journal:
    found = (COMMIT.fullmatch(entry.name) for entry in folder.entries(JOURNAL))
    last = max((int(match[1]) for match in found if match), default=-1)
    journal = Journal(folder, use_index=False)
    try:
        journal.latest()
    except KeyError as error:
        url = folder.url_of(commit_name(journal.commits))
        raise DamageError(f"{url} names the unknown source {error}", RESTORE) from error
    if journal.commits <= last:
        url = folder.url_of(commit_name(journal.commits))
        raise DamageError(f"{url} is gone, which hides the commits after it", RESTORE)
    return journal


def _index_fault(store: Store) -> str | None:
    """Compare what the index adds up to with what the commits do."""
    wrong = f"{store.folder.url_of(INDEX)} does not agree with the journal"
    try:
        whole, indexed = store.journal, Journal(store.folder)
        # Writers may be at work, so the one behind reads on until both stand at the same commit.
        indexed.latest()
        while indexed.commits != whole.commits:
            behind = min(whole, indexed, key=lambda journal: journal.commits)
            before = behind.commits
            behind.latest()
            if behind.commits == before:
                return wrong
    except DamageError as error:
        return error.cause
    except KeyError:
        return wrong
    return None if _contents(indexed.known) == _contents(whole.known) else wrong


def _contents(catalogue: Catalogue) -> list[object]:
    public = [value for key, value in vars(catalogue).items() if not key.startswith("_")]
    return [*public, catalogue.segments, catalogue.selections]


def _damaged_segments(store: Store) -> Iterator[tuple[str, str]]:
    """Yield each one's name, and what is wrong with it."""
    segments, embedder = store.journal.latest().segments, store.journal.known.embedder
    for segment in track(segments, "Reading segments", len(segments)):
        url = store.folder.url_of(segment.name)
        try:
            features = read_segment(store.folder, segment)["features"]
        except DamageError as error:
            if segment.name in store.journal.latest().rows:  # else `forget` has deleted it
                yield segment.name, error.cause
            continue
        if not embedder or features.shape[1:] != (embedder.dim,):
            yield segment.name, f"{url} holds features of another embedder"
        elif not np.isfinite(features).all():
            yield segment.name, f"{url} holds features that are not finite"


def _drop(store: Store, damaged: set[str]) -> list[str]:
    """Retire segments, and return the sources that they held. Ingest then adds their pieces."""
    lacking: set[str] = set()

    def decide(catalogue: Catalogue) -> list[Record]:
        segments = [segment for segment in catalogue.segments if segment.name in damaged]
        lost = {part.piece for segment in segments for part in segment.parts}
        lacking.update(catalogue.name_of(p.source) for s in segments for p in s.parts)
        # A piece can span segments, and what was left of it would pass for the whole.
        touched = [s for s in catalogue.segments if any(p.piece in lost for p in s.parts)]
        kept: list[Segment] = []
        for segment in touched:
            kept += rewrite(store.folder, catalogue, [segment], lambda p: p.piece not in lost)
        return [Retired(datetime.now(UTC), tuple(segment.name for segment in touched)), *kept]

    store.journal.commit(decide)
    return sorted(lacking)


def _model_faults(store: Store) -> Iterator[Problem]:
    if (model := store.journal.latest().model) is None:
        return
    retrain = f"{RESTORE}, or run `framesift train`"
    try:
        read_group(store.folder, model.name)
    except DamageError as error:
        yield Problem(error.cause, retrain)
    if model.network and not store.folder.size(model.network):
        yield Problem(f"{store.folder.url_of(model.network)} is gone", retrain)


def _traces(store: Store, unused: set[str]) -> Iterator[Problem]:
    """Find what an interrupted `forget` has left."""
    folder, catalogue = store.folder, store.journal.known
    if (when := catalogue.last_forgotten) is None:
        return
    left = [name for name, since in catalogue.retired.items() if since <= when and name in unused]
    for find in (named_after, reports_showing):
        left += [entry.name for entry in find(folder, catalogue.forgotten)]
    remedy = f"run `framesift forget {next(reversed(catalogue.forgotten))}` again"
    for name in left:
        yield Problem(f"{folder.url_of(name)} may hold part of a forgotten source", remedy)
