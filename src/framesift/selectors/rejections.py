"""What rejected picks teach: the rows that look like one of them are not offered either."""

import numpy as np

from framesift.selectors.geometry import nearest_distances, squared_norms
from framesift.selectors.pool import Block, Pool

NEARER = 0.5  # times the squared distance to the nearest kept pick, or to the pool's centre
MOST_KEPT = 2000  # the latest


def look_alikes(pool: Pool, rejected: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return whether each row is much nearer to a rejected row than to anything ordinary."""
    bad, good = (pool.block_of(rows).centred() for rows in (rejected, kept[-MOST_KEPT:]))
    return pool.per_row(score_look_alikes, rejected=bad, kept=good)


def score_look_alikes(block: Block, rejected: np.ndarray, kept: np.ndarray) -> np.ndarray:
    rows = block.centred()
    nearest = nearest_distances(rows, rejected) / NEARER
    near = np.flatnonzero(is_alike := nearest < squared_norms(rows))
    is_alike[near] = nearest[near] < nearest_distances(rows[near], kept)
    return is_alike
