"""The stream sampler, over the pool's rows in order.

It may leave some of the budget. That goes to the rate gain, which is the same score with the
whole pool in view.
"""

import numpy as np

from framesift.selectors.geometry import NEAR_COPY, nearest_distances
from framesift.selectors.rate_gain import rate_gain
from framesift.selectors.round import Round


def stream(now: Round) -> str:
    from framesift.selectors.stream_sampler import StreamSampler  # SciPy is slow to import

    ledger, pool = now.ledger, now.pool
    offered, taken = ledger.open.copy(), pool.take(ledger.chosen)
    seed = int(now.rng.integers(2**63))
    sampler = StreamSampler(pool.dim, ledger.wanted, length=int(offered.sum()), seed=seed)
    for span in pool.spans():
        indices = span.start + np.flatnonzero(offered[span])
        rows = pool.take(indices)
        # A row's probability grows with its squared norm, so the norm carries priority and cost.
        for position in sampler.replay(rows * np.sqrt(ledger.worth[indices, None])):
            is_new = nearest_distances(rows[[position]], taken)[0] >= NEAR_COPY
            if is_new and ledger.open[indices[position]]:
                taken = np.vstack([taken, rows[position]])
                ledger.take(indices[position], 1, "new enough when it came in the stream")
    return rate_gain(now)
