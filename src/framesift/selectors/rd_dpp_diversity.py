"""RD-DPP's first mode: greedy MAP with semantic diversity as the quality (Eqs. 12 and 13)."""

import numpy as np

from framesift.selectors.classes import known_classes
from framesift.selectors.coding_rate import Scorer
from framesift.selectors.dpp import dpp
from framesift.selectors.greedy_map import greedy_map
from framesift.selectors.packet_scores import packet_scores
from framesift.selectors.pool import Block
from framesift.selectors.round import DIVERSITY, Round

QUALITY_FLOOR = 0.1
OPENING_SHARE = 0.2


def rd_dpp_diversity(now: Round) -> str:
    if not len(now.ledger.chosen):
        # Against an empty set all scores are equal, so a plain DPP supplies Algorithm 1's Z₀.
        dpp(now, most=max(1, int(OPENING_SHARE * now.ledger.wanted)))
    if not now.ledger.done:
        greedy_map(now, quality(now), "adds most to the picks' variety", given_chosen=False)
    return DIVERSITY


def samples_of(now: Round, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows and the classes of some picks' samples."""
    if now.packets:
        return now.packets.samples_of(picks)
    return now.pool.take(picks), _classes(now)[picks]


def quality(now: Round) -> np.ndarray:
    """Return Φ, as a share of the highest.

    Across single samples Φ varies by a fraction of a percent, which Eq. 13 would not notice, so
    there it is stretched over [QUALITY_FLOOR, 1].
    """
    rows, labels = samples_of(now, now.ledger.chosen)
    if now.packets:
        scores = packet_scores(rows, labels, now.packets)
    else:
        scorer = Scorer(rows.astype(np.float64), labels)
        scores = now.pool.per_row(score_coding_rate, _classes(now), scorer=scorer)
    low, high = scores[now.ledger.open].min(), scores[now.ledger.open].max()
    if high - low < 1e-6:
        return np.ones(len(scores))
    if now.packets:
        return np.maximum(scores / high, 1e-3)
    return np.interp(scores, [low, high], [QUALITY_FLOOR, 1])


def score_coding_rate(block: Block, labels: np.ndarray, scorer: Scorer) -> np.ndarray:
    return scorer(block.rows(), labels)


def _classes(now: Round) -> np.ndarray:
    return known_classes(now.labels, now.probabilities, now.ledger.open)
