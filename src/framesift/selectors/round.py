"""What a strategy is told, and what it answers."""

from dataclasses import dataclass, replace

import numpy as np

from framesift.selectors.pool import Pool

DIVERSITY, UNCERTAINTY, RANDOM = "diversity", "uncertainty", "random"
MODES = (DIVERSITY, UNCERTAINTY, RANDOM)


@dataclass(frozen=True)
class Selection:
    """Row numbers, best first, with the score of each when it was taken.

    `mode` says what the picks were taken for. Hand it to the next round's `select`.
    """

    indices: np.ndarray
    scores: np.ndarray
    mode: str

    def followed_by(self, other: "Selection") -> "Selection":
        indices, scores = [self.indices, other.indices], [self.scores, other.scores]
        return Selection(np.concatenate(indices), np.concatenate(scores), other.mode)


@dataclass(frozen=True)
class Round:
    pool: Pool
    budget: int  # at least one, and at most the number of open rows
    chosen: np.ndarray  # in the order they were picked
    open: np.ndarray  # whether each row may be picked
    labels: np.ndarray
    probabilities: np.ndarray | None
    mode: str | None
    rng: np.random.Generator

    def after(self, picks: np.ndarray) -> "Round":
        """Return what is left of the round once `picks` are taken."""
        still_open = self.open.copy()
        still_open[picks] = False
        chosen = np.concatenate([self.chosen, picks])
        return replace(self, budget=self.budget - len(picks), chosen=chosen, open=still_open)


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of the `count` highest scores, best first. Of equals, the earlier wins."""
    if count >= len(scores):
        return np.argsort(-scores, kind="stable")
    bar = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > bar)
    rows = np.concatenate([above, np.flatnonzero(scores == bar)[: count - len(above)]])
    return rows[np.argsort(-scores[rows], kind="stable")]
