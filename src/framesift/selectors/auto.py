"""The default: stand for as much of the pool as can be, and miss no rare scene.

Herding on a sample of the pool spends the first half of the budget. One pass over the whole
pool then finds what those picks leave far from covered. A scene among it, which is several
frames alike, is picked at once. A lone frame may be a glitch, so it only joins the sample, on
which herding spends the rest.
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
FAVOURED = 256  # the rows of highest priority, which are in every sample
SCENE_FRAMES = 3
LEAST_UNCERTAINTY = 1e-4


def auto(now: Round) -> str:
    ledger = now.ledger
    doubt = uncertainty_of(now)
    doubt = np.ones(len(now.pool)) if doubt is None else doubt + LEAST_UNCERTAINTY
    classes = known_classes(now.labels, None, ledger.open)
    while not ledger.done:
        share = min(ledger.wanted, PICKS_PER_SAMPLE)
        last = len(ledger.picks) + share
        rows, counts = _sample(now, doubt)
        herd = Herd(now, rows, counts, doubt, classes)
        herd.pick((share + 1) // 2, while_it_pays=True)
        if ledger.done:
            break
        leaders, sizes = novel_groups(now.pool, ledger, rows)
        for leader, size in zip(leaders, sizes, strict=True):
            if size >= SCENE_FRAMES and ledger.open[leader] and len(ledger.picks) < last:
                ledger.take(leader, size / len(now.pool), f"a rare scene: {size:,} like it")
        if (unsampled := ~np.isin(leaders, rows)).any():
            rows, counts = np.r_[rows, leaders[unsampled]], np.r_[counts, sizes[unsampled]]
            herd = Herd(now, rows, counts, doubt, classes)
        if not herd.pick(last - len(ledger.picks)):
            k_center(now)  # the sample has only copies left, but the pool may have more
    return COVERAGE


def _sample(now: Round, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Draw open rows, those that matter more often. Return them, and how many each stands for.

    This is priority sampling (Duffield, Lund and Thorup, 2007).
    """
    ledger = now.ledger
    if np.count_nonzero(ledger.open) <= SAMPLE:
        rows = np.flatnonzero(ledger.open)
        return rows, np.ones(len(rows))
    weights = np.sqrt(doubt) * ledger.priority * ledger.open
    if np.ptp(ledger.priority[ledger.open]):
        weights[best_rows(ledger.priority * ledger.open, FAVOURED)] *= 1e30
    keys = weights / (1 - now.rng.random(len(weights)))
    ranked = best_rows(keys, SAMPLE + 1)
    rows = np.sort(ranked[:-1])
    return rows, np.maximum(1, keys[ranked[-1]] / weights[rows])
