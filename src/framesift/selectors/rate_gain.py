"""The rows that raise the coding rate of the chosen set most, one by one (RD-DPP, Eq. 9).

With α taken at the final count, a row adds ½ log₂(1 + α xᵀM⁻¹x), and xᵀM⁻¹x is its residual
under a ridge of 1 / α.
"""

from framesift.selectors.coding_rate import EPS2
from framesift.selectors.greedy_map import any_volume
from framesift.selectors.lazy_greedy import Objective, lazy_greedy
from framesift.selectors.round import DIVERSITY, Round
from framesift.selectors.span import Span


def rate_gain(now: Round) -> str:
    pool, chosen = now.pool.gathered, now.ledger.chosen
    span = Span(pool.dim, ridge=(len(chosen) + now.ledger.wanted) * EPS2 / pool.dim)
    for row in pool.take(chosen):
        span.add(row)
    lazy_greedy(pool, now.ledger, Objective("adds most to the picks' variety", 1, any_volume, span))
    return DIVERSITY
