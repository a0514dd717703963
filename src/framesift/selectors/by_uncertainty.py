"""Take the rows of highest uncertainty, leaving near-copies of a pick for last."""

from collections.abc import Callable

import numpy as np

from framesift.selectors.geometry import freshness
from framesift.selectors.lazy_greedy import Objective, lazy_greedy
from framesift.selectors.round import RANDOM, UNCERTAINTY, Round

LEAST_UNCERTAINTY = 1e-9


def by_uncertainty(now: Round, measure: Callable[[np.ndarray], np.ndarray], reason: str) -> str:
    """Before there is a model, all rows are equally uncertain, and the order is random."""
    if now.probabilities is None:
        uncertainty, reason = 1 - now.rng.random(len(now.pool)), "at random, with no model yet"
    else:
        uncertainty = np.maximum(measure(now.probabilities), LEAST_UNCERTAINTY)
    goal = Objective(reason, uncertainty, lambda _, nearest: freshness(nearest))
    lazy_greedy(now.pool.gathered, now.ledger, goal)
    return RANDOM if now.probabilities is None else UNCERTAINTY
