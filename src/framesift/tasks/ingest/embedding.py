"""One worker's share of an ingest: decode some pieces, embed their frames, write segments."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
from more_itertools import constrained_batches

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.media.pictures import Converter
from framesift.models.loading import start_loading
from framesift.models.names import SIDES
from framesift.storage.arrays import write_group
from framesift.storage.files import Folder
from framesift.storage.journal import Journal
from framesift.storage.records import (
    Embedder,
    Location,
    Part,
    Record,
    Segment,
)
from framesift.storage.snapshot import Snapshot
from framesift.tasks.ingest.isolation import isolating
from framesift.tasks.ingest.pieces import PieceJob, grouped
from framesift.tasks.ingest.recipes import embedder_records, recipe_of
from framesift.tasks.ingest.sampling import SampledFrame, sampled_frames

SEGMENT_ROWS = 8192
MOST_WAITING = 256  # frames that are decoded while the network loads
IN_MEMORY = 2**23  # bytes of features; more wait on disk


@dataclass(frozen=True)
class Embedded:
    embedder: Embedder
    segments: list[Segment]  # written, and not yet visible
    failures: list[Location]


def embed_all(
    journal: Journal, pieces: list[PieceJob], name: str, workers: Workers
) -> Iterator[Embedded | Location]:
    """Yield each job's result, or the failure of a file that crashed its worker."""
    jobs = grouped(pieces, workers.count)
    embed = partial(
        embed_pieces, store=journal.folder.url, name=name, threads=workers.threads_each(len(jobs))
    )
    return track(isolating(workers, embed, jobs), "Embedding frames", len(jobs))


def commit_embedded(journal: Journal, result: Embedded) -> list[Segment]:
    """Return the segments that became visible."""

    def decide(snapshot: Snapshot) -> list[Record]:
        parts = [part for segment in result.segments for part in segment.parts]
        done = {part.piece for part in snapshot.parts_of(part.source for part in parts)}
        if done.issuperset(part.piece for part in parts):
            return [*result.failures]
        return [*result.failures, *embedder_records(snapshot, result.embedder), *result.segments]

    if any(isinstance(record, Segment) for record in journal.commit(decide)):
        return result.segments
    for segment in result.segments:  # another ingest was first with all of it, which is as good
        journal.folder.remove(segment.name)
    return []


def embed_pieces(jobs: list[PieceJob], store: str, name: str, threads: int | None) -> Embedded:
    folder, converter, parts, failures = Folder(store), Converter(), [], []
    with SpooledTemporaryFile(IN_MEMORY) as spool:
        rows = Rows(name, threads, spool)
        for job in jobs:
            first = len(rows)
            for sampled in sampled_frames(job, folder, converter, rows.side, threads or 1):
                if isinstance(sampled, Location):
                    failures.append(sampled)
                    rows.drop_from(first)
                    break
                rows.add(sampled)
            else:
                parts.append(Part(job.source.id, job.piece, len(rows) - first))
        return Embedded(*rows.written(folder, parts), failures)


class Rows:
    """Embeds frames in batches, which run across pieces so that short clips fill them too."""

    def __init__(self, name: str, threads: int | None, spool: IO[bytes]) -> None:
        self._loading, self._threads, self._spool = start_loading(name, threads), threads, spool
        self.side = SIDES.get(name) or self._loading.result().side
        self._waiting: list[np.ndarray] = []
        self._squares = 0
        # "feature" is a row of the spool, and "origin" the time of the frame that it was made of.
        self._columns = {key: array("q") for key in ("time", "origin", "bytes", "junk", "feature")}
        self._origin = 0

    def __len__(self) -> int:
        return len(self._columns["time"])

    def add(self, sampled: SampledFrame) -> None:
        if sampled.square is not None:
            self._waiting.append(sampled.square)
            self._squares, self._origin = self._squares + 1, sampled.time
        values = sampled.time, self._origin, sampled.bytes, sampled.junk, self._squares - 1
        for column, value in zip(self._columns.values(), values, strict=True):
            column.append(value)
        if self._loading.done() or len(self._waiting) >= MOST_WAITING:
            self._embed(at_least=self._loading.result().batch)

    def drop_from(self, row: int) -> None:
        for column in self._columns.values():
            del column[row:]

    def written(self, folder: Folder, parts: list[Part]) -> tuple[Embedder, list[Segment]]:
        """Write the rows, which the parts take in turn."""
        self._embed(at_least=1)
        network, segments, start = self._loading.result(), [], 0
        for some in _in_segments(parts):
            span = slice(start, start := start + sum(part.rows for part in some))
            arrays = {
                key: np.array(column[span]).view(np.int64) for key, column in self._columns.items()
            }
            arrays["bytes"] = arrays["bytes"].astype(np.int32)
            arrays["junk"] = arrays["junk"].astype(np.int8)
            arrays["features"] = self._features(arrays.pop("feature"), network.dim)
            segments.append(Segment(write_group(folder, "segments", arrays), some))
        return recipe_of(network), segments

    def _embed(self, at_least: int) -> None:
        network = self._loading.result()
        from framesift.models.devices import use_threads  # now that torch is there

        use_threads(self._threads)
        while len(self._waiting) >= at_least:
            self._spool.write(network(np.stack(self._waiting[: network.batch])).tobytes())
            del self._waiting[: network.batch]

    def _features(self, rising: np.ndarray, dim: int) -> np.ndarray:
        first, last = rising[[0, -1]].tolist() if len(rising) else (0, -1)
        self._spool.seek(2 * dim * first)
        values = np.frombuffer(self._spool.read(2 * dim * (last + 1 - first)), np.float16)
        return values.reshape(-1, dim)[rising - first]


def _in_segments(parts: list[Part]) -> Iterator[tuple[Part, ...]]:
    """Only a long video that cannot be sought has a part that needs cutting."""
    cut = (
        Part(part.source, part.piece, min(SEGMENT_ROWS, part.rows - start))
        for part in parts
        for start in range(0, max(part.rows, 1), SEGMENT_ROWS)
    )
    return constrained_batches(cut, SEGMENT_ROWS, get_len=lambda part: part.rows)
