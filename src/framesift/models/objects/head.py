"""A detector of the user's classes on top of any detector's boxes. Using it needs no torch.

hidden = max(0, features · W₁ + geometry · W₂ + W₃[the detector's class] + b)

One linear layer then gives how far to move each edge of the box, and the logits of the user's
classes and of the background.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logit, softmax

from framesift.models.detectors.detections import Detections
from framesift.models.objects.geometry import shifted, suppress

LOOKS = 256  # the first of an object's features
SHIFT_UNIT = 0.2  # of a box's size
SAME_BOX = 0.5  # the intersection over union at which two boxes of a class are one
MOST_BOXES = 100  # in one frame, as COCO's evaluation counts


@dataclass(frozen=True)
class Proposals:
    """A detector's objects, a row each."""

    features: Any  # an array, or a lazy one
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray  # a number that stands for the name of the detector's class

    def __getitem__(self, rows: slice | np.ndarray) -> "Proposals":
        return Proposals(**{name: values[rows] for name, values in vars(self).items()})

    def looks(self) -> Any:
        """Return the features that say what an object is, without those of its shape."""
        features = self.features
        return features[:, :LOOKS] if isinstance(features, np.ndarray) else features.leading(LOOKS)

    def geometry(self) -> np.ndarray:
        """Return each box's size, shape, place and score."""
        sizes, scores = np.log(self.boxes[:, 2:].clip(1e-3)), self.scores.clip(0.01, 0.999)
        centres = self.boxes[:, :2] + self.boxes[:, 2:] / 2
        columns = [sizes, sizes[:, 0] - sizes[:, 1], centres, scores, logit(scores)]
        return np.column_stack(columns).astype(np.float32)


@dataclass(frozen=True)
class BoxHead:
    feature_weight: np.ndarray  # d × hidden
    geometry_weight: np.ndarray  # 7 × hidden
    detector_classes: np.ndarray  # sorted
    class_weight: np.ndarray  # detector's classes × hidden
    hidden_bias: np.ndarray
    weight: np.ndarray  # hidden × (4 + classes + background)
    bias: np.ndarray  # −inf for a class that it never saw

    def __call__(self, proposals: Proposals) -> tuple[np.ndarray, np.ndarray]:
        """Return each object's probability of each class, without the background, and its box."""
        hidden = np.asarray(proposals.features, np.float32) @ self.feature_weight
        hidden += proposals.geometry() @ self.geometry_weight
        is_class = np.equal.outer(proposals.classes, self.detector_classes)
        hidden += is_class.astype(np.float32) @ self.class_weight
        hidden += self.hidden_bias
        outputs = np.maximum(hidden, 0, out=hidden) @ self.weight + self.bias
        boxes = shifted(proposals.boxes, SHIFT_UNIT * outputs[:, :4])
        return softmax(outputs[:, 4:], axis=1)[:, :-1], boxes


def ranked_boxes(probabilities: np.ndarray, boxes: np.ndarray, least: float) -> Detections:
    """Return one frame's boxes as an evaluator wants them: each class that an object may have."""
    rows, classes = np.nonzero((probabilities >= least) & (boxes[:, 2:3] * boxes[:, 3:] > 0))
    scores = probabilities[rows, classes]
    kept = suppress(boxes[rows], scores, SAME_BOX, MOST_BOXES, classes)
    return Detections(boxes=boxes[rows[kept]], scores=scores[kept], classes=classes[kept])


def likely_boxes(probabilities: np.ndarray, boxes: np.ndarray, least: float) -> Detections:
    """Return one frame's boxes as a person wants them: each object once, with its best class."""
    if not probabilities.size:
        return ranked_boxes(probabilities, boxes, least)
    presence = probabilities.sum(axis=1)
    rows = np.flatnonzero((presence >= least) & (boxes[:, 2:] > 0).all(axis=1))
    rows = rows[suppress(boxes[rows], presence[rows], SAME_BOX, len(rows))]
    likeliest = probabilities[rows]
    return Detections(
        boxes=boxes[rows], scores=likeliest.max(axis=1), classes=likeliest.argmax(axis=1)
    )
