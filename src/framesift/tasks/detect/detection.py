"""Give samples their objects, from a detector or from a file of its predictions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from msgspec import structs

from framesift.errors import BadValueError, Failure, StorageError
from framesift.execution.progress import announce, track
from framesift.execution.workers import Workers
from framesift.models.detectors.detections import Detections
from framesift.models.detectors.loading import load_detector
from framesift.models.detectors.names import DEFAULT_DETECTOR
from framesift.storage.files import plain_url
from framesift.storage.journal import Journal
from framesift.storage.objects import Objects
from framesift.storage.records import ObjectSegment, Record, Source
from framesift.storage.samples import Samples
from framesift.storage.snapshot import Snapshot
from framesift.tasks.annotate.matching import Unmatched
from framesift.tasks.annotate.predictions import read_predictions
from framesift.tasks.detect.finding import Found, find_objects
from framesift.tasks.detect.frames import frame_jobs
from framesift.tasks.maintain.compaction import tidy_objects

NO_PICTURES = "the store holds no video or image to find objects in: run `ingest()` first"


@dataclass(frozen=True)
class Detected:
    detector: str
    frames: int  # that were looked at
    objects: int  # in those
    unchanged: int = 0  # frames that share the objects of the frame before them
    skipped: int = 0  # frames that had their objects already
    failed: list[Failure] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)  # rows of a file of predictions


def usual_detector(snapshot: Snapshot) -> str:
    """Return the last detector that ran on a store, or else the default."""
    ran = [segment.detector for segment in snapshot.object_segments if segment.weights]
    return ran[-1] if ran else DEFAULT_DETECTOR


def has_predictions(objects: Objects) -> bool:
    """Whether the latest objects came from a file, so that no detector should run unasked."""
    return bool(objects.segments) and objects.segments[-1].weights is None


def pictured(samples: Samples) -> np.ndarray:
    """Return whether each sample is a frame, and not a row of ready-made features."""
    return (samples.kinds != "features")[samples.sources]


def detected_by(objects: Objects, detector: str | None, workers: Workers) -> np.ndarray:
    """Return whether each sample has objects: by the `detector` as it is now, if one is named."""
    if not detector:
        return objects.found_in >= 0
    weights = None
    if any(segment.detector == detector for segment in objects.segments):
        (weights,) = workers.completed(weights_of, [detector], wants_gpu=True)
    is_same = [(at.detector, at.weights) == (detector, weights) for at in objects.segments]
    return np.array([*is_same, False])[objects.segment_of]


def detect(
    journal: Journal, objects: Objects, wanted: np.ndarray, detector: str | None, workers: Workers
) -> Detected:
    """Detect in the `wanted` samples that have no objects, or none by the `detector` named."""
    samples = objects.samples
    if not pictured(samples).any():
        raise BadValueError(NO_PICTURES)
    wanted, is_done = wanted & pictured(samples), detected_by(objects, detector, workers)
    due = np.flatnonzero(wanted & ~is_done)
    # An unchanged frame needs a look of its own only to replace objects that it has itself.
    rows = np.unique(np.where(objects.found_in[due] == due, due, samples.origins[due]))
    like = ObjectSegment("", detector or usual_detector(samples.snapshot), None, ())
    detected = _store(journal, samples, rows, {}, like, workers)
    unchanged = len(np.setdiff1d(due, rows, assume_unique=True))
    return replace(detected, unchanged=unchanged, skipped=int(wanted.sum()) - len(due))


def with_objects(
    journal: Journal,
    objects: Objects,
    rows: np.ndarray,
    workers: Workers,
    detector: str | None = None,
) -> Objects:
    """`detect` in some rows, as far as their frames can be had, and return the store's objects."""
    wanted = np.zeros(len(objects.samples), bool)
    wanted[rows] = True
    if not (wanted & ~detected_by(objects, detector, workers) & pictured(objects.samples)).any():
        return objects
    detect(journal, objects, wanted, detector, workers)
    return Objects(objects.samples, journal.snapshot.object_segments)


def import_predictions(
    journal: Journal, samples: Samples, wanted: np.ndarray, path: str, workers: Workers
) -> Detected:
    """Embed a file's boxes. They replace the objects of the frames that it lists."""
    if not pictured(samples).any():
        raise BadValueError(NO_PICTURES)
    announce("Reading the predictions")
    read, wanted = read_predictions(samples.snapshot, path), wanted & pictured(samples)
    given = {
        row: Detections(boxes=boxes, scores=scores, classes=classes)
        for row, (boxes, scores, classes) in zip(
            samples.locate(read.frames).tolist(), read.frames.values(), strict=True
        )
        if row >= 0 and wanted[row]
    }
    if not given:
        raise BadValueError(f"no prediction in {path} is of a frame that the filters leave")
    like = ObjectSegment("", plain_url(path), None, read.classes)
    detected = _store(journal, samples, np.array(sorted(given)), given, like, workers)
    return replace(detected, unmatched=read.unmatched)


def weights_of(detector: str) -> str:
    return load_detector(detector).weights


def _store(
    journal: Journal,
    samples: Samples,
    rows: np.ndarray,
    given: Mapping[int, Detections],
    like: ObjectSegment,
    workers: Workers,
) -> Detected:
    """Commit each job's objects as they come, so that a stopped run keeps what it has done."""
    jobs = frame_jobs(samples, rows, given, workers.count)
    threads = workers.threads_each(len(jobs))
    find = partial(find_objects, store=journal.folder.url, like=like, threads=threads)
    stored, failed = list[ObjectSegment](), set[Failure]()
    stage = "Embedding objects" if given else "Detecting objects"
    for found in track(workers.completed(find, jobs, wants_gpu=True), stage, len(jobs)):
        failed.update(found.failed)
        if found.segment and journal.commit(partial(_admitted, found)):
            stored.append(found.segment)
    if stored:
        tidy_objects(journal)
    return Detected(
        detector=like.detector,
        frames=sum(segment.frames for segment in stored),
        objects=sum(segment.rows for segment in stored),
        failed=sorted(failed, key=lambda failure: failure.source),
    )


def _admitted(found: Found, snapshot: Snapshot) -> list[Record]:
    assert found.segment
    if any(source.forgotten for source in snapshot[Source].find(found.sources)):
        snapshot.folder.remove(found.segment.name)
        raise StorageError("objects were not stored, since a source was forgotten: run again")
    return [structs.replace(found.segment, generation=snapshot.commits)]
