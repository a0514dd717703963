"""A box model's average precision on frames that it was not trained on, beside the detector's."""

from dataclasses import dataclass
from typing import Literal

from framesift.reports.assessment import FEWEST_GROUPS, FEWEST_SAMPLES
from framesift.reports.drawing import Outline
from framesift.reports.estimates import Gain


@dataclass(frozen=True)
class Precision:
    """COCO's average precision in percent, as a mean over the classes that have a true box."""

    map50: float
    map50_95: float


@dataclass(frozen=True)
class Scores:
    """On some true boxes: all, a class's or a camera's."""

    boxes: int
    reached: float  # the percentage that one of the detector's boxes, of any class, lies on
    model: Precision
    detector: Precision | None  # None if it knows none of their classes


@dataclass(frozen=True)
class Miss:
    id: str
    missed: int  # true boxes with no prediction of their class
    wrong: int  # predictions with no true box of their class
    outlines: list[Outline]


@dataclass(frozen=True)
class BoxAssessment:
    basis: Literal["holdout", "labels", "picks"]  # a random test set, or what was left out
    frames: int
    undetected: int  # of those: the detector never saw them, or its file does not list them
    groups: int
    noun: str  # for the groups, such as "videos"
    trained_on: int  # frames
    overall: Scores  # a class that the detector does not know counts as 0 for it
    noise: float  # the half-width of the interval of the model's mAP50
    shared: Scores | None  # on the classes that the detector knows
    over_detector: Gain | None  # in mAP50, on those
    over_half: Gain | None  # in mAP50, over a model of the first half of the labels
    classes: dict[str, Scores]
    cameras: dict[str, Scores]
    untested: int  # the number of classes with no true box here
    misses: list[Miss]  # the worst first

    @property
    def is_thin(self) -> bool:
        return min(self.frames, self.overall.boxes) < FEWEST_SAMPLES or self.groups < FEWEST_GROUPS

    @property
    def interval(self) -> tuple[float, float]:
        middle = self.overall.model.map50
        return max(0, middle - self.noise), min(100, middle + self.noise)

    @property
    def means(self) -> list[tuple[str, Scores]]:
        """The rows that head a table of the classes."""
        shared = [("Those that both know", self.shared)] if self.shared and self.unknown else []
        return [("All classes", self.overall), *shared]

    @property
    def unknown(self) -> int:
        """The number of tested classes that the detector does not know."""
        return sum(scores.detector is None for scores in self.classes.values())
