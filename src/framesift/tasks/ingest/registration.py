"""Probe new and changed files, and record their sources and locations in the store."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import IO

from more_itertools import chunked, first
from msgspec.structs import replace

from framesift.errors import BadValueError, SourceError, StorageError, reason_of
from framesift.execution.progress import track
from framesift.execution.workers import Threads, Workers
from framesift.media.probe import Probe, probe, probe_image
from framesift.storage.files import filesystem, reaching
from framesift.storage.journal import Journal
from framesift.storage.records import (
    MICROSECONDS,
    SOURCE_ID_LENGTH,
    Location,
    Naming,
    Record,
    Source,
)
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.cameras import CameraSettings, with_raw_duration
from framesift.tasks.ingest.discovery import SourceFile, reading
from framesift.tasks.ingest.isolation import isolating
from framesift.tasks.ingest.settling import settle
from framesift.tasks.ingest.setup import Setup

FILES_PER_JOB = {"video": 32, "image": 512}
FILES_PER_COMMIT = 5000
# A failure's stamp, where it is not the file's: try again at once, or in the next ingest.
SOON, NEXT_TIME = "", "unread"
PERMANENT_ERRORS = (FileNotFoundError, PermissionError, IsADirectoryError)


@dataclass(frozen=True, slots=True)
class Unread:
    file: SourceFile
    earlier: Source | None  # what was last seen at its URL


@dataclass(frozen=True, slots=True)
class Finding:
    file: SourceFile
    result: Probe | Location  # a location says why there is no probe


def unread(snapshot: Snapshot, files: list[SourceFile]) -> list[Unread]:
    stamps = {at.url: at.stamp for at in snapshot[Location].find(file.url for file in files)}
    files = [file for file in files if not stamps.get(file.url) == file.stamp != SOON]
    earlier = snapshot.sources_at((file.url for file in files), ever=True)
    return [Unread(file, earlier.get(file.url)) for file in files]


def register(
    journal: Journal, entries: list[Unread], cameras: CameraSettings, workers: Workers
) -> list[SourceFile]:
    """Return the files as they were when read, which is later if they were being written."""
    settled, busy = settle([entry.file for entry in entries])
    latest = {file.url: file for file in settled}
    jobs: list[list[Unread]] = []
    for kind, most in FILES_PER_JOB.items():
        some = [
            Unread(file, entry.earlier)
            for entry in entries
            if (file := latest.get(entry.file.url)) and file.kind == kind
        ]
        jobs += chunked(some, max(1, min(most, len(some) // workers.count)))
    forgotten = frozenset(source.packets for source in journal.latest().forgotten.values())
    findings = list(map(still_busy, busy))
    probes = isolating(workers, partial(probe_files, forgotten=forgotten), jobs)
    for found in track(probes, "Reading files", len(jobs)):
        findings += found if isinstance(found, list) else [Finding(latest[found.url], found)]
    findings.sort(key=lambda finding: finding.file.url)
    for batch in chunked(findings, FILES_PER_COMMIT):
        commit_findings(journal, batch, cameras)
    return settled


def register_one(journal: Journal, file: SourceFile, setup: Setup) -> tuple[SourceFile, Source]:
    """Return the file as it was read, and the source that an ingest would make of it."""
    cameras = CameraSettings(setup, [file.url], [file])
    cameras.recall(journal.latest().summary.rules)
    file = first(register(journal, unread(journal.snapshot, [file]), cameras, Threads()), file)
    if (source := journal.latest().sources_at([file.url]).get(file.url)) is None:
        (place,) = journal.snapshot[Location].find([file.url])
        raise SourceError(f"{file.url}: {place.failure or 'the store was told to forget it'}")
    if cameras.applied(source, file.url, is_new=False) != source:
        raise BadValueError(
            f"the store has {file.url} with other settings: change them with ingest"
        )
    return file, source


def commit_findings(journal: Journal, findings: list[Finding], cameras: CameraSettings) -> None:
    journal.commit(lambda snapshot: list(_records(findings, cameras, snapshot)))


def probe_files(entries: list[Unread], forgotten: frozenset[int]) -> list[Finding]:
    """`forgotten` has the packet counts of forgotten sources, so that grown copies are skipped."""
    findings = []
    for entry in entries:
        file, prefixes = entry.file, forgotten | {entry.earlier.packets if entry.earlier else 0}
        try:
            with reading(file) as stream:
                found = probe_as(file.kind, stream, prefixes)
            findings.append(Finding(file, found))
        except Exception as error:  # whatever one file does, it must not stop the others
            findings.append(Finding(file, failure(file, error)))
    return findings


def probe_as(kind: str, stream: IO[bytes], prefixes: Collection[int]) -> Probe:
    return probe_image(stream) if kind == "image" else probe(stream, prefixes)


def failure(file: SourceFile, error: Exception) -> Location:
    """Bad content is retried once the file changes, and an I/O error in every ingest."""
    if isinstance(error, StorageError):  # S3 is down, which is not this file's fault
        raise error
    is_transient = isinstance(error, OSError) and not isinstance(error, PERMANENT_ERRORS)
    stamp = file.stamp if isinstance(error, SourceError) else SOON if is_transient else NEXT_TIME
    reason = reason_of(error) or type(error).__name__
    return Location(file.url, stamp, failure=reason if file.expected else None)


def still_busy(file: SourceFile) -> Finding:
    return Finding(file, failure(file, RuntimeError("it is still being written")))


def with_transient_failures(snapshot: Snapshot, files: list[SourceFile]) -> list[SourceFile]:
    places = snapshot[Location].find(file.url for file in files)
    again = {place.url for place in places if place.stamp == SOON}
    return [file for file in files if file.url in again]


def holds_recording(found: Probe, source: Source) -> bool:
    """Whether a file holds this recording, whole or grown."""
    is_grown = (
        source.packets > 0 and found.prefix_digests.get(source.packets) == source.packet_digest
    )
    return found.digest == source.digest or is_grown


def drop_stale_locations(journal: Journal, listed: set[str]) -> None:
    """Drop the old names of renamed files, and failed files that were deleted."""

    def departures(snapshot: Snapshot) -> list[Record]:
        sources = {place.source for place in snapshot[Location].find(listed) if place.source}
        others = {url for naming in snapshot[Naming].find(sources) for url in naming.urls} - listed
        unseen = {*snapshot.sources_at(others), *(at.url for at in snapshot.failures)} - listed
        return [Location(url) for url in sorted(unseen) if not _is_there(url)]

    journal.commit(departures)


def _records(
    findings: list[Finding], cameras: CameraSettings, snapshot: Snapshot
) -> Iterator[Record]:
    urls, grown = [finding.file.url for finding in findings], set[str]()
    places, earlier = snapshot[Location].by_field(urls), snapshot.sources_at(urls, ever=True)
    probes = [finding.result for finding in findings if isinstance(finding.result, Probe)]
    entered = set(snapshot.source_ids({found.digest for found in probes}))
    forgotten = {source.packet_digest: source for source in snapshot.forgotten.values()}
    for finding in findings:
        file, found = finding.file, finding.result
        place = (
            found if isinstance(found, Location) else Location(file.url, file.stamp, found.digest)
        )
        if isinstance(found, Probe) and found.digest not in entered:
            candidates = [*map(forgotten.get, found.prefix_digests.values()), earlier.get(file.url)]
            shorter = next((at for at in candidates if at and holds_recording(found, at)), None)
            if shorter and (shorter.id not in grown or shorter.forgotten):
                grown.add(shorter.id)
                yield _described(replace(shorter, modified=_modified(file)), found)
            else:
                yield _new_source(file, found, cameras)
            entered.add(found.digest)
        if file.url not in places or replace(places[file.url], source=None) != place:
            yield place


def _new_source(file: SourceFile, found: Probe, cameras: CameraSettings) -> Source:
    blank = Source(
        id=found.digest[:SOURCE_ID_LENGTH],
        digest="",
        duration=0,
        seekable=False,
        packets=0,
        packet_digest="",
        modified=_modified(file),
        kind=file.kind,
    )
    source = _described(blank, found)
    with suppress(SourceError):  # `missing` raises it again and reports it, before any embedding
        return cameras.applied(source, file.url, is_new=True)
    return source


def _described(source: Source, found: Probe) -> Source:
    described = replace(
        source,
        digest=found.digest,
        duration=int(found.duration * MICROSECONDS),
        seekable=found.seekable,
        packets=found.packets,
        packet_digest=found.packet_digest,
        started=source.started or found.started,
        size=found.size,
        own_fps=str(found.own_fps) if found.own_fps else None,
    )
    return with_raw_duration(described)


def _modified(file: SourceFile) -> datetime:
    return datetime.fromtimestamp(file.modified, UTC)


def _is_there(url: str) -> bool:
    with reaching(url):
        return bool(filesystem(url).exists(url))
