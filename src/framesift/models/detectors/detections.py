"""What every detector returns for a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

LEAST_SCORE = 0.2
MIN_SCORE = 0.05  # of a box that a model predicts, as other detectors have it for evaluation
MOST_OBJECTS = 300  # in one frame


@dataclass(frozen=True)
class Detections:
    """The objects of one frame, best first."""

    boxes: np.ndarray  # n × 4 float32: left, top, width, height as shares of the frame
    scores: np.ndarray  # float32, each at least LEAST_SCORE
    classes: np.ndarray  # positions in the detector's `classes`


class Detector(Protocol):
    name: str
    weights: str  # a digest of 16 hex digits
    classes: tuple[str, ...]
    batch: int  # the frames that it takes in one pass

    def __call__(self, frames: Sequence[np.ndarray]) -> list[Detections]:
        """Detect in frames of height × width × RGB bytes, of any sizes, from any thread."""
        ...


def corners_of(centred: np.ndarray) -> np.ndarray:
    """Turn rows of centre x, centre y, width, height into left, top, right, bottom."""
    centre, half = centred[:, :2], centred[:, 2:] / 2
    return np.hstack([centre - half, centre + half])


def best_detections(*, corners: np.ndarray, scores: np.ndarray, classes: np.ndarray) -> Detections:
    """Clip corners, given as shares, to the frame, and keep the best boxes that are not empty."""
    clipped = corners.astype(np.float32).clip(0, 1)
    boxes = np.hstack([clipped[:, :2], clipped[:, 2:] - clipped[:, :2]])
    scores = scores.astype(np.float32)
    kept = np.flatnonzero((scores >= LEAST_SCORE) & (boxes[:, 2:] > 0).all(axis=1))
    kept = kept[np.argsort(-scores[kept], kind="stable")[:MOST_OBJECTS]]
    return Detections(
        boxes=boxes[kept], scores=scores[kept], classes=classes[kept].astype(np.int64)
    )


def first_line(error: Exception) -> str:
    """Return the cause in a runtime's error, without the codes that onnxruntime puts before it."""
    line = str(error).strip().partition("\n")[0]
    return line.rpartition(" : ")[2].rstrip(".") or type(error).__name__
