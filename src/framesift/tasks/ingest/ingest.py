"""Bring sources into a store: only the pieces that it lacks, each visible whole or not at all."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

from more_itertools import chunked

from framesift.errors import BadValueError
from framesift.execution.workers import Threads, Workers
from framesift.models.loading import start_loading
from framesift.models.names import READY_MADE
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import Cameras, Location, Record
from framesift.storage.store import Store, open_store
from framesift.tasks.ingest.cameras import CameraSettings
from framesift.tasks.ingest.discovery import SourceFile, discover, look_again, without_exports
from framesift.tasks.ingest.embedding import commit_embedded, embed_all
from framesift.tasks.ingest.feature_ingest import ingest_features
from framesift.tasks.ingest.missing import missing
from framesift.tasks.ingest.pieces import rate_of
from framesift.tasks.ingest.recipes import embedder_for
from framesift.tasks.ingest.registration import has_passing_fault, register, strike_off, unread
from framesift.tasks.ingest.setup import Setup
from framesift.tasks.ingest.source_labels import label_by_folder
from framesift.tasks.maintain.compaction import tidy
from framesift.tasks.maintain.status import Failure

FILES_AT_ONCE = 50_000
RETRY_PAUSES = (1.0, 3.0, 9.0)  # seconds


@dataclass(frozen=True)
class Ingested:
    added: int  # sources that gave new samples
    skipped: int  # files that gave none, since the store had them or has forgotten them
    samples: int  # new ones
    failed: list[Failure]
    source_ids: list[str]  # of all the files that could be read, new or not
    notes: list[str] = field(default_factory=list)  # how a table or a folder was understood


@dataclass(frozen=True)
class Plan:
    store: Store
    files: list[SourceFile]
    rate: Fraction
    embedder: str
    cameras: CameraSettings


def plan_ingest(
    sources: Sequence[str],
    store: str,
    fps: float,
    embedder: str | None,
    setup: Setup | None = None,
    files: list[SourceFile] | None = None,
) -> Plan:
    """Refuse a wrong call before any work is done. With no embedder named, the store's is used."""
    rate = rate_of(fps)
    if files is None and not (files := discover(sources)):
        raise BadValueError(
            f"there is no video or image in {', '.join(sources)}: a file of features is read "
            "only if you name it"
        )
    cameras = CameraSettings(setup or Setup(), sources, files)
    tables = sum(file.kind == "features" for file in files)
    if embedder == READY_MADE and not tables:
        raise BadValueError(f"{READY_MADE!r} is no embedder: name a file of features instead")
    if tables and (embedder or tables < len(files)):
        table = next(file.url for file in files if file.kind == "features")
        raise BadValueError(
            f"{table} would be read as ready-made features, which need a store of their own, "
            "with no video, image or --embedder"
        )
    opened = open_store(store, create=True)
    catalogue = opened.journal.latest()
    name = embedder_for(opened, READY_MADE if tables else embedder) if files else ""
    cameras.recall(catalogue.rules)
    files = without_exports(files, catalogue.sources.keys() | catalogue.forgotten.keys())
    return Plan(opened, files, rate, name, cameras)


def ingest(
    sources: Sequence[str],
    store: str,
    fps: float = 1,
    embedder: str | None = None,
    workers: Workers | None = None,
    setup: Setup | None = None,
    files: list[SourceFile] | None = None,
) -> Ingested:
    """`files`, if given, are taken in place of all that `sources` hold."""
    setup = setup or Setup()
    plan = plan_ingest(sources, store, fps, embedder, setup, files)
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
        notes += ingest_features(plan.store, files, plan.cameras, setup.label_column, rows)
    else:
        for some in chunked(files, FILES_AT_ONCE):
            refused |= _with_retries(plan, some, workers or Threads(), rows)
    urls = {file.url for file in files}
    strike_off(plan.store, urls)
    if setup.folder_labels:
        notes += label_by_folder(plan.store, sources, files)
    tidy(plan.store)

    catalogue = plan.store.journal.latest()
    reasons = {at.url: at.failure or "" for at in catalogue.failures() if at.url in urls} | refused
    places = (catalogue.locations.get(url) for url in urls - reasons.keys())
    held = [catalogue.source_ids[place.digest] for place in places if place and place.digest]
    if held:  # settings that fit no file would only mislead later
        plan.store.journal.commit(partial(_rules, plan.cameras))
    added = sum(rows[source] > 0 for source in set(held))
    failed = [Failure(url, reason) for url, reason in sorted(reasons.items())]
    readable = sorted(catalogue.sources.keys() & set(held))
    return Ingested(added, len(held) - added, rows.total(), failed, readable, notes)


def _with_retries(
    plan: Plan, files: list[SourceFile], workers: Workers, rows: Counter[str]
) -> dict[str, str]:
    """Return why some files' settings were refused."""
    refused = _take_in(plan, files, workers, rows)
    for pause in RETRY_PAUSES:
        catalogue = plan.store.journal.latest()
        if not (files := [file for file in files if has_passing_fault(catalogue, file)]):
            break
        time.sleep(pause)
        refused |= _take_in(plan, list(map(look_again, files)), workers, rows)
    return refused


def _take_in(
    plan: Plan, files: list[SourceFile], workers: Workers, rows: Counter[str]
) -> dict[str, str]:
    store = plan.store
    entries = unread(store.journal.latest(), files, plan.cameras)
    if isinstance(workers, Threads) and any(entry.file.expected for entry in entries):
        start_loading(plan.embedder, 1)  # the other cores are about to decode
    as_read = {file.url: file for file in register(store, entries, plan.cameras, workers)}
    work = missing(store, [as_read.get(file.url, file) for file in files], plan.rate, plan.cameras)
    for result in embed_all(store, work.pieces, plan.embedder, workers):
        if isinstance(result, Location):
            store.journal.commit(lambda _: [result])  # noqa: B023
            continue
        for segment in commit_embedded(store, result):
            for part in segment.parts:
                rows[part.source] += part.rows
    work.switch(store)
    return work.refused


def _rules(cameras: CameraSettings, catalogue: Catalogue) -> list[Record]:
    rules = cameras.remembering(catalogue.rules)
    return [] if rules == catalogue.rules else [Cameras(rules)]


def _printable(url: str) -> str:
    return url.encode(errors="backslashreplace").decode()
