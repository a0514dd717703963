"""Work out which pieces a store lacks, and which of its sources are to get other settings."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache, partial
from math import ceil
from posixpath import basename

from more_itertools import chunked

from framesift.errors import SourceError
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import MICROSECONDS, Piece, Record, Source, source_id_of
from framesift.storage.store import Store
from framesift.tasks.ingest.cameras import CameraSettings
from framesift.tasks.ingest.discovery import SourceFile
from framesift.tasks.ingest.pieces import NO_TIMES, PieceJob, pieces_of
from framesift.tasks.ingest.registration import FILES_PER_COMMIT

RETIMED = (
    "another --source-fps would move its picks and labels to other frames: keep the rate, "
    "or use another --store"
)


@dataclass(frozen=True)
class Change:
    before: Source
    after: Source
    pieces: list[Piece]  # that must be there first, so that no sample is ever out of sight


@dataclass
class Work:
    pieces: list[PieceJob] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)  # reasons, by URL

    def switch(self, store: Store) -> None:
        """Give the sources their new settings, once the pieces have been embedded."""
        retimed = {
            at.after.id for at in self.changes if at.after.source_fps != at.before.source_fps
        }
        if retimed:  # a report saves stills that are no picks, whose ids now mean other frames
            names = (entry.name for entry in store.folder.entries("stills"))
            store.folder.remove_all(at for at in names if source_id_of(basename(at)) in retimed)
        for changes in chunked(self.changes, FILES_PER_COMMIT):
            store.journal.commit(partial(_switched, changes))


def missing(store: Store, files: list[SourceFile], rate: Fraction, cameras: CameraSettings) -> Work:
    catalogue, work = store.journal.latest(), Work()
    held: dict[str, SourceFile] = {}  # of copies, the first decides
    for file in files:
        source = catalogue.source_at(file.url)
        if source and catalogue.locations[file.url].digest == source.digest:
            held.setdefault(source.id, file)
    rates, marked = _stored_rates(catalogue, held), None
    jobs = []
    for source_id, file in held.items():
        source = catalogue.sources[source_id]
        try:
            after = cameras.applied(source, file.url, is_new=source_id not in rates)
            if after.source_fps != source.source_fps:
                marked = _marked_in_time(catalogue) if marked is None else marked
                if source_id in marked:
                    raise SourceError(RETIMED)
        except SourceError as error:
            work.refused[file.url] = str(error)
            continue
        is_redone = (after.crop, after.source_fps) != (source.crop, source.source_fps)
        pieces = pieces_of(after, [rate, *rates.get(source_id, ())] if is_redone else [rate])
        if after != source:
            work.changes.append(Change(source, after, pieces if is_redone else []))
        jobs += [(file, after, at, is_redone) for at in pieces if at not in catalogue.pieces]
    in_part = {source.id for _, source, _, is_redone in jobs if not is_redone} & rates.keys()
    table = store.table(only=in_part)
    for file, source, piece, _ in jobs:
        stored = NO_TIMES
        if source.id in in_part:
            tick = MICROSECONDS / Fraction(piece.rate)
            end = None if piece.stop is None else ceil(piece.stop * tick) + 1
            stored = table.times[table.rows_between(source.id, int(piece.start * tick), end)]
        work.pieces.append(PieceJob(file, source, piece, stored))
    return work


def _stored_rates(
    catalogue: Catalogue, sources: Collection[str]
) -> dict[str, tuple[Fraction, ...]]:
    """Return the rates at which each of these sources has been ingested, if at any."""
    rates: dict[str, tuple[Fraction, ...]] = defaultdict(tuple)
    for segment in catalogue.segments:
        for part in segment.parts:
            if part.source in sources and catalogue.is_current(part):
                rate = _fraction(part.piece.rate)
                rates[part.source] += () if rate in rates[part.source] else (rate,)
    return dict(rates)


_fraction = cache(Fraction)


def _marked_in_time(catalogue: Catalogue) -> set[str]:
    """Return the sources of which some frame has been picked or labelled by its time."""
    samples = [*catalogue.boxes, *(at for round_ in catalogue.selections for at in round_.samples)]
    by_time = (at for at in catalogue.labels if at.sample or at.start or at.end is not None)
    return {*map(source_id_of, samples), *(label.source for label in by_time)}


def _switched(changes: list[Change], catalogue: Catalogue) -> list[Record]:
    return [
        change.after
        for change in changes
        if catalogue.sources.get(change.before.id) == change.before
        and catalogue.pieces.issuperset(change.pieces)
    ]
