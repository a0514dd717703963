"""RD-DPP's first mode: greedy MAP with semantic diversity as the quality (Eqs. 12 and 13)."""

from dataclasses import replace

import numpy as np

from framesift.selectors.coding_rate import Scorer
from framesift.selectors.dpp import dpp
from framesift.selectors.greedy_map import greedy_map
from framesift.selectors.pool import Block
from framesift.selectors.round import Round, Selection

QUALITY_FLOOR = 0.1
OPENING_SHARE = 0.2


def rd_dpp_diversity(now: Round) -> Selection:
    if len(now.chosen):
        return greedy_map(now, quality(now), given_chosen=False)
    # Against an empty set all scores are equal, so a plain DPP supplies Algorithm 1's Z₀.
    opening = dpp(replace(now, budget=max(1, int(OPENING_SHARE * now.budget))))
    rest = now.after(opening.indices)
    return opening.followed_by(rd_dpp_diversity(rest)) if rest.budget else opening


def classes(now: Round) -> np.ndarray:
    """Return each row's label, or else the model's guess.

    Scores with and without a class do not compare. So while a candidate has neither, or only
    one class is known, no row has a class and the score is the plain rate gain of Eq. 10.
    """
    labels = now.labels
    if now.probabilities is not None:
        labels = np.where(labels >= 0, labels, now.probabilities.argmax(axis=1))
    known = labels[labels >= 0]
    if (labels[now.open] < 0).any() or known.min() == known.max():
        return np.full(len(labels), -1)
    return labels


def quality(now: Round) -> np.ndarray:
    """Return Φ, stretched over [QUALITY_FLOOR, 1].

    Across single samples Φ varies by a fraction of a percent, which Eq. 13 would not notice.
    """
    labels = classes(now)
    scorer = Scorer(now.pool.take(now.chosen).astype(np.float64), labels[now.chosen])
    scores = now.pool.per_row(score_block, labels, scorer=scorer)
    low, high = scores[now.open].min(), scores[now.open].max()
    if high - low < 1e-6:
        return np.ones(len(scores))
    return np.interp(scores, [low, high], [QUALITY_FLOOR, 1])


def score_block(block: Block, labels: np.ndarray, scorer: Scorer) -> np.ndarray:
    return scorer(block.rows(), labels)
