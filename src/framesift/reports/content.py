"""What a report shows."""

import posixpath
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from io import BytesIO

import numpy as np
from PIL import Image
from scipy.special import stdtrit

SHEET_PICKS = 300  # more stills would make a page too large to mail
THUMBNAIL = (320, 240)


@dataclass(frozen=True)
class Shown:
    id: str
    source: str
    time: float
    reason: str
    label: str | None
    jpeg: bytes | None


@dataclass(frozen=True)
class Timeline:
    source: str
    duration: float
    picks: list[float]
    streamed: list[float]


@dataclass(frozen=True)
class Gain:
    """Points over random, as a mean over the curve, with the half-width of a 95% interval."""

    points: float
    noise: float


@dataclass(frozen=True)
class Evaluation:
    """The last axis of each array is (accuracy, mean recall of the classes), in percent."""

    counts: list[int]
    curves: dict[str, np.ndarray]  # by strategy: splits × rounds × 2
    with_all_labels: np.ndarray  # splits × 2
    classes: dict[str, int]  # samples of each
    videos: int
    test_videos: int
    device: str

    def means(self) -> dict[str, dict[str, list[float]]]:
        return {
            name: {"labels": [*self.counts], "accuracy": accuracy, "mean_recall": recall}
            for name, scores in self.curves.items()
            for accuracy, recall in [scores.mean(axis=0).T.tolist()]
        }

    def gains(self, strategy: str) -> list[Gain]:
        by_split = (self.curves[strategy] - self.curves["random"]).mean(axis=1)
        splits = len(by_split)
        # Splits share videos, so their spread understates the noise (Nadeau and Bengio, 2003).
        overlap = self.test_videos / (self.videos - self.test_videos)
        errors = by_split.std(axis=0, ddof=1) * np.sqrt(1 / splits + overlap)
        noises = stdtrit(splits - 1, 0.975) * errors
        return [Gain(*pair) for pair in zip(by_split.mean(axis=0), noises, strict=True)]


@dataclass(frozen=True)
class Report:
    selection: str
    strategy: str
    mode: str
    created: datetime
    embedder: str
    samples: int
    picks: list[Shown]
    streamed: list[Shown]
    timelines: list[Timeline]
    coverage: dict[str, np.ndarray]  # by strategy: percent after each pick
    evaluation: Evaluation | str  # or why there is none
    failed: list[tuple[str, str]]  # source and reason
    note: str

    @property
    def late_coverage(self) -> tuple[int, float]:
        """The number of picks in the last quarter, and the points of coverage that they added."""
        curve = self.coverage[self.strategy]
        late = len(curve) // 4
        return late, float(curve[-1] - curve[-1 - late])

    @cached_property
    def folder(self) -> str:
        """The folder that all sources are in, which their names leave out."""
        shared = posixpath.commonprefix([line.source for line in self.timelines])
        return shared[: shared.rfind("/") + 1] if "/" in shared[1:] else ""


def thumbnail(jpeg: bytes | None) -> bytes | None:
    if jpeg is None:
        return None
    picture = Image.open(BytesIO(jpeg))
    picture.thumbnail(THUMBNAIL)
    picture.save(small := BytesIO(), "JPEG", quality=75)
    return small.getvalue()
