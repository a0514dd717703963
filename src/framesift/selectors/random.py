"""Uniform picks: the baseline of every comparison."""

import numpy as np

from framesift.selectors.round import RANDOM, Round, Selection


def random(now: Round) -> Selection:
    picks = now.rng.choice(np.flatnonzero(now.open), now.budget, replace=False)
    return Selection(picks, np.zeros(now.budget), RANDOM)
