"""Bring sources into a store: only the pieces that it lacks, each visible whole or not at all."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import ceil

from framesift.errors import BadValueError
from framesift.models.names import DEFAULT_EMBEDDER, timm_name
from framesift.storage.catalogue import Catalogue
from framesift.storage.records import MICROSECONDS, Piece, Record, Segment, Source
from framesift.storage.store import Store, open_store
from framesift.tasks.discovery import SourceFile, discover
from framesift.tasks.embedding import Embedded, PieceJob, embed_pieces
from framesift.tasks.progress import track
from framesift.tasks.registration import register
from framesift.tasks.setup import Setup
from framesift.tasks.status import Failure
from framesift.tasks.workers import Threads, Workers

SLOWEST_FPS, FASTEST_FPS = 1e-5, 240
PIECE_SECONDS = 120
# A job's size, in frames embedded. Each job writes one segment, which is what a kill can cost.
SMALLEST_JOB, LARGEST_JOB = 8, 1024
JOBS_PER_WORKER = 4


@dataclass(frozen=True)
class Ingested:
    added: int  # sources that gave new samples
    skipped: int  # files that gave none, since the store had them
    samples: int  # new ones
    failed: list[Failure]
    source_ids: list[str]  # of all the files that could be read, new or not


@dataclass(frozen=True)
class Plan:
    store: Store
    files: list[SourceFile]
    rate: Fraction
    embedder: str


def plan_ingest(
    sources: Sequence[str], store: str, fps: float, embedder: str | None, setup: Setup | None = None
) -> Plan:
    """Refuse a wrong call before any work is done. With no embedder named, the store's is used."""
    if not SLOWEST_FPS <= fps <= FASTEST_FPS:
        raise BadValueError(f"--fps must be between {SLOWEST_FPS:f} and {FASTEST_FPS}, not {fps:g}")
    files = discover(sources)
    if not files:
        raise BadValueError(f"there is no video in {', '.join(sources)}")
    opened = open_store(store, create=True)
    present = opened.journal.latest().embedder
    name = timm_name(embedder or (present.name if present else DEFAULT_EMBEDDER))
    if present and present.name != name:
        raise _mixed(opened, present.name, name)
    return Plan(opened, files, Fraction(fps).limit_denominator(1_000_000), name)


def ingest(
    sources: Sequence[str],
    store: str,
    fps: float = 1,
    embedder: str | None = None,
    workers: Workers | None = None,
    setup: Setup | None = None,
) -> Ingested:
    plan, workers = plan_ingest(sources, store, fps, embedder, setup), workers or Threads()
    journal = plan.store.journal
    # The journal is UTF-8, and a name that was mended to fit would no longer find its file.
    misnamed = {file.url: file for file in plan.files if file.url != _printable(file.url)}
    files = register(plan.store, [f for f in plan.files if f.url not in misnamed], workers)

    jobs = _jobs(list(_missing(plan.store, files, plan.rate)), workers.count)
    embed = partial(
        embed_pieces,
        store=plan.store.url,
        name=plan.embedder,
        threads=workers.threads_each(len(jobs)),
    )
    parts = []
    for result in track(workers.completed(embed, jobs), "Embedding frames", len(jobs)):
        records = journal.commit(partial(_records, plan.store, result))
        if result.segment in records:
            parts += [part for r in records if isinstance(r, Segment) for part in r.parts]
        elif result.segment:  # another ingest was first with all of it, which is as good
            plan.store.folder.remove(result.segment.name)

    catalogue = journal.latest()
    urls = {file.url for file in files}
    failed = [Failure(at.url, at.failure or "") for at in catalogue.failures() if at.url in urls]
    failed += [
        Failure(_printable(url), "its name is not UTF-8: rename it")
        for url, file in misnamed.items()
        if file.expected
    ]
    held = [source.id for file in files if (source := catalogue.source_at(file.url))]
    added = len({part.source for part in parts if part.rows} & set(held))
    samples = sum(part.rows for part in parts)
    return Ingested(added, len(held) - added, samples, failed, sorted(set(held)))


def _missing(store: Store, files: list[SourceFile], rate: Fraction) -> Iterator[PieceJob]:
    catalogue = store.journal.latest()
    wanted: dict[Piece, tuple[SourceFile, Source]] = {}
    for file in files:
        source = catalogue.source_at(file.url)
        if source and catalogue.locations[file.url].digest == source.digest:
            for piece in _pieces(source, rate):
                if piece not in catalogue.pieces:
                    wanted.setdefault(piece, (file, source))
    table = store.table(only={source.id for _, source in wanted.values()})
    for piece, (file, source) in wanted.items():
        start = int(piece.start / rate * MICROSECONDS)
        end = None if piece.stop is None else ceil(piece.stop / rate * MICROSECONDS) + 1
        yield PieceJob(file, source, piece, table.times[table.rows_between(source.id, start, end)])


def _pieces(source: Source, rate: Fraction) -> list[Piece]:
    """Cut at multiples of 1 / rate, so that the pieces give the samples that one pass gives."""
    step = ceil(PIECE_SECONDS * rate)
    end = ceil(source.duration * rate / MICROSECONDS) if source.seekable else 0
    cuts = list(range(step, end, step))
    return [
        Piece(source.digest, str(rate), start, stop)
        for start, stop in zip([0, *cuts], [*cuts, None], strict=True)
    ]


def _jobs(pieces: list[PieceJob], workers: int) -> list[list[PieceJob]]:
    """Group neighbouring pieces into jobs of about equal size, a few for each worker."""
    sizes = [_size(job) for job in pieces]
    full = min(max(sum(sizes) / (JOBS_PER_WORKER * workers), SMALLEST_JOB), LARGEST_JOB)
    jobs: dict[int, list[PieceJob]] = {}
    before = 0.0
    for piece, size in zip(pieces, sizes, strict=True):
        jobs.setdefault(int(before // full), []).append(piece)
        before += size
    return list(jobs.values())


def _size(job: PieceJob) -> float:
    """Count frames to embed, but at least one for each second to decode."""
    rate, stop = float(Fraction(job.piece.rate)), job.piece.stop
    end = job.source.duration / MICROSECONDS if stop is None else stop / rate
    return 1 + (end - job.piece.start / rate) * max(rate, 1)


def _records(store: Store, result: Embedded, catalogue: Catalogue) -> list[Record]:
    records: list[Record] = [*result.failures]
    if result.segment and any(part.piece not in catalogue.pieces for part in result.segment.parts):
        if catalogue.embedder is None:
            records.append(result.embedder)
        elif (present := catalogue.embedder) != (new := result.embedder):
            recipes = [f"{e.name} (weights {e.weights}, {e.preprocessing})" for e in (present, new)]
            raise _mixed(store, *recipes)
        records.append(result.segment)
    return records


def _mixed(store: Store, present: str, asked: str) -> BadValueError:
    return BadValueError(
        f"the store at {store.url} was made with the embedder {present}, not {asked}, and their "
        "features cannot be mixed: use the same embedder, or another --store"
    )


def _printable(url: str) -> str:
    return url.encode(errors="backslashreplace").decode()
