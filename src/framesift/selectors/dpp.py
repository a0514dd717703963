"""A plain DPP: the rows that add most volume to those already chosen (RD-DPP, Eq. 6)."""

import numpy as np

from framesift.selectors.greedy_map import greedy_map
from framesift.selectors.round import DIVERSITY, Round


def dpp(now: Round, most: float = np.inf) -> str:
    reason = "least like the other picks"
    greedy_map(now, np.ones(len(now.pool)), reason, given_chosen=True, most=most)
    return DIVERSITY
