"""A model's accuracy on frames that it was not trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from framesift.reports.estimates import Share, share_of

FEWEST_SAMPLES, FEWEST_GROUPS = 20, 5  # below either, an accuracy is too noisy to report
FEWEST_OF_CLASS, FEWEST_GROUPS_OF_CLASS = 10, 3  # the same for one class or camera


class Part(NamedTuple):
    """The tested samples of one class or camera."""

    samples: int
    accuracy: Share
    is_enough: bool  # to say anything of it


@dataclass(frozen=True)
class Assessment:
    """Each array has an entry for each tested sample."""

    basis: Literal["holdout", "labels", "picks"]  # a random test set, or what was cross-validated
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
    untested: Sequence[str] = ()  # the training classes with no test sample
    is_of_network: bool = False  # a fine-tuned one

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

    def weak_classes(self) -> list[str]:
        """Picks are the hard cases, so there the whole interval must lie under half."""
        return [
            name
            for name, (_, share, is_enough) in self.recalls().items()
            if is_enough and (share.high if self.basis == "picks" else share.percent) < 50
        ]

    def recalls(self) -> dict[str, Part]:
        return self._by(self.truth, self.classes)

    def by_camera(self) -> dict[str, Part]:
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

    def worst(self, most: int) -> np.ndarray:
        """Return the most confident mistakes, one per group, since a group's frames look alike."""
        wrong = np.flatnonzero(self.guess != self.truth)
        wrong = wrong[np.argsort(-self.confidence[wrong], kind="stable")]
        return wrong[np.sort(np.unique(self.groups[wrong], return_index=True)[1])][:most]

    def _by(self, codes: np.ndarray, names: list[str]) -> dict[str, Part]:
        def part(among: np.ndarray) -> Part:
            count, groups = int(among.sum()), len(np.unique(self.groups[among]))
            is_enough = count >= FEWEST_OF_CLASS and groups >= FEWEST_GROUPS_OF_CLASS
            return Part(count, self.accuracy(among), is_enough)

        return {names[code]: part(codes == code) for code in np.unique(codes)}
