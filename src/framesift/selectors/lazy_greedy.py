"""Take rows one by one for the largest gain, where gains only fall as picks are added.

The loop works within a shortlist until its best drops below the best bound outside, and only
then refreshes the whole pool, with one product a block. The picks are those of the plain loop.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from framesift.selectors.geometry import are_best, nearest_distances, squared_norms
from framesift.selectors.ledger import Ledger
from framesift.selectors.pool import Block, Pool
from framesift.selectors.span import Span, thinned

# The shortlist is a fixed share of a large pool, so that the number of passes does not grow.
SHORTLIST, SHORTLIST_SHARE, SHORTLIST_BYTES = 2048, 0.04, 200 * 2**20
PANEL = 8


@dataclass(frozen=True)
class Objective:
    """A row's gain is its weight times `factor(residual, squared distance to the nearest pick)`.

    A factor below zero excludes the row.
    """

    reason: str
    weights: np.ndarray | float
    factor: Callable[[np.ndarray, np.ndarray], np.ndarray]
    span: Span | None = None  # picks join it, scaled by the square root of their weight
    tracks_nearest: bool = True  # whether this loop's own picks count in the distances


def lazy_greedy(pool: Pool, ledger: Ledger, goal: Objective, most: float = np.inf) -> None:
    """Pick until the ledger is done, `most` rows are taken, or every row is excluded."""
    if ledger.done:
        return
    nothing = np.empty((0, pool.dim), np.float32)
    directions = goal.span.directions if goal.span else nothing
    residuals, nearest = _measure(pool, directions, pool.take(ledger.chosen), from_lengths=True)
    weights, own = ledger.worth * goal.weights, np.broadcast_to(goal.weights, len(pool))
    size = max(SHORTLIST, min(int(SHORTLIST_SHARE * len(pool)), SHORTLIST_BYTES // (4 * pool.dim)))
    last = len(ledger.picks) + most
    while True:
        gains = np.where(ledger.open, weights * goal.factor(residuals, nearest), -1)
        short = np.flatnonzero(are_best(gains, size))
        gains[short] = 0
        bound = gains.max()
        rows, weight = pool.take(short), weights[short]
        residual, near, lengths = residuals[short], nearest[short], squared_norms(rows)
        taken, added = [], []
        while True:
            gain = np.where(ledger.open[short], weight * goal.factor(residual, near), -1)
            best = int(gain.argmax())
            if gain[best] < bound:
                break
            ledger.take(short[best], gain[best], goal.reason)
            if ledger.done or len(ledger.picks) >= last:
                return
            taken.append(best)
            if goal.span:
                added.append(goal.span.add(rows[best], np.sqrt(own[short[best]])))
                residual -= (rows @ added[-1].astype(np.float32)) ** 2
            if goal.tracks_nearest:
                near = np.minimum(near, lengths + lengths[best] - 2 * (rows @ rows[best])).clip(0)
        if not taken:
            return
        directions = thinned(np.array(added)) if added else nothing
        change, distance = _measure(
            pool, directions, rows[taken] if goal.tracks_nearest else nothing
        )
        residuals += change
        np.minimum(nearest, distance, out=nearest)


def _measure(
    pool: Pool, directions: np.ndarray, picks: np.ndarray, from_lengths: bool = False
) -> np.ndarray:
    if len(directions) > 1:  # BLAS is faster with whole panels, even of zeros
        directions = np.pad(directions, [(0, -len(directions) % PANEL), (0, 0)])
    fixed = {"directions": directions.astype(np.float32), "picks": picks}
    return pool.per_row(residual_block, **fixed, from_lengths=from_lengths).T.astype(float, "C")


def residual_block(
    block: Block, directions: np.ndarray, picks: np.ndarray, from_lengths: bool
) -> np.ndarray:
    """Return for each row its residual or the change in it, and its distance to `picks`."""
    rows = block.rows()
    residuals = -np.square(directions @ rows.T).sum(axis=0)
    if from_lengths:  # each is 1 or 0: rounding keeps float32 noise from choosing the first pick
        residuals += squared_norms(rows).round()
    return np.column_stack([residuals, nearest_distances(rows, picks)])
