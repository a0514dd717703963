"""Verify a store: read every commit, the newest checkpoint, and every array that they name."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
from more_itertools import ilen
from msgspec.structs import replace

from framesift.errors import DamageError
from framesift.execution.progress import track
from framesift.storage.arrays import read_group
from framesift.storage.checkpoints import verify_checkpoints
from framesift.storage.commits import RESTORE
from framesift.storage.journal import Journal
from framesift.storage.leftovers import named_after, reports_showing, unused_groups
from framesift.storage.models import read_weights
from framesift.storage.object_segments import read_objects
from framesift.storage.records import Record, Retired, Source
from framesift.storage.segments import read_segment
from framesift.storage.snapshot import Group, Snapshot

REBUILD = "run `check(repair=True)`, which makes the checkpoints anew"
REINGEST = f"{RESTORE}, or run `check(repair=True)` and ingest its sources again"
REDETECT = f"{RESTORE}, or run `check(repair=True)` and then `detect()`"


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
    lacking: list[str]  # sources that lost samples in a repair, and were not ingested since


def check(journal: Journal, repair: bool = False) -> Checked:
    """To `repair` is to drop what is damaged and can be made again: checkpoints and segments.

    With a damaged journal nothing is touched, since a checkpoint may hold the only good copy.
    """
    commits, repaired = 0, []
    try:
        commits = ilen(journal.commits())
        try:
            verify_checkpoints(journal.folder)
        except DamageError as error:
            if not repair:
                raise DamageError(error.cause, REBUILD) from None
            journal.rebuild_checkpoint()
            repaired.append(error.cause)
        damaged, objects = dict(_damaged_segments(journal)), dict(_damaged_objects(journal))
    except DamageError as error:
        return Checked(commits, 0, 0, [Problem(error.cause, error.remedy)], [], [])
    lacking: set[str] = set()
    if repair and damaged:
        lacking = _drop(journal, list(damaged))
        repaired += damaged.values()
    if repair and objects:
        journal.commit(lambda _: [Retired(datetime.now(UTC), tuple(objects))])
        repaired += objects.values()
    unused, snapshot = unused_groups(journal), journal.latest()
    lacking.update(snapshot.lacking)
    problems = [Problem(cause, REINGEST) for cause in damaged.values() if not repair]
    problems += [Problem(cause, REDETECT) for cause in objects.values() if not repair]
    return Checked(
        commits=commits,
        segments=len(snapshot.segments),
        unused=sum(entry.size for entries in unused.values() for entry in entries),
        problems=[*problems, *_model_faults(snapshot), *_traces(snapshot, set(unused))],
        repaired=repaired,
        lacking=sorted(snapshot.names_of(lacking).values()),
    )


def _damaged_segments(journal: Journal) -> Iterator[tuple[str, str]]:
    """Yield each one's name, and what is wrong with it."""
    snapshot = journal.latest()
    segments, embedder = snapshot.segments, snapshot.embedder
    for name, rows in track(segments.items(), "Reading segments", len(segments)):
        url = journal.folder.url_of(name)
        try:
            features = read_segment(journal.folder, name, rows)["features"]
        except DamageError as error:
            if name in journal.latest().segments:  # else `forget` has deleted it
                yield name, error.cause
            continue
        if not embedder or features.shape[1:] != (embedder.dim,):
            yield name, f"{url} holds features of another embedder"
        elif not np.isfinite(features).all():
            yield name, f"{url} holds features that are not finite"


def _damaged_objects(journal: Journal) -> Iterator[tuple[str, str]]:
    for segment in journal.latest().object_segments:
        try:
            read_objects(journal.folder, segment)
        except DamageError as error:
            if segment in journal.latest().object_segments:
                yield segment.name, error.cause


def _drop(journal: Journal, damaged: list[str]) -> set[str]:
    """Retire segments, and mark the sources that they held for their next ingest to restore."""
    lost: set[str] = set()

    def decide(snapshot: Snapshot) -> list[Record]:
        segments = snapshot.segments_named([name for name in damaged if name in snapshot.segments])
        lost.update(part.source for segment in segments for part in segment.parts)
        # Every rate, since after `reembed` one piece stands for the rows of all.
        sources = [at for at in snapshot[Source].find(lost) if at.kind != "stream"]
        rates = defaultdict(set, {source.id: set(source.lost_rates or ()) for source in sources})
        for part in snapshot.parts_of(lost):
            rates[part.source].add(part.piece.rate)
        marked = (
            replace(source, repairs=source.repairs + 1, lost_rates=tuple(sorted(rates[source.id])))
            for source in sources
        )
        return [Retired(datetime.now(UTC), tuple(segment.name for segment in segments)), *marked]

    journal.commit(decide)
    return lost


def _model_faults(snapshot: Snapshot) -> Iterator[Problem]:
    targets = sorted({model.target for model in snapshot.summary.models.values()})
    for model in filter(None, map(snapshot.model, targets)):
        try:
            read_group(snapshot.folder, model.name)
            if model.file:
                read_weights(snapshot.folder, model.file, model.crc32c)
        except DamageError as error:
            yield Problem(error.cause, f"{RESTORE}, or run `train()`")


def _traces(snapshot: Snapshot, unused: set[str]) -> Iterator[Problem]:
    """Find what an interrupted `forget` has left."""
    tombstones = [(at.forgotten, at.id) for at in snapshot.forgotten.values() if at.forgotten]
    if not tombstones:
        return
    folder, (when, source) = snapshot.folder, max(tombstones)
    left = [at.name for at in snapshot[Group].find(unused) if at.retired and at.retired <= when]
    for find in (named_after, reports_showing):
        left += [entry.name for entry in find(folder, snapshot.forgotten)]
    for name in left:
        cause = f"{folder.url_of(name)} may hold part of a forgotten source"
        yield Problem(cause, f'run `forget("{source}")` again')
