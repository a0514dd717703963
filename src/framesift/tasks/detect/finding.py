"""One worker's share of a detection: find the objects of some frames, embed them, write them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from more_itertools import chunked
from msgspec.structs import replace

from framesift.errors import Failure, SourceError
from framesift.formats.rows import class_name
from framesift.models.detectors.detections import Detections, Detector
from framesift.models.detectors.loading import load_detector
from framesift.models.objects.geometry import suppress
from framesift.storage.files import Folder
from framesift.storage.layouts import id_key
from framesift.storage.object_segments import Arrays, stated_fps, write_objects
from framesift.storage.records import ObjectSegment
from framesift.tasks.detect.frames import SourceFrames, with_frames

if TYPE_CHECKING:
    from framesift.models.objects.crops import CropEmbedder

SAME_OBJECT = 0.7  # two boxes with this intersection over union, whatever their classes
MOST_OBJECTS = 300  # in one frame


@dataclass(frozen=True)
class Found:
    segment: ObjectSegment | None  # written, and not yet visible
    sources: list[str]
    failed: list[Failure]


def find_objects(
    parts: list[SourceFrames], store: str, like: ObjectSegment, threads: int | None
) -> Found:
    """`like` names the detector, and has its classes if the parts bring their boxes along."""
    from framesift.models.objects.crops import RECIPE, load_crop_embedder

    folder, embedder = Folder(store), load_crop_embedder(threads)
    detector = None if parts[0].given else load_detector(like.detector, threads)
    if detector:
        classes = tuple(map(class_name, detector.classes))
        like = replace(like, weights=detector.weights, classes=classes)
    done, found, failed = [], [], []
    for part in parts:
        try:
            found += with_frames(part, folder, partial(_embedded, part, detector, embedder))
            done.append(part)
        except SourceError as error:
            failed.append(Failure(part.name, str(error)))
    if not done:
        return Found(None, [], failed)
    detections, features = zip(*found, strict=True)
    arrays: Arrays = {
        "source": np.array([id_key(at.source.id) for at in done for _ in at.times], np.uint64),
        "time": np.array([time for part in done for time in part.times], np.int64),
        "fps": np.array([stated_fps(part.source) for part in done for _ in part.times]),
        "count": np.array(list(map(len, features)), np.int32),
        "box": np.concatenate([at.boxes for at in detections], dtype=np.float32),
        "score": np.concatenate([at.scores for at in detections], dtype=np.float32),
        "class": np.concatenate([at.classes for at in detections], dtype=np.int32),
        "features": np.concatenate(features),
    }
    segment = write_objects(folder, replace(like, embedder=RECIPE), arrays)
    return Found(segment, [part.source.id for part in done], failed)


def _embedded(
    part: SourceFrames,
    detector: Detector | None,
    embedder: "CropEmbedder",
    frames: Iterator[np.ndarray],
) -> list[tuple[Detections, np.ndarray]]:
    found, given = list[tuple[Detections, np.ndarray]](), iter(part.given)
    for batch in chunked(frames, detector.batch if detector else 1):
        kept = list(map(_distinct, detector(batch) if detector else [next(given)]))
        found += zip(kept, embedder(batch, [at.boxes for at in kept]), strict=True)
    return found


def _distinct(found: Detections) -> Detections:
    kept = suppress(found.boxes, found.scores, SAME_OBJECT, MOST_OBJECTS)
    return Detections(
        boxes=found.boxes[kept], scores=found.scores[kept], classes=found.classes[kept]
    )
