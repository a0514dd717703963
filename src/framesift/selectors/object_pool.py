"""The objects of a pool's frames, and how much a label of each would be worth."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

MASS_FLOOR = 5  # objects: a class that is hardly there at all gets no more weight for that
LEAST_UNCERTAINTY = 0.05
SCORE_POWER = 4  # a detector's low scores are mostly nothing


@dataclass(frozen=True)
class ObjectPool:
    """Each array has a row an object."""

    features: Any  # an array, or a lazy one
    frames: np.ndarray  # rising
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

    @cached_property
    def class_weights(self) -> np.ndarray:
        """Each class counts alike in mAP, so its objects weigh the inverse of their number.

        A detector's classes are only a guess at the user's, so they are evened out half as far.
        """
        masses = self._trust @ self.probabilities + MASS_FLOOR
        return (self.interest / masses ** (1 if self.is_learned else 0.5)).astype(np.float32)

    @cached_property
    def weights(self) -> np.ndarray:
        """Higher for a rare class, and for an object that the model is unsure of."""
        weights = self.probabilities @ self.class_weights * self._trust
        if self.is_learned:
            weights *= 1 + LEAST_UNCERTAINTY - self.probabilities.max(axis=1, initial=0)
        return weights

    def expected_boxes(self, frames: int) -> np.ndarray:
        """Return how many boxes a labeller would have to draw in each frame."""
        chances = self.presence if self.is_learned else self.presence**SCORE_POWER
        return self.boxes_per_object * np.bincount(self.frames, chances, frames)

    def rows_of(self, frames: np.ndarray, least: float) -> np.ndarray:
        """Return the objects of some frames that are there with at least this probability."""
        return np.flatnonzero(np.isin(self.frames, frames, kind="table") & (self.presence >= least))

    @cached_property
    def _trust(self) -> np.ndarray:
        return self.presence ** (0 if self.is_learned else SCORE_POWER - 1)
