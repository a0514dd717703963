"""Cut sources into pieces at fixed times, and group the pieces into jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from math import ceil

import numpy as np

from framesift.errors import BadValueError
from framesift.storage.records import MICROSECONDS, Piece, Source
from framesift.tasks.ingest.discovery import SourceFile

SLOWEST_FPS, FASTEST_FPS = 1e-5, 240
PIECE_SECONDS = 120
# A job's size, in frames embedded. A job is committed whole, so it is what a kill can cost.
SMALLEST_JOB, LARGEST_JOB = 8, 1024
JOBS_PER_WORKER = 4
NO_TIMES = np.empty(0, np.int64)


@dataclass(frozen=True, slots=True)
class PieceJob:
    file: SourceFile
    source: Source
    piece: Piece
    stored: np.ndarray  # the times that the store has already, from another rate or before it grew
    times: Sequence[int] = ()  # if any: exactly these frames are read, and not the piece's
    stills: Sequence[str] = ()  # if any: their stills in the store, since the file is gone


def rate_of(fps: float) -> Fraction:
    if not SLOWEST_FPS <= fps <= FASTEST_FPS:
        raise BadValueError(
            f"`fps=` must be between {SLOWEST_FPS:f} and {FASTEST_FPS}, not {fps:g}"
        )
    return Fraction(fps).limit_denominator(1_000_000)


def ticks_per_piece(rate: Fraction) -> int:
    return ceil(PIECE_SECONDS * rate)


def piece_of(source: Source, rate: Fraction, start: int = 0, stop: int | None = None) -> Piece:
    """Return a stretch of a source with its present settings, in multiples of 1 / rate."""
    return Piece(
        digest=source.digest,
        rate=str(rate),
        start=start,
        stop=stop,
        crop=source.crop,
        source_fps=source.source_fps,
        repairs=source.repairs,
    )


def pieces_of(source: Source, rates: Iterable[Fraction]) -> list[Piece]:
    """Cut at multiples of 1 / rate, so that the pieces give the samples that one pass gives."""
    if source.kind == "image":
        return [piece_of(source, Fraction(1))]
    pieces, rates = list[Piece](), set(rates)
    for rate in sorted(rates):
        if any(other > rate and other % rate == 0 for other in rates):  # that one has its frames
            continue
        step = ticks_per_piece(rate)
        end = ceil(source.duration * rate / MICROSECONDS) if source.seekable else 0
        cuts = list(range(step, end, step))
        pieces += map(partial(piece_of, source, rate), [0, *cuts], [*cuts, None])
    return pieces


def grouped(pieces: list[PieceJob], workers: int) -> list[list[PieceJob]]:
    """Group neighbouring pieces into jobs, a few for each worker, with the largest first."""
    sizes = [_size(job) for job in pieces]
    full = min(max(sum(sizes) / (JOBS_PER_WORKER * workers), SMALLEST_JOB), LARGEST_JOB)
    jobs: dict[int, list[PieceJob]] = {}
    before = 0.0
    for piece, size in zip(pieces, sizes, strict=True):
        jobs.setdefault(int(before // full), []).append(piece)
        before += size
    return sorted(jobs.values(), key=lambda job: -sum(map(_size, job)))


def _size(job: PieceJob) -> float:
    """Count frames to embed, but at least one for each second to decode."""
    if job.source.kind == "image":
        return 1
    if job.times:
        return max(len(job.times), (job.times[-1] - job.times[0]) / MICROSECONDS)
    rate, stop = float(Fraction(job.piece.rate)), job.piece.stop
    end = job.source.duration / MICROSECONDS if stop is None else stop / rate
    return 1 + (end - job.piece.start / rate) * max(rate, 1)
