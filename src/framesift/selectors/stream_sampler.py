"""See each item once and decide at once (federated stream sampling, Algorithm 1).

Item t is taken with probability min(1, q_t · xᵀΣ⁻¹x / tr(Σ⁻¹A_t)), where Σ = λI + Σ_picks xxᵀ,
A_t is the mean of xxᵀ over all that was seen, and q_t = budget left / items left.

t · tr(Σ⁻¹A_t) is the sum of xᵀΣ⁻¹x over all that was seen, and Σ changes only at a pick. So a
block is scored with one solve, and a pick mends the scores and the sum by a rank-1 term.
"""

from collections import deque
from typing import Any

import numpy as np
from scipy.linalg import cho_solve, lapack, solve_triangular

from framesift.errors import BadValueError
from framesift.selectors.checks import as_count, as_finite_rows, as_positive
from framesift.selectors.geometry import squared_norms

RIDGE = 0.01  # λ, for unit rows
MOST_DIMENSIONS = 8192  # it keeps two d × d matrices
BLOCK_ROWS = 1024
NEAR_COPY = 0.01  # the squared distance to a pick, as a share of the row's squared length
HEAD_START = 0.05  # the share of the budget by which spending may run ahead of the stream


class StreamSampler:
    """Picks at most `budget` of `length` items, or at most `budget` in any `per` seconds.

    Rows are taken as they are, and should be centred and about one long. With `steady`, the
    sampler refuses near-copies of a pick and paces its spending. Without, it is Algorithm 1.
    """

    def __init__(
        self,
        dim: int,
        budget: int,
        *,
        length: int | None = None,
        per: float | None = None,
        seed: int = 0,
        steady: bool = True,
    ) -> None:
        if (length is None) == (per is None):
            raise BadValueError("give either the stream's length, or per for a budget that recurs")
        self.dim, self.budget = as_count(dim, "dim", 1), as_count(budget, "budget")
        if dim > MOST_DIMENSIONS:
            raise BadValueError(f"a stream has at most {MOST_DIMENSIONS} dimensions, not {dim}")
        self.length = None if length is None else as_count(length, "length")
        self.per = None if per is None else as_positive(per, "per")
        self.steady = steady
        self.seen = 0
        self._rng = np.random.default_rng(as_count(seed, "seed"))
        self._factor = np.asfortranarray(np.sqrt(RIDGE) * np.eye(dim))  # upper R, with RᵀR = Σ
        self._scatter = np.zeros((dim, dim))  # t · A_t
        self._total = 0.0  # t · tr(Σ⁻¹A_t)
        self._picks: deque[np.ndarray] = deque(maxlen=self.budget)
        self._pick_times: deque[float] = deque(maxlen=self.budget)
        self._first_time, self._last_time = 0.0, -np.inf

    def offer(self, x: Any, time: float | None = None) -> bool:
        """Return whether to take this item. A budget that recurs needs its `time`, in seconds."""
        return len(self.replay(np.asarray(x)[None], None if time is None else [time])) == 1

    def replay(self, rows: Any, times: Any = None) -> np.ndarray:
        """Offer each row in turn, and return the positions within `rows` of those taken."""
        rows = as_finite_rows(rows, "rows")
        if len(rows) and rows.shape[1] != self.dim:
            raise BadValueError(f"rows have {rows.shape[1]} values, the sampler takes {self.dim}")
        clock = self._elapsed(times, len(rows))
        taken = [
            start + position
            for start in range(0, len(rows), BLOCK_ROWS)
            for position in self._decide(
                rows[start : start + BLOCK_ROWS], clock[start : start + BLOCK_ROWS]
            )
        ]
        return np.array(taken, np.int64)

    def _elapsed(self, times: Any, count: int) -> np.ndarray:
        """Return each item's distance from the stream's first, in items or in seconds."""
        if self.per is None or not count:
            return self.seen + np.arange(count, dtype=np.float64)
        times = np.asarray([] if times is None else times, np.float64)
        if times.shape != (count,) or not np.isfinite(times).all():
            raise BadValueError("a budget that recurs needs a time, in seconds, for each item")
        if (np.diff(times, prepend=self._last_time) < 0).any():
            raise BadValueError("times must not go backwards")
        if not self.seen:
            self._first_time = times[0]
        self._last_time = times[-1]
        return times - self._first_time

    def _decide(self, rows: np.ndarray, clock: np.ndarray) -> list[int]:
        draws = self._rng.random(len(rows))
        counts = self.seen + 1 + np.arange(len(rows))
        scores = squared_norms(solve_triangular(self._factor, rows.T, "T", check_finite=False).T)
        taken: list[int] = []
        start = 0  # the rows before this one are in the scatter and the total
        while self.budget:
            totals = self._total + np.cumsum(scores[start:])
            rates = self._rates(clock[start:], counts[start:])
            lucky = draws[start:] * totals < rates * scores[start:] * counts[start:]
            winners = start + np.flatnonzero(lucky)
            pick = next((int(row) for row in winners if not self._refuses(rows[row])), None)
            if pick is None:
                break
            self._absorb(rows[start : pick + 1], scores[start : pick + 1])
            start = pick + 1
            scores[start:] -= (rows[start:] @ self._take(rows[pick], clock[pick])) ** 2
            taken.append(pick)
        self._absorb(rows[start:], scores[start:])
        self.seen += len(rows)
        return taken

    def _rates(self, clock: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """Return q_t for each item if no other is taken first, or zero where none may be."""
        horizon = self.per or max(self.length or 0, 1)
        if self.per is None:
            spent: Any = len(self._pick_times)
            passed, items_left = clock, np.maximum(horizon - clock, 1)
            allowed = np.full(len(clock), True)
        else:
            passed = clock % horizon
            spent = len(self._pick_times) - np.searchsorted(self._pick_times, clock - passed)
            # The items to come in this period are judged from the pace at which they have come.
            items_left = np.maximum((horizon - passed) * counts / np.maximum(clock, 1e-9), 1)
            is_full = len(self._pick_times) == self.budget
            allowed = clock >= (self._pick_times[0] + horizon if is_full else 0)
        if self.steady:
            allowed &= spent < self.budget * (passed / horizon + HEAD_START) + 1
        return allowed * (self.budget - spent) / items_left

    def _refuses(self, row: np.ndarray) -> bool:
        if not (self.steady and self._picks):
            return False
        return bool(squared_norms(np.array(self._picks) - row).min() <= NEAR_COPY * (row @ row))

    def _absorb(self, rows: np.ndarray, scores: np.ndarray) -> None:
        self._scatter += rows.T @ rows
        self._total += scores.sum()

    def _take(self, row: np.ndarray, time: float) -> np.ndarray:
        """Add a pick to Σ, and return the v for which Σ⁻¹ falls by vvᵀ."""
        solved = cho_solve((self._factor, False), row, check_finite=False)
        fall = solved / np.sqrt(1 + row @ solved)
        self._total -= fall @ self._scatter @ fall
        self._factor = lapack.dtpqrt(0, min(self.dim, 16), self._factor, row[None], True)[0]
        self._picks.append(row.copy())
        self._pick_times.append(float(time))
        return fall
