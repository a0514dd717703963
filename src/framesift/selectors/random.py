"""Uniform picks: the baseline of every comparison. Copies are as likely as any other row."""

import numpy as np

from framesift.selectors.geometry import best_rows
from framesift.selectors.round import RANDOM, Round


def random(now: Round) -> str:
    ledger = now.ledger
    # Ranking by exponential keys samples in proportion to the weights, without replacement.
    keys = -now.rng.exponential(size=len(now.pool)) / ledger.worth
    while not ledger.done:
        for row in best_rows(np.where(ledger.open, keys, -np.inf), ledger.wanted):
            if ledger.open[row]:
                ledger.take(row, 0, "at random")
    return RANDOM
