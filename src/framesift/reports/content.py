"""The data that the report templates render."""

import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from framesift.reports.assessment import Assessment
from framesift.reports.box_assessment import BoxAssessment
from framesift.reports.evaluation import BoxEvaluation, Evaluation
from framesift.reports.outlook import Outlook

SHEET_PICKS = 300  # more stills would make a page too large to mail


@dataclass(frozen=True)
class Shown:
    id: str
    source: str
    time: float
    reason: str
    label: str | None
    jpeg: bytes | None
    large: bytes | None = None  # for a page on which it can be enlarged
    end: float | None = None  # of a packet


@dataclass(frozen=True)
class Timeline:
    source: str
    duration: float
    picks: list[float]
    streamed: list[float]


@dataclass(frozen=True)
class RoundView:
    """One round's picks, beside those of the stream sampler."""

    selection: str
    strategy: str
    mode: str
    samples: int  # in the pool
    picked: int
    picks: list[Shown]  # the first of them
    streamed_count: int
    streamed: list[Shown]
    timelines: list[Timeline]  # of the videos
    coverage: dict[str, np.ndarray]  # by strategy: percent after each pick. Empty for boxes
    has_suggestions: bool = False  # whether predicted boxes are drawn on the picks

    @property
    def late_coverage(self) -> tuple[int, float]:
        """The number of picks in the last quarter, and the points of coverage that they added."""
        curve = self.coverage[self.strategy]
        late = len(curve) // 4
        return late, float(curve[-1] - curve[-1 - late])


@dataclass(frozen=True)
class PoolMap:
    """A sample of the pool, and the picks, on the pool's two principal axes."""

    points: np.ndarray
    labels: np.ndarray  # of the points: positions in `classes`, or −1
    classes: list[str]
    picks: np.ndarray


@dataclass(frozen=True)
class Diversity:
    """The semantic diversity (sdiv) of the picks after each round, in bits."""

    bits: list[float]
    switch: int | None  # the first round, from 0, that picked by uncertainty, not diversity


@dataclass(frozen=True)
class Days:
    """The model's predictions by the local time of day."""

    cameras: list[str]
    classes: list[str]
    edges: np.ndarray  # of the periods, in hours
    counts: np.ndarray  # cameras × periods × classes
    are_dated: bool  # whether no time is guessed from a file's date


@dataclass(frozen=True)
class Report:
    """An error in place of a part says why it is missing. A part that is None is left out."""

    title: str
    created: datetime
    embedder: str
    folder: str  # the sources' common folder, which is left out of their names
    assessment: Assessment | BoxAssessment | Exception | None = None
    evaluation: Evaluation | BoxEvaluation | Exception | None = None
    mistakes: list[Shown] = field(default_factory=list)
    round: RoundView | None = None
    map: PoolMap | None = None
    diversity: Diversity | None = None  # of the store's own rounds
    failed: list[tuple[str, str]] = field(default_factory=list)  # source and reason
    note: str = ""
    detectors: list[str] | None = None  # whose objects it is about, if it is about boxes
    outlook: Outlook | None = None
    days: Days | None = None
    # By label file: how many rows were left out, and the first of them with their reasons.
    left_out: Mapping[str, tuple[int, list[tuple[int, str]]]] = field(default_factory=dict)
    store: str = ""
    target: str = "classes"


@dataclass(frozen=True)
class Pages:
    html: str
    markdown: str
    json: str


def short_name(path: str, folder: str) -> str:
    """Return a source's or camera's path within a shared folder, or that folder's own name."""
    return posixpath.basename(path) if f"{path}/" == folder else path.removeprefix(folder)


def shared_folder(paths: list[str]) -> str:
    shared = posixpath.commonprefix(paths)
    return shared[: shared.rfind("/") + 1] if "/" in shared[1:] else ""
