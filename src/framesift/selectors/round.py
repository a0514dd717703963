"""A strategy's input. The strategy records picks in the ledger until `ledger.done`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from framesift.selectors.ledger import Ledger
from framesift.selectors.packets import Packets
from framesift.selectors.pool import Pool

DIVERSITY, UNCERTAINTY, COVERAGE, RANDOM = "diversity", "uncertainty", "coverage", "random"
MODES = (DIVERSITY, UNCERTAINTY, COVERAGE, RANDOM)


@dataclass(frozen=True)
class Round:
    pool: Pool
    ledger: Ledger
    labels: np.ndarray
    probabilities: np.ndarray | None
    mode: str | None  # the last round's
    rng: np.random.Generator
    packets: Packets | None = None  # the samples behind the rows, where a row is a packet


Strategy = Callable[[Round], str]  # returns the mode
