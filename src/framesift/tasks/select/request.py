"""What is asked of a round."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from framesift.formats.rows import LabelRow


@dataclass(frozen=True)
class Budget:
    """Just one field is set."""

    count: int = 0
    share: Fraction = Fraction(0)
    bytes: int = 0
    boxes: int = 0  # that labellers are expected to draw
    distinct: bool = False  # one of each group of near-copies

    def picks(self, pool: int) -> int:
        """Return the most picks that it allows from a pool of this size."""
        return self.count or self.boxes or (max(1, int(self.share * pool)) if self.share else pool)


@dataclass(frozen=True)
class Rate:
    """A stream's budget: a count in all, or in any `per` seconds."""

    count: int
    per: float | None = None


@dataclass(frozen=True)
class Scope:
    """Which samples to consider. By default, all but junk."""

    only: Collection[str] | None = None  # source ids
    patterns: Sequence[str] = ()  # of sources' paths
    since: datetime | None = None
    keep_junk: bool = False


@dataclass(frozen=True)
class Request:
    budget: Budget
    strategy: str = "auto"
    seed: int = 0
    target: str | None = None
    scope: Scope = Scope()
    per_source: int | None = None
    per_camera: int | None = None
    min_gap: int = 0  # microseconds
    packet: int | None = None  # likewise
    priority: Sequence[tuple[LabelRow, float]] = ()  # the rows of a file, with their scores
    favour: Sequence[str] = ()  # classes of boxes
    detector: str | None = None  # for the frames that lack its objects
    joins: str | None = None  # the round that the picks are added to, in place of a new one

    @property
    def box_option(self) -> str | None:
        """An option that was given and that only a round for boxes takes, as an error names it."""
        given = {
            "a `budget=` in boxes": self.budget.boxes,
            "`favour=`": self.favour,
            "`detector=`": self.detector,
        }
        return next((name for name, value in given.items() if value), None)
