"""When a stream may spend its budget, and how freely.

The paper's q is the budget left over the items left. A steady pace uses a small token bucket, the
reserve, instead. A pick needs a whole token, and q rises as the reserve fills. So an eventful
minute cannot take the hour's budget, and a quiet hour leaves its share to the rest.
"""

from array import array
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

SWING = 10  # q is this many times its even value at a full reserve, and as much below at none
CATCH_UP = 4  # when the budget left needs this many times the even pace, pick whenever allowed
TINY = 1e-9


@dataclass
class Pace:
    """The clock counts items where `length` is set, and seconds where `per` is."""

    budget: int
    length: int | None
    per: float | None
    steady: bool
    picks: "array[float]" = field(default_factory=lambda: array("d"))  # the latest picks' times
    credit: float = 0  # the reserve after the last pick
    start: float = 0  # the clock at the first item

    def __post_init__(self) -> None:
        self.picks = array("d", self.picks)

    def rates(self, clock: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return q for each item if no other is taken first: 0 rejects it, infinity forces it.

        `counts` is the number of items up to and including each.
        """
        if self.per is None:
            free = np.full(len(clock), self.budget - len(self.picks))
            even = free / np.maximum((self.length or 0) - clock, 1)
        else:
            free = self._free(clock - self.per, "right")
            step = np.maximum(clock - self.start, TINY) / counts  # seconds from item to item
            even = self.budget * step / self.per
            if not self.steady:  # each period is a stream of its own
                passed = (clock - self.start) % self.per
                even = self._free(clock - passed, "left") / np.maximum(
                    (self.per - passed) / step, 1
                )
        if not self.steady:
            return (free > 0) * even
        credit = self._credit(clock)
        if self.per is None:
            fill = credit / np.minimum(free + 1, self._reserve)
            fill[even >= min(1, CATCH_UP * self.budget / max(self.length or 0, 1))] = 1
            credit[even >= 1] = 1  # there is budget for every item that is left
        else:  # keep some of the period's budget free too, so that its end can still be sampled
            fill = np.minimum(credit / self._reserve, free / min(self._reserve, self.budget / 2))
        rates = np.where(fill >= 1 - TINY, np.inf, even * SWING ** (2 * np.minimum(fill, 1) - 1))
        return np.where((free > 0) & (credit >= 1 - TINY), rates, 0)

    def spend(self, time: float) -> None:
        self.credit = float(self._credit(np.array([time]))[0]) - 1
        self.picks.append(time)
        del self.picks[: -self.budget or None]

    @property
    def _reserve(self) -> float:
        return max(2.0, self.budget**0.5)

    def _free(self, since: np.ndarray, side: Literal["left", "right"]) -> np.ndarray:
        """Return the budget, less the picks from each of some times on."""
        return self.budget - len(self.picks) + np.searchsorted(self.picks, since, side)

    def _credit(self, clock: np.ndarray) -> np.ndarray:
        if self.per is not None:
            if not self.picks:  # so the first item is taken, and shows that the camera works
                return np.full(len(clock), self._reserve)
            credit = self.credit + (clock - self.picks[-1]) * self.budget / self.per
        else:
            opening = 0.0, min(self._reserve, self.budget) / 2
            last, held = (self.picks[-1], self.credit) if self.picks else opening
            end = (self.length or 0) * (1 - 1 / self.budget)  # leave the last pick a choice
            passed = np.minimum((clock - last) / (end - last), 1) if end > last else clock * 0 + 1
            credit = held + (self.budget - len(self.picks) - held) * passed
        return np.minimum(credit, self._reserve)
