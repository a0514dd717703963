"""A round's picks so far, and the rows that its limits still allow. Every strategy picks here."""

from collections import Counter
from dataclasses import dataclass
from math import ceil

import numpy as np

from framesift.selectors.limits import Limits

LEAST_PRIORITY = 1e-6  # as a share of the highest, so that the last rows still have an order
STEERED = "; moved up by your priority"


@dataclass(frozen=True)
class Selection:
    """Row numbers, best first, with the score of each when it was taken, and why it was.

    `mode` says what the round picked for. Hand it to the next round's `select`.
    """

    indices: np.ndarray
    scores: np.ndarray
    mode: str
    reasons: tuple[str, ...]


class Ledger:
    def __init__(self, budget: int, chosen: np.ndarray, limits: Limits) -> None:
        """`limits` must have been checked."""
        self._budget, self._earlier, self._limits = budget, chosen, limits
        self._allowance = limits.allowance
        self._filled = [Counter[int]() for _ in limits.quotas]
        self.picks: list[int] = []
        self._scores: list[float] = []
        self._reasons: list[str] = []

        self.open: np.ndarray = limits.eligible  # whether each row may still be picked
        self.open[chosen] = False
        self.priority = np.ones(len(self.open))
        if limits.priority is not None and limits.priority.any():
            self.priority = np.maximum(limits.priority / limits.priority.max(), LEAST_PRIORITY)
        self._least_priority = self.priority[self.open].min(initial=1)
        self.worth = self.priority  # what each row's gain is multiplied by
        if limits.costs is not None and len(self.open):
            self.worth = self.priority * (limits.costs.min() / limits.costs)
            self._highest_cost = limits.costs.max()
            self.open &= limits.costs <= self._allowance
        for row in limits.counted:
            self._count(row)
        if limits.min_gap:
            self._by_position = np.argsort(limits.positions)
            self._positions = limits.positions[self._by_position]
            for row in chosen:
                self._close_around(row)

    @property
    def chosen(self) -> np.ndarray:
        """The rows of earlier rounds and of this one, oldest first."""
        return np.concatenate([self._earlier, self.picks]).astype(np.int64)

    @property
    def done(self) -> bool:
        return len(self.picks) >= self._budget or not self.open.any()

    @property
    def wanted(self) -> int:
        """About how many more picks there will be."""
        count = min(self._budget - len(self.picks), int(np.count_nonzero(self.open)))
        if count and self._allowance < np.inf:
            count = min(count, ceil(self._allowance / self._limits.costs[self.open].mean()))
        return count

    def take(self, row: int, score: float, reason: str) -> None:
        self.picks.append(int(row))
        self._scores.append(float(score))
        is_steered = self.priority[row] > self._least_priority and not reason.endswith(STEERED)
        self._reasons.append(reason + STEERED * bool(is_steered))
        self.open[row] = False
        limits = self._limits
        self._count(row)
        if limits.costs is not None:
            self._allowance -= limits.costs[row]
            if self._allowance < self._highest_cost:
                self.open &= limits.costs <= self._allowance
        if limits.min_gap:
            self._close_around(row)

    def prefix_reason(self, place: int, words: str) -> None:
        self._reasons[place] = words + self._reasons[place]

    def selection(self, mode: str) -> Selection:
        picks, scores = np.array(self.picks, np.int64), np.array(self._scores)
        return Selection(picks, scores, mode, tuple(self._reasons))

    def _count(self, row: int) -> None:
        for (groups, most), filled in zip(self._limits.quotas, self._filled, strict=True):
            filled[groups[row]] += 1
            if filled[groups[row]] == most:
                self.open &= groups != groups[row]

    def _close_around(self, row: int) -> None:
        position, gap = self._limits.positions[row], self._limits.min_gap
        start = self._positions.searchsorted(position - gap, "right")
        self.open[self._by_position[start : self._positions.searchsorted(position + gap)]] = False
