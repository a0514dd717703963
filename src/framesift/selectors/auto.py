"""The default: cover as much of the pool as possible, and miss no rare scene.

Herding on a sample of the pool spends the first half of the budget. One pass over the whole pool
then finds the rows that are far from every pick. A group of several similar ones is a rare scene,
and is picked at once. A single one may be a glitch, so it only joins the sample, on which herding
spends the rest.
"""

import numpy as np

from framesift.selectors.classes import known_classes
from framesift.selectors.geometry import best_rows
from framesift.selectors.herding import Herd
from framesift.selectors.k_center import k_center
from framesift.selectors.novelty import novel_groups
from framesift.selectors.round import COVERAGE, Round
from framesift.selectors.uncertainty import uncertainty_of

SAMPLE = 5000
PICKS_PER_SAMPLE = 1250
ALWAYS_SAMPLED = 256  # the rows of highest priority
SCENE_FRAMES, RARE = 3, "a rare scene"
LEAST_UNCERTAINTY = 1e-4


def auto(now: Round) -> str:
    ledger = now.ledger
    measured = uncertainty_of(now)
    uncertainty = np.ones(len(now.pool)) if measured is None else measured + LEAST_UNCERTAINTY
    classes = known_classes(now.labels, None, ledger.open)
    while not ledger.done:
        share = min(ledger.wanted, PICKS_PER_SAMPLE)
        last = len(ledger.picks) + share
        rows, counts = _sample(now, uncertainty)
        herd = Herd(now, rows, counts, uncertainty, classes)
        herded = herd.pick((share + 1) // 2, stop_early=True)
        if ledger.done:
            herd.explain(herded)
            break
        leaders, sizes = novel_groups(now.pool, ledger, rows)
        for leader, size in zip(leaders, sizes, strict=True):
            if size >= SCENE_FRAMES and ledger.open[leader] and len(ledger.picks) < last:
                ledger.take(leader, size / len(now.pool), f"{RARE} of {size:,} frames")
        if (unsampled := ~np.isin(leaders, rows)).any():
            rows, counts = np.r_[rows, leaders[unsampled]], np.r_[counts, sizes[unsampled]]
            herd = Herd(now, rows, counts, uncertainty, classes)
        herd.explain(herded + herd.pick(last - len(ledger.picks)))
        if len(ledger.picks) < last and not ledger.done:
            k_center(now)  # the sample has only copies left, but the pool may have more
    return COVERAGE


def _sample(now: Round, uncertainty: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw open rows by uncertainty and priority. Return them, and how many each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    ledger = now.ledger
    if np.count_nonzero(ledger.open) <= SAMPLE:
        rows = np.flatnonzero(ledger.open)
        return rows, np.ones(len(rows))
    weights = np.sqrt(uncertainty) * ledger.priority * ledger.open
    if np.ptp(ledger.priority[ledger.open]):
        weights[best_rows(ledger.priority * ledger.open, ALWAYS_SAMPLED)] *= 1e30
    keys = weights / (1 - now.rng.random(len(weights)))
    ranked = best_rows(keys, SAMPLE + 1)
    rows = np.sort(ranked[:-1])
    return rows, np.maximum(1, keys[ranked[-1]] / weights[rows])
