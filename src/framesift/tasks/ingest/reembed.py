"""Move a store to another embedder in one commit. Ids stay, so labels and picks do too."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import groupby
from math import inf

from framesift.errors import BadValueError, SourceError
from framesift.execution.workers import Workers
from framesift.models.names import READY_MADE, timm_name
from framesift.storage.journal import Journal
from framesift.storage.records import MICROSECONDS, Location, Part, Record, Retired, Segment, Source
from framesift.storage.samples import Samples
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.discovery import SourceFile
from framesift.tasks.ingest.embedding import Embedded, embed_all
from framesift.tasks.ingest.pieces import NO_TIMES, PIECE_SECONDS, PieceJob
from framesift.tasks.ingest.source_frames import as_held, still_name
from framesift.tasks.maintain.compaction import tidy

NAMED = 3  # sources, in an error


@dataclass(frozen=True)
class Reembedded:
    embedder: str
    sources: int
    samples: int
    from_stills: int  # sources whose files are gone


def reembed(journal: Journal, embedder: str, workers: Workers) -> Reembedded:
    name, present = timm_name(embedder), journal.latest().embedder
    if present is None or present.name == READY_MADE:
        raise BadValueError(
            f"the store at {journal.folder.url} holds no video or image to embed again"
        )
    done: dict[str, tuple[Source, int]] = {}  # by id: each source and its rows, as they were
    results: list[Embedded] = []
    from_stills: set[str] = set()
    while True:  # until no ingest has added anything meanwhile
        state = _state(snapshot := journal.latest())
        due = {source for source, now in state.items() if done.get(source) != now}
        jobs = list(_jobs(Samples(snapshot, due)))
        from_stills |= {job.source.id for job in jobs if job.stills}
        for result in embed_all(journal, jobs, name, workers):
            for failure in [result] if isinstance(result, Location) else result.failures:
                raise SourceError(f"{failure.url}: {failure.failure}. The store is as it was")
            assert isinstance(result, Embedded)
            results.append(result)
        done = state
        if not results:
            raise BadValueError(f"the store at {journal.folder.url} holds no sample to embed again")
        if journal.commit(partial(_records, results, done)):
            break
    tidy(journal)
    table = Samples(journal.latest(), by_name=False)
    return Reembedded(name, len(table.source_keys), len(table), len(from_stills))


def _current_parts(snapshot: Snapshot, only: list[str] | None = None) -> list[tuple[Source, Part]]:
    sources = {source.id: source for source in snapshot[Source].find(only)}
    parts = ((sources[part.source], part) for part in snapshot.parts_of(only))
    return [(source, part) for source, part in parts if part.settings == source.settings]


def _state(snapshot: Snapshot) -> dict[str, tuple[Source, int]]:
    rows: Counter[Source] = Counter()
    for source, part in _current_parts(snapshot):
        rows[source] += part.rows
    return {source.id: (source, count) for source, count in rows.items()}


def _jobs(table: Samples) -> Iterator[PieceJob]:
    """Yield jobs for exactly the stored frames, whichever rates and streams they came from."""
    snapshot, lost = table.snapshot, []
    pieces = {at.id: (at, part.piece) for at, part in _current_parts(snapshot, table.source_ids)}
    places = snapshot.places_of(table.source_ids)
    for source_id, name in zip(table.source_ids, table.source_names, strict=True):
        (source, piece), rows = pieces[source_id], table.rows_between(source_id)
        times = table.times[rows].tolist()
        if not times:
            continue
        if found := _found(source, places[source_id]):
            length = PIECE_SECONDS * MICROSECONDS if found[1].seekable else inf
            for _, some in groupby(times, lambda time: time // length):  # noqa: B023
                yield PieceJob(*found, piece, NO_TIMES, times=list(some))
            continue
        stills = [still_name(table.id_of(row)) for row in range(rows.start, rows.stop)]
        if all(map(snapshot.folder.size, stills)):
            yield PieceJob(SourceFile(name), source, piece, NO_TIMES, times=times, stills=stills)
        else:
            lost.append(name)
    if lost:
        more = f" and {len(lost) - NAMED:,} more" if len(lost) > NAMED else ""
        raise SourceError(
            f"the frames of {', '.join(lost[:NAMED])}{more} would be lost, since the file is gone "
            "or has changed: ingest it from its new place, or forget it. The store is as it was"
        )


def _found(source: Source, places: list[Location]) -> tuple[SourceFile, Source] | None:
    for place in places:
        with suppress(SourceError, OSError):
            return as_held(source, place)
    return None


def _records(
    results: list[Embedded], done: dict[str, tuple[Source, int]], snapshot: Snapshot
) -> list[Record]:
    if _state(snapshot) != done:
        return []
    if len({result.embedder for result in results}) > 1:
        raise BadValueError("the workers hold different weights under one name: update them alike")
    retired = Retired(datetime.now(UTC), tuple(snapshot.segments))
    segments = {at.name: list(at.parts) for result in results for at in result.segments}
    # A source's rows are recorded under one piece. Empty parts keep its others marked as done,
    # and lie beside its rows, so that a lost segment concerns only the sources that lose samples.
    homes = {part.source: name for name, parts in segments.items() for part in parts}
    named = {part.piece for parts in segments.values() for part in parts}
    pieces = {part.piece: part.source for _, part in _current_parts(snapshot)}
    for piece, source in pieces.items():
        if piece not in named:
            segments[homes.get(source) or min(segments)].append(Part(source, piece, rows=0))
    written = (Segment(name, tuple(parts)) for name, parts in segments.items())
    return [results[0].embedder, retired, *written]
