"""Greedy MAP inference for a DPP with the kernel K_ij = Φ_i Φ_j ⟨x_i, x_j⟩ (RD-DPP, Eq. 13).

K is the Gram matrix of the rows Φ_i x_i, so it is never built: adding a row multiplies the
determinant by its squared residual against the picks. Residuals only fall. The loop therefore
works within a shortlist until its best drops below the best bound outside, and only then
refreshes the whole pool, with one product. The picks are the textbook algorithm's.

Once the picks span the pool, every residual is zero. The loop then maximises
log det(I + K / RIDGE) instead, and passes over near-copies of a pick while other rows are left.
"""

import numpy as np

from framesift.selectors.coding_rate import squared_norms
from framesift.selectors.pool import Block, Pool
from framesift.selectors.round import DIVERSITY, Round, Selection, best_rows

SHORTLIST = 2048
SPANNED = 1e-4  # a unit row's residual below this is rounding or noise
RIDGE = 0.1
NEAR_COPY = 1e-3  # the squared distance between unit rows below which their gain is marked down
COPY_SHARE = 1e-3  # of NEAR_COPY: copies nearer than this are all marked down alike


def greedy_map(now: Round, quality: np.ndarray, *, given_chosen: bool) -> Selection:
    """Pick rows one by one, each for the largest gain in det K.

    With `given_chosen`, the determinant covers the rows chosen in earlier rounds too. Either
    way, near-copies of those rows come last.
    """
    pool = now.pool.gathered()
    given = now.chosen if given_chosen else now.chosen[:0]
    exact = _maximise(pool, now, quality, given, ridge=0.0)
    rest = now.after(exact.indices)
    if not rest.budget:
        return exact
    given = np.concatenate([given, exact.indices])
    return exact.followed_by(_maximise(pool, rest, quality, given, ridge=RIDGE))


class _Span:
    """Holds V such that the residual of a row x against the picks is ‖x‖² − ‖Vx‖²."""

    def __init__(self, dim: int, ridge: float) -> None:
        self.directions = np.empty((0, dim))
        self._ridge = ridge

    def add(self, row: np.ndarray, quality: float) -> np.ndarray:
        """Take in a pick, and return the direction that it adds to V."""
        rest = row - (self.directions @ row) @ self.directions
        pivot = rest @ row + self._ridge / quality**2
        if pivot < SPANNED / 2:
            return np.zeros(len(row))
        direction = rest / np.sqrt(pivot)
        self.directions = _thinned(np.vstack([self.directions, direction]))
        return direction


def _maximise(
    pool: Pool, now: Round, quality: np.ndarray, given: np.ndarray, ridge: float
) -> Selection:
    """Spend the budget or, with no ridge, as much of it as the rank allows."""
    span = _Span(pool.dim, ridge)
    for row, weight in zip(pool.take(given).astype(np.float64), quality[given], strict=True):
        span.add(row, weight)
    residuals, nearest = pool.per_row(
        start_block, directions=span.directions.astype(np.float32), picks=pool.take(now.chosen)
    ).T.astype(np.float64, order="C")
    weights = np.where(now.open, quality**2, -1.0)
    picks: list[int] = []
    scores: list[float] = []
    while True:
        gains = _gains(weights, residuals, nearest, ridge)
        ranked = best_rows(gains, SHORTLIST + 1)
        bound = gains[ranked[SHORTLIST]] if len(ranked) > SHORTLIST else 0.0
        short = np.sort(ranked[:SHORTLIST])
        rows = pool.take(short).astype(np.float64)
        weight, residual, near = weights[short], residuals[short], nearest[short]
        directions, first_new = [], len(picks)
        while True:
            gain = _gains(weight, residual, near, ridge)
            best = int(gain.argmax())
            if gain[best] < max(bound, 0):
                break
            picks.append(int(short[best]))
            scores.append(float(gain[best]))
            if len(picks) == now.budget:
                break
            directions.append(span.add(rows[best], quality[short[best]]))
            residual -= (rows @ directions[-1]) ** 2
            if ridge:
                near = np.minimum(near, _distances(rows, rows[best : best + 1]))
            weight[best] = weights[short[best]] = -1
        if len(picks) in (first_new, now.budget):
            return Selection(np.array(picks, np.int64), np.array(scores), DIVERSITY)
        new = rows[np.searchsorted(short, picks[first_new:] if ridge else [])]
        drop, distance = pool.per_row(
            refresh_block,
            directions=_thinned(np.array(directions)).astype(np.float32),
            picks=new.astype(np.float32),
        ).T
        residuals -= drop
        np.minimum(nearest, distance, out=nearest)


def _gains(
    weights: np.ndarray, residuals: np.ndarray, nearest: np.ndarray, ridge: float
) -> np.ndarray:
    """Return each row's gain, or −1 where it cannot be picked."""
    novelty = np.clip(nearest / NEAR_COPY, COPY_SHARE, 1) ** 2
    gains = weights * np.maximum(residuals, SPANNED) * novelty
    closed = weights < 0 if ridge else (weights < 0) | (residuals < SPANNED) | (nearest < SPANNED)
    return np.where(closed, -1.0, gains)


def start_block(block: Block, directions: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """Return each row's residual, and its squared distance to the nearest of `picks`."""
    rows = block.rows()
    # A length is 1 or 0. Rounding it keeps float32 noise from choosing the first pick.
    residuals = squared_norms(rows).round() - squared_norms(rows @ directions.T)
    return np.column_stack([residuals, _distances(rows, picks)])


def refresh_block(block: Block, directions: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """As `start_block`, with the fall in each residual in place of the residual."""
    rows = block.rows()
    return np.column_stack([squared_norms(rows @ directions.T), _distances(rows, picks)])


def _distances(rows: np.ndarray, picks: np.ndarray) -> np.ndarray:
    return 2 - 2 * (rows @ picks.T).max(axis=1, initial=-1)


def _thinned(directions: np.ndarray) -> np.ndarray:
    """Return at most 2d rows with the same VᵀV."""
    count, dim = directions.shape
    return np.asarray(np.linalg.qr(directions, mode="r")) if count > 2 * dim else directions
