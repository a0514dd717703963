"""Why a frame is junk."""

from enum import IntEnum


class Junk(IntEnum):
    """Stores hold these numbers."""

    NONE = 0
    BLACK = 1
    BLANK = 2
    SNOW = 3
    BLURRED = 4
    SMEARED = 5
    TEST_PATTERN = 6
    TORN = 7  # which takes the neighbouring frames to tell: see `tears`

    @property
    def cause(self) -> str:
        return self.name.lower().replace("_", " ")
