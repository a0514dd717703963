"""What is estimated from the labels alone, with no test set and no random picks to compare with."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Doubling:
    """The points of accuracy that twice the labels would add, and their likely range."""

    points: float
    low: float
    high: float


@dataclass(frozen=True)
class TimesFewer:
    """How many times as many labels random picks would need, and its likely range."""

    times: float
    low: float
    high: float
    method: Literal["estimate", "simulation"]  # against the model's guesses, or true labels


@dataclass(frozen=True)
class Outlook:
    labels: int
    accuracy: float  # on the pool, in percent
    doubling: Doubling
