"""Greedy k-center (Sener and Savarese, 2018): always the row farthest from all picks."""

import numpy as np

from framesift.selectors.lazy_greedy import Objective, lazy_greedy
from framesift.selectors.round import DIVERSITY, Round

FARTHEST = 4  # the squared distance of opposite unit rows


def k_center(now: Round) -> str:
    goal = Objective("least like the other picks", 1, lambda _, near: np.minimum(near, FARTHEST))
    lazy_greedy(now.pool.gathered, now.ledger, goal)
    return DIVERSITY
