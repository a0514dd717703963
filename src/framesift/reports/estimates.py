"""Estimates with 95% confidence intervals."""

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


def jackknifed(whole: float, without: np.ndarray, least: float = 0) -> Gain:
    """Give an interval to a figure that is no mean, from its values `without` each part."""
    if (parts := len(without)) < 2:
        return Gain(whole, 100)
    error = np.sqrt((parts - 1) * without.var())
    return Gain(whole, min(100, max(least, float(stdtrit(parts - 1, 0.975) * error))))


def share_of(is_right: np.ndarray, groups: np.ndarray) -> Share:
    """Return Wilson's interval at the effective sample size, since a group's samples correlate."""
    mean, count = float(is_right.mean()), len(np.unique(groups))
    variance = _variance(is_right, groups) if count > 1 else 0
    effective = np.clip(mean * (1 - mean) / variance, count, len(groups)) if variance else count
    shrinkage = 1.96**2 / effective
    centre, half = mean + shrinkage / 2, np.sqrt(shrinkage * mean * (1 - mean) + shrinkage**2 / 4)
    return Share(
        100 * mean, *(100 * float(centre + d) / float(1 + shrinkage) for d in (-half, half))
    )


def _variance(values: np.ndarray, groups: np.ndarray) -> float:
    """Return the cluster-robust variance of the mean."""
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], values - values.mean())
    return float(sums @ sums) * len(sums) / (len(sums) - 1) / len(values) ** 2
