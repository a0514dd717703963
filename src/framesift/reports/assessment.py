"""A model's accuracy on frames that it was not trained on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from framesift.reports.estimates import Gain, Share, gain_over_groups, share_of

FEWEST_SAMPLES, FEWEST_GROUPS = 20, 5  # below either, an accuracy is too noisy to report


@dataclass(frozen=True)
class Assessment:
    """Each array has an entry for each tested sample."""

    basis: Literal["holdout", "labels", "picks"]  # a random test set, or what was cross-validated
    method: str
    classes: list[str]
    cameras: list[str]
    noun: str  # for the groups, such as "videos"
    ids: list[str]
    groups: np.ndarray
    camera: np.ndarray
    truth: np.ndarray
    guess: np.ndarray
    confidence: np.ndarray
    counts: list[int]  # increasing training set sizes, ending with all labels
    was_right: np.ndarray  # counts × samples, for the head on stored features
    untested: int = 0  # the number of training classes with no test sample

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def is_thin(self) -> bool:
        return len(self.truth) < FEWEST_SAMPLES or self.group_count < FEWEST_GROUPS

    def accuracy(self, among: np.ndarray | slice = slice(None)) -> Share:
        return share_of((self.guess == self.truth)[among], self.groups[among])

    def commonest(self) -> float:
        """Return the accuracy of always predicting the most common class."""
        return 100 * float(np.bincount(self.truth).max() / len(self.truth))

    def recalls(self) -> dict[str, tuple[int, Share]]:
        return self._by(self.truth, self.classes)

    def by_camera(self) -> dict[str, tuple[int, Share]]:
        return self._by(self.camera, self.cameras)

    def confusion(self) -> np.ndarray:
        """Return the counts of true classes × predicted classes."""
        size = len(self.classes)
        return np.bincount(self.truth * size + self.guess, minlength=size**2).reshape(size, size)

    def confusion_among(self, most: int) -> tuple[list[str], list[list[int]]]:
        """Return the names and the matrix of the classes involved in the most mistakes."""
        matrix = self.confusion()
        involved = matrix.sum(axis=0) + matrix.sum(axis=1)
        ranked = np.argsort(2 * matrix.diagonal() - involved, kind="stable")
        codes = np.sort(ranked[involved[ranked] > 0][:most])
        return [self.classes[code] for code in codes], matrix[np.ix_(codes, codes)].tolist()

    def growth(self) -> list[Share]:
        return [share_of(is_right, self.groups) for is_right in self.was_right]

    def last_gain(self) -> Gain | None:
        """Return the accuracy gained from the second half of the labels."""
        if len(self.counts) < 2:
            return None
        return gain_over_groups(self.was_right[-1].astype(int) - self.was_right[-2], self.groups)

    def worst(self, most: int) -> np.ndarray:
        """Return the most confident mistakes, one per group, since a group's frames look alike."""
        wrong = np.flatnonzero(self.guess != self.truth)
        wrong = wrong[np.argsort(-self.confidence[wrong], kind="stable")]
        return wrong[np.sort(np.unique(self.groups[wrong], return_index=True)[1])][:most]

    def _by(self, codes: np.ndarray, names: list[str]) -> dict[str, tuple[int, Share]]:
        return {
            names[code]: (int(count), self.accuracy(codes == code))
            for code, count in zip(*np.unique(codes, return_counts=True), strict=True)
        }
