"""Figures with their noise. Every interval is of 95%."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit


@dataclass(frozen=True)
class Gain:
    """A difference in points, and the half-width of its interval."""

    points: float
    noise: float

    @property
    def is_clear(self) -> bool:
        return abs(self.points) > self.noise


@dataclass(frozen=True)
class Share:
    """A percentage, and its interval."""

    percent: float
    low: float
    high: float


def gain_over_splits(differences: np.ndarray, overlap: float) -> Gain:
    """Splits share samples, so their spread understates the noise (Nadeau and Bengio, 2003).

    `overlap` is the size of the test side over that of the training side.
    """
    splits = len(differences)
    error = differences.std(ddof=1) * np.sqrt(1 / splits + overlap)
    return Gain(float(differences.mean()), float(stdtrit(splits - 1, 0.975) * error))


def gain_over_groups(differences: np.ndarray, groups: np.ndarray) -> Gain:
    """Take a difference of −1, 0 or 1 for each sample. Those of one group go together.

    Where no group differs, the next two still might: the noise is never below that.
    """
    count = len(np.unique(groups))
    noise = stdtrit(count - 1, 0.975) * np.sqrt(_variance(differences, groups)) if count > 1 else 1
    return Gain(100 * float(differences.mean()), 100 * float(np.clip(noise, 2 / count, 1)))


def share_of(is_right: np.ndarray, groups: np.ndarray) -> Share:
    """Wilson's interval, for as many samples as these are worth where a group's go together."""
    mean, count = float(is_right.mean()), len(np.unique(groups))
    variance = _variance(is_right, groups) if count > 1 else 0
    worth = np.clip(mean * (1 - mean) / variance, count, len(groups)) if variance else count
    pull = 1.96**2 / worth
    centre, half = mean + pull / 2, np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    return Share(100 * mean, *(100 * float(centre + d) / float(1 + pull) for d in (-half, half)))


def _variance(values: np.ndarray, groups: np.ndarray) -> float:
    """Return that of the mean, from the sums within groups."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    return float(sums @ sums) * len(sums) / (len(sums) - 1) / len(values) ** 2
