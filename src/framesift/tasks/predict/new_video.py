"""Predict on video and images that no store holds, and keep nothing of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
from more_itertools import chunked

from framesift.errors import BadValueError, Failure
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.media.pictures import Converter
from framesift.models.model_files import VARIES, FrameModel, Notes, load_model
from framesift.storage.files import Folder
from framesift.storage.opening import open_journal
from framesift.storage.records import MICROSECONDS, Location, Rule
from framesift.storage.samples import sample_id
from framesift.tasks.ingest.ingest import Plan
from framesift.tasks.ingest.missing import missing
from framesift.tasks.ingest.pieces import PieceJob, grouped
from framesift.tasks.ingest.registration import register, unread
from framesift.tasks.ingest.sampling import SampledFrame, sampled_frames
from framesift.tasks.predict.model_export import on_disk
from framesift.tasks.predict.predictions import clock_column, prediction_batch
from framesift.tasks.predict.probabilities import merged

Job = tuple[int, list[PieceJob]]  # numbered in the order of the output
Row = tuple[SampledFrame, np.ndarray, bool]  # with its probabilities, and whether it is unfamiliar


def predict_files(
    plan: Plan,
    rules: Sequence[Rule],
    model: tuple[str, Notes],
    since: datetime | None,
    failed: list[Failure],
    workers: Workers,
) -> Iterator[pa.RecordBatch]:
    """Yield predictions by file and time. Add the files that cannot be read to `failed`.

    `rules` are a store's settings for its cameras, and `model` is a URL with its notes.
    """
    pieces = _pieces(plan, rules, model[1], failed, workers)
    in_order = sorted(grouped(pieces, workers.count), key=lambda job: _place(job[0]))
    threads = workers.threads_each(len(in_order))
    run = partial(predict_pieces, model=model, since=since, threads=threads)
    running = workers.completed(run, list(enumerate(in_order)), wants_gpu=True)
    early, due = {}, 0
    for number, batches, failures in track(running, "Predicting", len(in_order)):
        early[number] = batches
        failed += (at for at in failures if at not in failed)
        while due in early:
            yield from early.pop(due)
            due += 1


def _place(job: PieceJob) -> tuple[str, int]:
    return job.file.url, job.piece.start


def _pieces(
    plan: Plan, rules: Sequence[Rule], notes: Notes, failed: list[Failure], workers: Workers
) -> list[PieceJob]:
    """Read the files as an ingest would, so that ids, cameras and times are the same."""
    if any(file.kind == "features" for file in plan.files):
        raise BadValueError("`predict()` reads video and images: ingest features into the store")
    setup = plan.setup
    if notes.crop == VARIES and not (rules or setup.crop or setup.cameras):
        raise BadValueError("the model learned from several crops: give `crop=` or `cameras=`")
    crop = ",".join(map(str, notes.crop)) if isinstance(notes.crop, tuple) else None
    plan.cameras.recall([Rule(pattern="*", crop=crop), *rules] if crop else rules)
    with TemporaryDirectory() as scratch:
        journal = open_journal(str(Path(scratch, "store")), create=True)
        files = register(journal, unread(journal.latest(), plan.files), plan.cameras, workers)
        work = missing(journal, files, plan.rate, plan.cameras)
        failed += (Failure(at.url, at.failure or "") for at in journal.latest().failures)
    failed += map(Failure, work.refused, work.refused.values())
    return sorted(work.pieces, key=_place)


def predict_pieces(
    job: Job, model: tuple[str, Notes], since: datetime | None, threads: int | None
) -> tuple[int, list[pa.RecordBatch], list[Failure]]:
    (number, pieces), converter, batches, failures = job, Converter(), [], []
    with on_disk(model[0]) as path:
        loaded = load_model(path, model[1], threads)
    for piece in pieces:
        start, rows = piece.source.start.timestamp(), list[Row]()
        frames = sampled_frames(piece, Folder(piece.file.url), converter, loaded.side, threads or 1)
        for some in chunked(frames, loaded.batch):
            if isinstance(last := some[-1], Location):
                failures.append(Failure(last.url, last.failure or ""))
            rows += _run(loaded, [at for at in some if isinstance(at, SampledFrame)], rows[-1:])
        if since:
            rows = [at for at in rows if start + at[0].time / MICROSECONDS >= since.timestamp()]
        if rows:
            batches.append(_batch(piece, rows, model[1].classes))
    return number, batches, failures


def _run(model: FrameModel, frames: list[SampledFrame], before: list[Row]) -> list[Row]:
    """A frame that did not change has the answer of the one before it."""
    squares = [frame.square for frame in frames if frame.square is not None]
    answers = zip(*model.run(np.stack(squares)), strict=True) if squares else iter(())
    rows = list(before)
    for frame in frames:
        chances, is_unfamiliar = rows[-1][1:] if frame.square is None else next(answers)
        rows.append((replace(frame, square=None), chances, is_unfamiliar))
    return rows[len(before) :]


def _batch(piece: PieceJob, rows: list[Row], classes: list[str]) -> pa.RecordBatch:
    (frames, chances, is_unfamiliar), source, url = (
        zip(*rows, strict=True),
        piece.source,
        piece.file.url,
    )
    times = np.array([frame.time for frame in frames]) / MICROSECONDS
    samples = {
        "id": [sample_id(source.id, frame.time) for frame in frames],
        "source": [url] * len(rows),
        "time": times,
        "camera": [source.camera or url.rpartition("/")[0]] * len(rows),
        "clock": clock_column(source.start.timestamp() + times),
    }
    junk = np.array([frame.junk for frame in frames])
    return prediction_batch(
        samples, *merged(classes, np.array(chances)), np.array(is_unfamiliar), junk
    )
