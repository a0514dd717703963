"""The input and output types of the format writers."""

from collections.abc import Iterator
from dataclasses import dataclass

from framesift.formats.rows import Box

Documents = dict[str, bytes]  # by file name


@dataclass(frozen=True)
class Still:
    """An exported still or clip."""

    id: str
    file: str  # within the export
    source: str
    time: float
    size: tuple[int, int] = (0, 0)  # width and height in pixels
    guess: tuple[str, float] | None = None  # the predicted class, and its confidence
    boxes: tuple[Box, ...] = ()
    scores: tuple[float, ...] = ()  # of the boxes, if a model drew them
    camera: str = ""
    clock: str = ""  # when it was recorded

    def scored_boxes(self) -> Iterator[tuple[Box, float]]:
        return zip(self.boxes, self.scores or [1.0] * len(self.boxes), strict=True)
