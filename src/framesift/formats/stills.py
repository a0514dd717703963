"""The input and output types of the format writers."""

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
