"""Bi-modal RD-DPP (Algorithm 1): diversity while it pays, then the model's doubt for good."""

from framesift.selectors.coding_rate import semantic_diversity
from framesift.selectors.margin import margin
from framesift.selectors.rd_dpp_diversity import classes, rd_dpp_diversity
from framesift.selectors.round import UNCERTAINTY, Round, Selection

# The paper's φ₀ = 2 bits suits its MNIST features alone. A share of sdiv has no scale.
SWITCH_SHARE = 0.05


def rd_dpp(now: Round) -> Selection:
    if now.probabilities is not None and (now.mode == UNCERTAINTY or _stalled(now)):
        return margin(now)
    return rd_dpp_diversity(now)


def _stalled(now: Round) -> bool:
    """Whether the latest `budget` picks raised sdiv by less than SWITCH_SHARE of it."""
    before = len(now.chosen) - now.budget
    if before <= 0:
        return False
    rows, labels = now.pool.take(now.chosen), classes(now)[now.chosen]
    reached = semantic_diversity(rows, labels)
    return reached - semantic_diversity(rows[:before], labels[:before]) < SWITCH_SHARE * reached
