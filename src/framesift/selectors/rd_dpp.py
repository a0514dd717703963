"""Bi-modal RD-DPP (Algorithm 1): diversity until its gain stalls, then uncertainty sampling."""

from framesift.selectors.coding_rate import semantic_diversity
from framesift.selectors.margin import margin
from framesift.selectors.rd_dpp_diversity import rd_dpp_diversity, samples_of
from framesift.selectors.round import UNCERTAINTY, Round

# The paper's φ₀ = 2 bits suits its MNIST features alone. A share of sdiv has no scale.
SWITCH_SHARE = 0.05


def rd_dpp(now: Round) -> str:
    if now.mode == UNCERTAINTY or (now.probabilities is not None and _stalled(now)):
        margin(now)
        return UNCERTAINTY
    return rd_dpp_diversity(now)


def _stalled(now: Round) -> bool:
    """Whether the latest picks, as many as this round wants, raised sdiv by too little."""
    chosen = now.ledger.chosen
    before = len(chosen) - now.ledger.wanted
    if before <= 0:
        return False
    earlier, reached = (semantic_diversity(*samples_of(now, p)) for p in (chosen[:before], chosen))
    return reached - earlier < SWITCH_SHARE * reached
