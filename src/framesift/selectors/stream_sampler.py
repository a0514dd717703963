"""See each item once and decide at once (federated stream sampling, Algorithm 1).

Item t is taken with probability min(1, q_t · xᵀΣ⁻¹x / tr(Σ⁻¹A_t)), where Σ = λI + Σ_picks xxᵀ
and A_t is the mean of xxᵀ over all that was seen. Σ changes only at a pick. So a block is scored
with one solve, and a pick updates the later scores by a rank-1 term.
"""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.checks import as_count, as_matrix, as_positive, require_finite
from framesift.selectors.geometry import squared_norms
from framesift.selectors.stream_covariance import Covariance, updated_factor
from framesift.selectors.stream_pace import Pace

MOST_DIMENSIONS = 8192  # it keeps two d × d matrices
BLOCK_ROWS = 512
NEAR_COPY = 0.01  # the squared distance to a pick, as a share of the row's squared length
RAW_NEAR_COPY = 0.025  # the embeddings of an empty scene differ by about this, by codec noise alone
RAW_CHANGE = 0.3  # and by about this if a vehicle fills part of the frame
REMEMBERED = 1024  # the latest picks, whose near-copies are refused
STATE_FORMAT = 1


class StreamSampler:
    """Picks at most `budget` of `length` items, or at most `budget` in any `per` seconds.

    Rows are taken as they are, and should be centred, with norms near 1. For raw embeddings,
    `centre` does that with the mean so far. With `steady`, the sampler refuses near-copies of a
    pick and paces its spending. Without, it is Algorithm 1.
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
        centre: bool = False,
    ) -> None:
        if (length is None) == (per is None):
            raise BadValueError("give either the stream's length, or per for a budget that recurs")
        self.dim, self.seen = as_count(dim, "dim", 1), 0
        if dim > MOST_DIMENSIONS:
            raise BadValueError(f"a stream has at most {MOST_DIMENSIONS} dimensions, not {dim}")
        self._pace = Pace(
            as_count(budget, "budget"),
            None if length is None else as_count(length, "length"),
            None if per is None else as_positive(per, "per"),
            bool(steady),
        )
        self._rng = np.random.default_rng(as_count(seed, "seed"))
        self._covariance = Covariance(self.dim)
        self._picks = np.empty((0, self.dim))  # as they were given
        self._centre, self._sum, self._summed = bool(centre), np.zeros(self.dim), 0
        self._last_time = -np.inf

    def offer(self, x: Any, time: float | None = None) -> bool:
        """Return whether to take this item. A budget that recurs needs its `time`, in seconds."""
        row = x[None] if hasattr(x, "shape") else [x]
        return len(self.replay(row, None if time is None else [time])) == 1

    def replay(self, rows: Any, times: Any = None) -> np.ndarray:
        """Offer each row in turn, and return the positions within `rows` of those taken."""
        rows = self._checked(rows)
        clock = self._clock(times, len(rows))
        if len(rows) and not self.seen:
            self._pace.start = float(clock[0])
        taken = []
        for start in range(0, len(rows), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            given = np.ascontiguousarray(rows[block], np.float64)
            taken += [start + position for position in self._decide(given, clock[block])]
        return np.array(taken, np.int64)

    def skip(self) -> None:
        """Let an item pass that must not be taken. It still counts toward the stream's `length`."""
        self.seen += self._pace.per is None

    def recall(self, rows: Any, times: Any = None) -> None:
        """Before the first item, add earlier picks, oldest first, so that new ones differ.

        With their `times`, they also count against a budget that recurs.
        """
        if self.seen:
            raise BadValueError("recall must come before the first item is offered")
        if not len(given := self._checked(rows).astype(np.float64)):
            return
        if times is not None and self._pace.per:
            for time in self._clock(times, len(given)).tolist():
                self._pace.spend(time)
        self._covariance.factor = updated_factor(self._covariance.factor, self._normalised(given))
        self._picks = np.vstack([self._picks, given])[-REMEMBERED:]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state to a file, which is replaced in one step."""
        numbers = {
            "format": STATE_FORMAT,
            "pace": asdict(self._pace),
            "rng": self._rng.bit_generator.state,
            "own": [self.seen, self._centre, self._summed, self._last_time, self._covariance.total],
        }
        draft = Path(f"{os.fspath(path)}.tmp")
        with draft.open("wb") as file:
            np.savez(
                file,
                numbers=np.frombuffer(json.dumps(numbers, default=list).encode(), np.uint8),
                factor=self._covariance.factor,
                scatter=self._covariance.scatter,
                picks=self._picks,
                sum=self._sum,
            )
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Return a sampler that decides just as the saved one would have. Nothing is unpickled."""
        try:
            with Path(path).open("rb") as file:
                saved = dict(np.load(file, allow_pickle=False))
            numbers = json.loads(saved["numbers"].tobytes())
            if numbers["format"] != STATE_FORMAT:
                raise ValueError(f"it has format {numbers['format']}")
            self = cls(len(saved["sum"]), 0, length=0)
            matrices, self._pace = self._covariance, Pace(**numbers["pace"])
            self.seen, self._centre, self._summed, self._last_time, matrices.total = numbers["own"]
            matrices.factor, matrices.scatter = saved["factor"], saved["scatter"]
            self._picks, self._sum = saved["picks"], saved["sum"]
            self._rng.bit_generator.state = numbers["rng"]
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise BadValueError(f"{path} is not a sampler that save wrote: {error}") from error
        return self

    def _checked(self, rows: Any) -> np.ndarray:
        rows = np.asarray(as_matrix(rows, "rows"))
        if len(rows) and rows.shape[1] != self.dim:
            raise BadValueError(f"rows have {rows.shape[1]} values, the sampler takes {self.dim}")
        require_finite(rows, "rows")
        return rows

    def _clock(self, times: Any, count: int) -> np.ndarray:
        if self._pace.per is None or not count:
            return self.seen + np.arange(count, dtype=np.float64)
        times = np.asarray([] if times is None else times, np.float64)
        if times.shape != (count,) or not np.isfinite(times).all():
            raise BadValueError("a budget that recurs needs a time, in seconds, for each item")
        if (np.diff(times, prepend=self._last_time) < 0).any():
            raise BadValueError("times must not go backwards")
        self._last_time = float(times[-1])
        return times

    def _normalised(self, given: np.ndarray) -> np.ndarray:
        """With `centre`, subtract the running mean from each row, and bound its norm by 1."""
        if not self._centre:
            return given
        sums = self._sum + np.cumsum(given, axis=0)
        rows = given - sums / (self._summed + 1 + np.arange(len(given)))[:, None]
        self._sum, self._summed = sums[-1].copy(), self._summed + len(given)
        # The noise of a still scene must not grow to the length of a real change.
        lengths = np.sqrt(squared_norms(rows) + RAW_CHANGE * squared_norms(given))
        return rows / np.where(lengths > 0, lengths, 1)[:, None]

    def _decide(self, given: np.ndarray, clock: np.ndarray) -> list[int]:
        rows, matrices = self._normalised(given), self._covariance
        draws, scores = self._rng.random(len(rows)), matrices.scores(rows)
        counts = self.seen + 1 + np.arange(len(rows))
        taken: list[int] = []
        start = 0  # the rows before this one have been seen
        while self._pace.budget and start < len(rows):
            rates = self._pace.rates(clock[start:], counts[start:])
            forced, totals = rates == np.inf, matrices.total + np.cumsum(scores[start:])
            odds = np.where(forced, 0, rates) * scores[start:] * counts[start:]
            winners = start + np.flatnonzero(forced | (draws[start:] * totals < odds))
            pick = next((row for row in winners.tolist() if not self._refuses(given[row])), None)
            if pick is None:
                break
            matrices.see(rows[start : pick + 1], scores[start : pick + 1])
            start = pick + 1
            scores[start:] -= matrices.take(rows[pick], rows[start:])
            self._pace.spend(float(clock[pick]))
            self._picks = np.vstack([self._picks[1 - REMEMBERED :], given[pick]])
            taken.append(pick)
        matrices.see(rows[start:], scores[start:])
        self.seen += len(rows)
        return taken

    def _refuses(self, row: np.ndarray) -> bool:
        if not self._pace.steady:
            return False
        near = (RAW_NEAR_COPY if self._centre else NEAR_COPY) * (row @ row)
        # A frozen stream repeats the latest pick, so check that one first.
        return any(
            (squared_norms(picks - row) <= near).any() for picks in (self._picks[-1:], self._picks)
        )
