"""The boxes of a file as flat columns, so that a million of them cost no object each."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from framesift.formats.rows import LabelRow, class_name

Size = tuple[float, float]  # the width and height that coordinates are measured against
SHARES: Size = (1, 1)
UNNAMED = "object"


class BoxColumns:
    def __init__(self, classes: Iterable[str] = ()) -> None:
        self.frames: list[LabelRow] = []  # each only names a frame, or has a `fault`
        self.sizes: list[Size | None] = []  # None: pixels of a frame whose size is not stated
        self.classes: dict[str, int] = {}  # the position of each
        self.has_scores = False
        self._spellings: dict[str, int] = {}
        self._numbers = array("d")
        for name in classes:
            self._code(name)

    def add_frame(self, row: LabelRow, size: Size | None) -> int:
        self.frames.append(replace(row, boxes=()))
        self.sizes.append(size)
        return len(self.frames) - 1

    def add_box(self, frame: int, name: str, edges: Sequence[float], score: float | None) -> None:
        """Take left, top, right and bottom. A box with no score has a score of 1."""
        left, top, right, bottom = edges
        if not isfinite(left + top + right + bottom):
            raise ValueError("a box's coordinates are not finite numbers")
        if right < left or bottom < top:
            raise ValueError("a box has a negative width or height")
        if score is None:
            score = 1
        elif 0 <= score <= 1:
            self.has_scores = True
        else:
            raise ValueError(f"the score {score:g} is not from 0 to 1")
        self._numbers.extend((frame, self._code(name), score, left, top, right, bottom))

    def fail(self, frame: int, reason: object, line: int | None = None) -> None:
        """Leave out a whole frame, since with a box missing it would pass for complete."""
        if not (row := self.frames[frame]).fault:
            fault = f"it cannot be read: {reason}"
            self.frames[frame] = replace(row, fault=fault, line=line or row.line)

    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return each box's frame, class, score and edges, by frame and then in file order."""
        numbers = np.frombuffer(self._numbers).reshape(-1, 7)
        numbers = numbers[np.argsort(numbers[:, 0], kind="stable")]
        frames, codes = numbers[:, :2].astype(np.int32).T
        return frames, codes, numbers[:, 2], numbers[:, 3:]

    def _code(self, name: str) -> int:
        if (code := self._spellings.get(name)) is None:
            code = self.classes.setdefault(class_name(name) or UNNAMED, len(self.classes))
            self._spellings[name] = code
        return code
