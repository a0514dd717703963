"""Find out what new and changed files hold, and enter them in the catalogue."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from framesift.errors import SourceError, reason_of
from framesift.media.survey import Survey, survey
from framesift.storage.catalogue import Catalogue
from framesift.storage.files import filesystem, reaching
from framesift.storage.records import MICROSECONDS, Location, Record, Source
from framesift.storage.store import Store
from framesift.storage.table import SOURCE_ID_LENGTH
from framesift.tasks.discovery import SourceFile, reading, settle
from framesift.tasks.progress import track
from framesift.tasks.workers import Workers

FILES_PER_JOB = 32


@dataclass(frozen=True)
class Finding:
    file: SourceFile
    result: Survey | Location  # a location says why there is no survey


def register(store: Store, files: list[SourceFile], workers: Workers) -> list[SourceFile]:
    """Return the files as they were when read, which is later if they were being written."""
    catalogue = store.journal.latest()
    known = {url: location.stamp for url, location in catalogue.locations.items()}
    settled, busy = settle([file for file in files if known.get(file.url) != file.stamp])
    entries = [(file, catalogue.last_source_at(file.url)) for file in settled]
    size = max(1, min(FILES_PER_JOB, len(entries) // workers.count))
    jobs = [entries[start : start + size] for start in range(0, len(entries), size)]
    findings = [Finding(file, failure(file, OSError("it is still being written"))) for file in busy]
    for found in track(workers.completed(survey_files, jobs), "Reading files", len(jobs)):
        findings += found
    findings.sort(key=lambda finding: finding.file.url)
    store.journal.commit(partial(_records, findings))
    store.journal.commit(partial(_departures, {file.url for file in files}))
    latest = {file.url: file for file in settled}
    return [latest.get(file.url, file) for file in files]


def survey_files(entries: list[tuple[SourceFile, Source | None]]) -> list[Finding]:
    """Take each file with the source that was last seen at its URL."""
    findings = []
    for file, earlier in entries:
        try:
            with reading(file) as stream:
                found = survey(stream, earlier.packets if earlier else None)
            findings.append(Finding(file, found))
        except Exception as error:  # whatever one file does, it must not stop the others
            findings.append(Finding(file, failure(file, error)))
    return findings


def failure(file: SourceFile, error: Exception) -> Location:
    """Bad content is tried again once the file changes, a fault in reading it every time."""
    stamp = file.stamp if isinstance(error, SourceError) else ""
    return Location(file.url, stamp, failure=reason_of(error) if file.expected else None)


def continues(found: Survey, source: Source) -> bool:
    """Whether a file holds this recording, whole or grown."""
    is_grown = source.packets > 0 and found.opening_digest == source.packet_digest
    return found.digest == source.digest or is_grown


def _records(findings: list[Finding], catalogue: Catalogue) -> list[Record]:
    return list(_each_record(findings, catalogue))


def _each_record(findings: list[Finding], catalogue: Catalogue) -> Iterator[Record]:
    digests, grown = set(catalogue.source_ids), set()
    for finding in findings:
        file, found = finding.file, finding.result
        if isinstance(found, Survey) and found.digest not in digests:
            digests.add(found.digest)
            source_id = found.digest[:SOURCE_ID_LENGTH]
            earlier = catalogue.last_source_at(file.url)
            if earlier and earlier.id not in grown and continues(found, earlier):
                grown.add(source_id := earlier.id)
            yield Source(
                source_id,
                found.digest,
                int(found.duration * MICROSECONDS),
                found.seekable,
                found.packets,
                found.packet_digest,
                datetime.fromtimestamp(file.modified, UTC),
                found.started,
            )
        place = (
            found if isinstance(found, Location) else Location(file.url, file.stamp, found.digest)
        )
        if catalogue.locations.get(file.url) != place:
            yield place


def _departures(listed: set[str], catalogue: Catalogue) -> list[Record]:
    """Strike off the old names of renamed files, and failed files that were deleted."""
    sources = {catalogue.last_held[url] for url in listed if url in catalogue.last_held}
    others = {url for source in sources for url in catalogue.names[source]}
    doubtful = {url for url in others if catalogue.source_at(url)}
    doubtful |= {location.url for location in catalogue.failures()}
    return [Location(url) for url in sorted(doubtful - listed) if not _is_file(url)]


def _is_file(url: str) -> bool:
    with reaching(url):
        return bool(filesystem(url).isfile(url))
