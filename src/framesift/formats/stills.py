"""What the writers of each format are given."""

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
    size: tuple[int, int] = (0, 0)  # pixels across and down
    guess: tuple[str, float] | None = None  # the model's, and its confidence
    boxes: tuple[Box, ...] = ()
