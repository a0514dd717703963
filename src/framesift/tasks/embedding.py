"""One worker's share of an ingest: decode some pieces, embed their frames, write a segment."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from framesift.errors import SourceError
from framesift.media.pictures import Converter, estimated_bytes
from framesift.media.video import Video
from framesift.storage.arrays import write_group
from framesift.storage.files import Folder
from framesift.storage.records import MICROSECONDS, Embedder, Location, Part, Piece, Segment, Source
from framesift.storage.table import MILLISECOND
from framesift.tasks.discovery import SourceFile, reading
from framesift.tasks.registration import failure


@dataclass(frozen=True)
class PieceJob:
    file: SourceFile
    source: Source
    piece: Piece
    stored: np.ndarray  # the times that the store has already, from another rate or a shorter self


@dataclass(frozen=True)
class Embedded:
    embedder: Embedder
    segment: Segment | None  # written, and not yet visible
    failures: list[Location]


def embed_pieces(jobs: list[PieceJob], store: str, name: str, threads: int | None) -> Embedded:
    from framesift.models.embedder import load_embedder

    network = load_embedder(name, threads)
    converter = Converter()
    waiting: list[np.ndarray] = []  # a batch runs across pieces, so short clips fill it too
    features = [np.empty((0, network.dim), np.float16)]
    times: list[int] = []
    sizes: list[int] = []
    kept: list[int] = []  # positions in `times`; a piece that fails halfway leaves none
    parts, failures = [], []

    def embed_waiting() -> None:
        if waiting:
            features.append(network(np.stack(waiting)))
            waiting.clear()

    for job in jobs:
        first, stored = len(times), set((job.stored // MILLISECOND).tolist())
        try:
            with reading(job.file) as stream:
                video = Video(stream, job.source.seekable, threads or 1)
                for frame in video.sample(
                    Fraction(job.piece.rate), job.piece.start, job.piece.stop
                ):
                    time = round(frame.time * MICROSECONDS)
                    if time // MILLISECOND not in stored:
                        stored.add(time // MILLISECOND)
                        times.append(time)
                        waiting.append(converter.square(frame, network.side))
                        sizes.append(estimated_bytes(frame, waiting[-1]))
                    if len(waiting) == network.batch:
                        embed_waiting()
        except (SourceError, OSError) as error:
            failures.append(failure(job.file, error))
        else:
            kept += range(first, len(times))
            parts.append(Part(job.source.id, job.piece, len(times) - first))
    embed_waiting()

    segment = None
    if parts:
        arrays: dict[str, np.ndarray] = {
            "features": np.concatenate(features)[kept],
            "time": np.array(times, np.int64)[kept],
            "bytes": np.array(sizes, np.int32)[kept],
        }
        segment = Segment(write_group(Folder(store), "segments", arrays), tuple(parts))
    recipe = Embedder(name, network.weights, network.preprocessing, network.dim)
    return Embedded(recipe, segment, failures)
