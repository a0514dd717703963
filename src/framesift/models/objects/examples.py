"""What people's boxes say of a detector's objects in the same frames."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from framesift.models.objects.geometry import overlaps
from framesift.models.objects.head import Proposals

# An object is its true box's class in part from the first overlap, and wholly from the second.
# They are lower than an evaluator's 0.5, since the head also moves the box.
NEAR, ON = 0.25, 0.55


@dataclass(frozen=True)
class Truth:
    """One frame's labels."""

    boxes: np.ndarray
    classes: np.ndarray


@dataclass(frozen=True)
class Examples:
    """Labelled frames, with their objects."""

    proposals: Proposals
    frames: np.ndarray  # each object's position in `truth`, rising
    truth: Sequence[Truth]
    classes: int

    def of_frames(self, frames: np.ndarray) -> "Examples":
        """`frames` are rising positions."""
        rows = np.flatnonzero(np.isin(self.frames, frames))
        truth = [self.truth[frame] for frame in frames]
        positions = frames.searchsorted(self.frames[rows])
        return Examples(self.proposals[rows], positions, truth, self.classes)

    def read(self) -> "Examples":
        """Return the same with the features in memory."""
        features = np.asarray(self.proposals.features)
        return replace(self, proposals=replace(self.proposals, features=features))

    def class_counts(self) -> np.ndarray:
        """Return the true boxes of each class."""
        codes = np.concatenate([np.empty(0, np.int64), *(truth.classes for truth in self.truth)])
        return np.bincount(codes, minlength=self.classes)

    @cached_property
    def spans(self) -> list[slice]:
        """Each frame's objects."""
        edges = self.frames.searchsorted(np.arange(len(self.truth) + 1)).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def matches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each object, its overlap with the nearest true box, that box, and its class."""
        found = self.proposals.boxes
        overlap, boxes = np.zeros(len(found), np.float32), found.copy()
        classes = np.zeros(len(found), np.int64)
        for span, truth in zip(self.spans, self.truth, strict=True):
            if len(truth.classes):
                pairs = overlaps(found[span], truth.boxes)
                best = pairs.argmax(axis=1)
                overlap[span] = pairs.max(axis=1)
                boxes[span], classes[span] = truth.boxes[best], truth.classes[best]
        return overlap, boxes, classes

    def boxes_per_object(self) -> float:
        """Return how many true boxes there are for each object that is on one."""
        boxes = sum(len(truth.classes) for truth in self.truth)
        return (boxes + 1) / (float(self.targets().sum()) + 1)

    def targets(self) -> np.ndarray:
        """Return objects × classes. What a row lacks of 1 is background."""
        overlap, _, classes = self.matches
        targets = np.zeros((len(classes), self.classes), np.float32)
        targets[np.arange(len(classes)), classes] = np.interp(overlap, [NEAR, ON], [0, 1])
        return targets
