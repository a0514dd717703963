"""Embed the pieces of some sources that a store lacks. Each is committed atomically."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

from more_itertools import chunked

from framesift.errors import BadValueError, Failure
from framesift.execution.workers import Threads, Workers
from framesift.models.loading import start_loading
from framesift.models.names import READY_MADE
from framesift.storage.journal import Journal
from framesift.storage.records import Cameras, Location, Record
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.cameras import CameraSettings
from framesift.tasks.ingest.discovery import SourceFile, discover, look_again, without_exports
from framesift.tasks.ingest.embedding import commit_embedded, embed_all
from framesift.tasks.ingest.missing import missing
from framesift.tasks.ingest.pieces import rate_of
from framesift.tasks.ingest.recipes import embedder_for
from framesift.tasks.ingest.registration import (
    drop_stale_locations,
    register,
    unread,
    with_transient_failures,
)
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.ingest.source_labels import label_by_folder
from framesift.tasks.maintain.compaction import tidy

FILES_AT_ONCE = 50_000
RETRY_PAUSES = (1.0, 3.0, 9.0)  # seconds


@dataclass(frozen=True)
class Ingested:
    added: int  # sources that gave new samples
    skipped: int  # files that gave none, since the store had them or has forgotten them
    samples: int  # new ones
    failed: list[Failure]
    source_ids: list[str]  # of all the files that could be read, new or not
    notes: list[str]  # how a table or a folder was understood


@dataclass(frozen=True)
class Plan:
    files: list[SourceFile]
    rate: Fraction
    embedder: str | None  # None: the store's own
    cameras: CameraSettings
    sources: Sequence[str]
    setup: Setup


def plan_ingest(
    sources: Sequence[str],
    fps: float,
    embedder: str | None,
    setup: Setup,
    files: list[SourceFile] | None = None,
) -> Plan:
    """Refuse a wrong call before any work is done.

    `files`, if given, are taken in place of all that `sources` hold.
    """
    rate = rate_of(fps)
    if files is None and not (files := discover(sources)):
        raise BadValueError(
            f"there is no video or image in {', '.join(sources)}: a file of features is read "
            "only if you name it"
        )
    cameras = CameraSettings(setup, sources, files)
    tables = sum(file.kind == "features" for file in files)
    if embedder == READY_MADE and not tables:
        raise BadValueError(f"{READY_MADE!r} is no embedder: name a file of features instead")
    if tables and (embedder or tables < len(files)):
        table = next(file.url for file in files if file.kind == "features")
        raise BadValueError(
            f"{table} would be read as ready-made features, which need a store of their own, "
            "with no video, image or `embedder=`"
        )
    name = READY_MADE if tables else embedder
    return Plan(files, rate, embedder=name, cameras=cameras, sources=sources, setup=setup)


def ingest(journal: Journal, plan: Plan, target: str | None, workers: Workers) -> Ingested:
    """Labels that come with the sources go to the `target`."""
    snapshot = journal.latest()
    name = embedder_for(snapshot, plan.embedder) if plan.files else ""
    plan = replace(plan, files=without_exports(plan.files, snapshot), embedder=name)
    plan.cameras.recall(snapshot.summary.rules)
    # The journal is UTF-8, and a name that was mended to fit would no longer find its file.
    files = [file for file in plan.files if file.url == _printable(file.url)]
    refused = {
        _printable(file.url): "its name is not UTF-8: rename it"
        for file in plan.files
        if file.expected and file.url != _printable(file.url)
    }
    rows: Counter[str] = Counter()  # new ones, by source
    notes: list[str] = []
    if plan.embedder == READY_MADE:
        from framesift.tasks.ingest.feature_ingest import ingest_features

        notes += ingest_features(
            journal, files, plan.cameras, plan.setup.label_column, target, rows
        )
    else:
        for some in chunked(files, FILES_AT_ONCE):
            refused |= _with_retries(journal, plan, some, workers, rows)
    urls = {file.url for file in files}
    drop_stale_locations(journal, urls)
    if plan.setup.folder_labels:
        notes += label_by_folder(journal, plan.sources, files, target)
    tidy(journal)

    snapshot = journal.latest()
    reasons = {at.url: at.failure or "" for at in snapshot.failures if at.url in urls} | refused
    places = snapshot[Location].scan(["digest", "source"], urls - reasons.keys())
    held = places.filter(places["digest"].is_valid())["source"].to_pylist()
    if held:  # settings that fit no file would only mislead later
        journal.commit(partial(_rules, plan.cameras))
    added = sum(rows[source] > 0 for source in set(held))
    return Ingested(
        added=added,
        skipped=len(held) - added,
        samples=rows.total(),
        failed=[Failure(url, reason) for url, reason in sorted(reasons.items())],
        source_ids=sorted(set(held) - snapshot.forgotten.keys()),
        notes=notes,
    )


def _with_retries(
    journal: Journal, plan: Plan, files: list[SourceFile], workers: Workers, rows: Counter[str]
) -> dict[str, str]:
    """Return why some files' settings were refused."""
    refused = _ingest_files(journal, plan, files, workers, rows)
    for pause in RETRY_PAUSES:
        if not (files := with_transient_failures(journal.latest(), files)):
            break
        time.sleep(pause)
        refused |= _ingest_files(journal, plan, list(map(look_again, files)), workers, rows)
    return refused


def _ingest_files(
    journal: Journal, plan: Plan, files: list[SourceFile], workers: Workers, rows: Counter[str]
) -> dict[str, str]:
    assert plan.embedder
    entries = unread(journal.latest(), files)
    if isinstance(workers, Threads) and any(entry.file.expected for entry in entries):
        start_loading(plan.embedder, 1)  # the other cores are about to decode
    as_read = {file.url: file for file in register(journal, entries, plan.cameras, workers)}
    files = [as_read.get(file.url, file) for file in files]
    work = missing(journal, files, plan.rate, plan.cameras)
    for result in embed_all(journal, work.pieces, plan.embedder, workers):
        if isinstance(result, Location):
            journal.commit(lambda _: [result])  # noqa: B023
            continue
        for segment in commit_embedded(journal, result):
            for part in segment.parts:
                rows[part.source] += part.rows
    work.switch(journal)
    return work.refused


def _rules(cameras: CameraSettings, snapshot: Snapshot) -> list[Record]:
    rules = cameras.merged_into(snapshot.summary.rules)
    return [] if rules == snapshot.summary.rules else [Cameras(rules)]


def _printable(url: str) -> str:
    return url.encode(errors="backslashreplace").decode()
