"""A plain DPP: the rows that add most volume to those already chosen (RD-DPP, Eq. 6)."""

import numpy as np

from framesift.selectors.greedy_map import greedy_map
from framesift.selectors.round import Round, Selection


def dpp(now: Round) -> Selection:
    return greedy_map(now, np.ones(len(now.pool)), given_chosen=True)
