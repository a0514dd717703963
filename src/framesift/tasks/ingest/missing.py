"""Work out which pieces a store lacks, and which of its sources are to get other settings."""

from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from math import ceil
from posixpath import basename

from more_itertools import chunked
from msgspec.structs import replace

from framesift.errors import SourceError
from framesift.storage.journal import Journal
from framesift.storage.records import (
    MICROSECONDS,
    Annotation,
    Location,
    Piece,
    Record,
    Source,
    source_id_of,
)
from framesift.storage.samples import Samples
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.cameras import CameraSettings
from framesift.tasks.ingest.discovery import SourceFile
from framesift.tasks.ingest.pieces import NO_TIMES, PieceJob, pieces_of
from framesift.tasks.ingest.registration import FILES_PER_COMMIT

RETIMED = (
    "another `source_fps=` would move its picks and labels to other frames: keep the rate, "
    "or use another store"
)


@dataclass(frozen=True)
class Change:
    before: Source
    after: Source
    pieces: list[Piece]  # to embed first, so that the source never lacks samples


@dataclass
class Work:
    pieces: list[PieceJob] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # reasons, by URL

    def switch(self, journal: Journal) -> None:
        """Give the sources their new settings, once the pieces have been embedded."""
        retimed = {
            at.after.id for at in self.changes if at.after.source_fps != at.before.source_fps
        }
        if retimed:  # a report saves stills that are no picks, whose ids now mean other frames
            names = (entry.name for entry in journal.folder.entries("stills"))
            journal.folder.remove_all(at for at in names if source_id_of(basename(at)) in retimed)
        for changes in chunked(self.changes, FILES_PER_COMMIT):
            journal.commit(partial(_switched, changes))


def missing(
    journal: Journal, files: list[SourceFile], rate: Fraction, cameras: CameraSettings
) -> Work:
    snapshot, work, urls = journal.latest(), Work(), [file.url for file in files]
    sources, places = snapshot.sources_at(urls), snapshot[Location].by_field(urls)
    held: dict[str, SourceFile] = {}  # of copies, the first decides
    for file in files:
        if (source := sources.get(file.url)) and places[file.url].digest == source.digest:
            held.setdefault(source.id, file)
    parts = snapshot.parts_of(held)
    done, rates = {part.piece for part in parts}, defaultdict[str, set[str]](set)
    for part in parts:
        if part.settings == sources[held[part.source].url].settings:
            rates[part.source].add(part.piece.rate)
    jobs = []
    for file in held.values():
        source = sources[file.url]
        try:
            is_new = source.id not in rates and not source.repairs
            after = replace(cameras.applied(source, file.url, is_new), lost_rates=None)
            if after.source_fps != source.source_fps and _is_marked_in_time(snapshot, source.id):
                raise SourceError(RETIMED)
        except SourceError as error:
            work.refused[file.url] = str(error)
            continue
        is_redone = after.settings != source.settings
        earlier = [*(source.lost_rates or ()), *(rates.get(source.id, ()) if is_redone else ())]
        pieces = pieces_of(after, [rate, *map(Fraction, earlier)])
        if after != source:
            work.changes.append(Change(source, after, pieces if earlier or is_redone else []))
        jobs += [(file, after, piece, is_redone) for piece in pieces if piece not in done]

    in_part = {source.id for _, source, _, is_redone in jobs if not is_redone} & rates.keys()
    table = Samples(snapshot, in_part, by_name=False)
    for file, source, piece, _ in jobs:
        stored = NO_TIMES
        if source.id in in_part:
            tick = MICROSECONDS / Fraction(piece.rate)
            end = None if piece.stop is None else ceil(piece.stop * tick) + 1
            stored = table.times[table.rows_between(source.id, int(piece.start * tick), end)]
        work.pieces.append(PieceJob(file, source, piece, stored))
    return work


def _is_marked_in_time(snapshot: Snapshot, source: str) -> bool:
    """Whether some frame of a source has been picked or labelled by its time."""
    picks = (sample for samples in snapshot.picked.values() for sample in samples)
    by_time = (at.start or at.end is not None for at in snapshot[Annotation].find([source]))
    return any(by_time) or source in map(source_id_of, picks)


def _switched(changes: list[Change], snapshot: Snapshot) -> list[Record]:
    sources = snapshot[Source].by_field(change.before.id for change in changes)
    done = {part.piece for part in snapshot.parts_of(sources)}
    return [
        change.after
        for change in changes
        if sources[change.before.id] == change.before and done.issuperset(change.pieces)
    ]
