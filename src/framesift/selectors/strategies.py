"""The strategies by name. A new one is a file and a line here."""

from framesift.errors import BadValueError
from framesift.selectors.auto import auto
from framesift.selectors.dpp import dpp
from framesift.selectors.entropy import entropy
from framesift.selectors.k_center import k_center
from framesift.selectors.margin import margin
from framesift.selectors.random import random
from framesift.selectors.rate_gain import rate_gain
from framesift.selectors.rd_dpp import rd_dpp
from framesift.selectors.rd_dpp_diversity import rd_dpp_diversity
from framesift.selectors.round import Strategy
from framesift.selectors.stream import stream

STRATEGIES: dict[str, Strategy] = {
    "auto": auto,
    "rd-dpp": rd_dpp,
    "rd-dpp-diversity": rd_dpp_diversity,
    "rate-gain": rate_gain,
    "dpp": dpp,
    "k-center": k_center,
    "entropy": entropy,
    "margin": margin,
    "stream": stream,
    "random": random,
}
IGNORING_THE_MODEL = frozenset({"rate-gain", "dpp", "k-center", "stream", "random"})


def find_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BadValueError(f"there is no strategy {name!r}: use {', '.join(STRATEGIES)}")
    return STRATEGIES[name]
