"""Greedy MAP inference for a DPP with the kernel K_ij = Φ_i Φ_j ⟨x_i, x_j⟩ (RD-DPP, Eq. 13).

K is the Gram matrix of the rows Φ_i x_i, so it is never built: greedy MAP takes the row with
the largest residual. Once the picks span the pool, every residual is zero, and it goes on with
log det(I + K / RIDGE) instead. Near-copies of a pick come last.
"""

import numpy as np

from framesift.selectors.geometry import NEAR_COPY, freshness
from framesift.selectors.lazy_greedy import Objective, lazy_greedy
from framesift.selectors.round import Round
from framesift.selectors.span import SPANNED, Span

RIDGE = 0.1


def greedy_map(
    now: Round, quality: np.ndarray, reason: str, *, given_chosen: bool, most: float = np.inf
) -> None:
    """With `given_chosen`, the determinant covers the rows that were chosen before too."""
    ledger, pool = now.ledger, now.pool.gathered
    first = 0 if given_chosen else len(ledger.chosen)
    last = len(ledger.picks) + most
    for ridge in (0, RIDGE):
        if len(ledger.picks) < last and not ledger.done:
            span, given = Span(pool.dim, ridge), ledger.chosen[first:]
            for row, weight in zip(pool.take(given), quality[given], strict=True):
                span.add(row, weight)
            # Without a ridge, a copy of a pick has no residual left, and needs no tracking.
            goal = Objective(
                reason, quality**2, any_volume if ridge else _new_volume, span, ridge > 0
            )
            lazy_greedy(pool, ledger, goal, last - len(ledger.picks))


def any_volume(residuals: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    return np.maximum(residuals, SPANNED) * freshness(nearest)


def _new_volume(residuals: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    return np.where((residuals > SPANNED) & (nearest >= NEAR_COPY), residuals, -1)
