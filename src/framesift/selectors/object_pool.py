"""The objects of a pool's frames, and how much a label of each would be worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MASS_FLOOR = 5  # objects: a class that is hardly there at all gets no more weight for that
SHARPEN = 1.5  # so that a trace of a rare class in many objects does not outweigh the real ones
LEAST_UNCERTAINTY = 0.05
SCORE_POWER = 4  # a detector's low scores are mostly nothing
SIZES = 0.008, 0.17  # shares of the frame: within these, a larger object shows a detector more


@dataclass(frozen=True)
class ObjectPool:
    """Each array has a row an object."""

    features: Any  # an array, or a lazy one
    frames: np.ndarray  # rising
    sizes: np.ndarray  # the square root of each box's share of its frame
    # Of each class. What a row lacks of 1 is background. In a labelled frame, they are the truth.
    probabilities: np.ndarray
    classes: Sequence[str]
    labelled: Sequence[int]  # boxes of each class
    is_learned: bool  # whether the probabilities are a model's, and not a detector's scores
    interest: np.ndarray  # multiplies each class's weight
    boxes_per_object: float = 1  # how many boxes people drew for each object that was expected

    @cached_property
    def presence(self) -> np.ndarray:
        return self.probabilities.sum(axis=1)

    @property
    def class_weights(self) -> np.ndarray:
        return self._by_rarity[0]

    @cached_property
    def weights(self) -> np.ndarray:
        """Higher for a rare class, for a class that the model is unsure of, and for a large box."""
        weights = self._by_rarity[1] * self.sizes.clip(*SIZES)
        if self.is_learned:
            confidence = self.probabilities.max(axis=1, initial=0) / (self.presence + 1e-6)
            weights *= np.sqrt(1 + LEAST_UNCERTAINTY - confidence)
        return weights

    def expected_boxes(self, frames: int) -> np.ndarray:
        """Return how many boxes a labeller would have to draw in each frame."""
        chances = self.presence if self.is_learned else self.presence**SCORE_POWER
        return self.boxes_per_object * np.bincount(self.frames, chances, frames)

    def rows_of(self, frames: np.ndarray, least: float) -> np.ndarray:
        """Return the objects of some frames that are there with at least this probability."""
        return np.flatnonzero(np.isin(self.frames, frames, kind="table") & (self.presence >= least))

    @cached_property
    def _by_rarity(self) -> tuple[np.ndarray, np.ndarray]:
        """The weight of each class, and of each object.

        Each class counts alike in mAP, so its objects weigh the inverse of their number. A
        detector's classes are only a guess at the user's, so they are evened out half as far.
        """
        power, evening = (SHARPEN, 1) if self.is_learned else (SCORE_POWER, 0.5)
        of_classes, of_objects = np.zeros(len(self.classes)), np.zeros(len(self.frames))
        for code, column in enumerate(self.probabilities.T):
            members = np.flatnonzero(column)
            shares = column[members] ** power
            of_classes[code] = self.interest[code] / (shares.sum() + MASS_FLOOR) ** evening
            of_objects[members] += of_classes[code] * shares
        return of_classes, of_objects
