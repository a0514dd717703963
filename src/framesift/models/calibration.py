"""Estimate from its labels how good a head is on the pool, and what more labels would add.

Picks are the hard cases, so cross-validation on them alone is far too gloomy. Both estimates are
regressions on what it shows, fitted to fourteen tasks with full labels. docs/benchmarks.md has
their errors.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from framesift.models.head import Head, negative_distances, normalised, softmax
from framesift.models.learner import Learner

FOLDS, FOLD_LABELS = 8, 8000  # fewer folds are run where they would add up to more labels
SAMPLE = 2000  # rows of the pool
WIDEST_MARGIN = 6  # in logits
LEAST_FIT = 0.85  # the regression has seen no head that fits fewer of its own labels
TYPICAL = 100  # at so many cases of typical labels, cross-validation counts as much as that
UNSEEN, MENDED = 2.5, 0.25  # mistakes that the labels may not have met yet, and what more mend
WORTH = 30  # test frames, that the estimate counts as
GAIN_RANGE, GAIN_NOISE = (-0.45, 0.75), 0.3
SHARPNESS = 0.05, 5
EXAMPLES, LEAST_REACH = 1000, 0.1
REACH, REACHED = 1.3, 0.9  # times the distance within which this share of labels have another


@dataclass(frozen=True)
class Forecast:
    """In shares."""

    accuracy: float
    gains: tuple[float, float, float]  # from twice the labels, and a range for nine results in ten


@dataclass(frozen=True)
class Labels:
    rows: np.ndarray  # positions in the pool
    classes: np.ndarray
    groups: np.ndarray  # numbered from 0. A group's rows are near-copies, such as a video's
    folds: np.ndarray  # numbered from 0, below FOLDS. A group is in one
    are_picks: bool


def forecast_of(
    head: Head, learner: Learner, pool: np.ndarray, labels: Labels, test: np.ndarray
) -> Forecast:
    """`head` is what the `learner` makes of all the labels.

    `test` says whether it was right on each frame of a random test set.
    """
    sample = _sample(pool)
    cases = np.unique([labels.groups, labels.classes], axis=1).shape[
        1
    ]  # a video counts once a class
    chances = head.probabilities(sample)
    tested, logits, agreements = _left_out(learner, pool, labels, sample, chances.argmax(axis=1))
    is_right = logits.argmax(axis=1) == labels.classes[tested]
    stability = logit(np.clip(np.mean(agreements), 0.02, 0.998))
    easier = chances.max(axis=1).mean() - softmax(logits).max(axis=1).mean()  # than the labels
    lone = np.mean(np.bincount(labels.classes)[labels.classes] == 1)  # of their class
    fit = max(LEAST_FIT, np.mean(head.logits(pool[labels.rows]).argmax(axis=1) == labels.classes))
    validated = _odds(is_right, np.ones(len(is_right)))
    accuracy = expit(
        0.42 * validated + 0.88 * stability + 2.72 * easier - 2.02 * lone + 3.73 * fit - 5.28
    )
    if not labels.are_picks:
        accuracy = (TYPICAL * accuracy + cases * is_right.mean()) / (TYPICAL + cases)
    unseen = UNSEEN / (cases + UNSEEN + 1)
    accuracy = float((WORTH * min(accuracy, 1 - unseen) + test.sum()) / (WORTH + len(test)))
    is_measured = not labels.are_picks and cases >= WORTH
    room = 1 - max(accuracy, float(is_right.mean()) * is_measured)

    second, first = np.sort(logits.clip(-100), axis=1)[:, -2:].T
    clearest = _odds(is_right, (first - second).clip(1e-3, WIDEST_MARGIN) ** 2)
    gain = float(np.exp(0.37 * clearest - 1.29 * stability - 0.26))
    gain = min(max(gain, MENDED * unseen), room)
    low, high = (gain + side * (gain + GAIN_NOISE / cases**0.5) for side in GAIN_RANGE)
    return Forecast(accuracy, (gain, low, min(high, 1)))


def calibrated(
    head: Head, pool: np.ndarray, fresh: np.ndarray, share: float, accuracy: float
) -> Head:
    """Scale the logits so that the mean confidence is the accuracy. No class changes.

    A head is surer of the pool that it was fitted to than of `fresh` rows, which count for a
    `share` of that mean.
    """
    seen = head.logits(_sample(pool))
    unseen = head.logits(fresh) if len(fresh) else seen

    def excess(sharpness: float) -> float:
        inside, outside = (softmax(sharpness * at).max(axis=1).mean() for at in (seen, unseen))
        return float((1 - share) * inside + share * outside - accuracy)

    softest, sharpest = SHARPNESS
    if excess(softest) < 0 < excess(sharpest):
        return head.sharpened(brentq(excess, softest, sharpest, xtol=1e-3))
    return head.sharpened(softest if excess(softest) >= 0 else sharpest)


def with_examples(head: Head, pool: np.ndarray, labels: Labels) -> Head:
    """A row is unfamiliar if it is farther from every label than labels are from one another."""
    order = np.random.default_rng(0).permutation(len(labels.rows))
    is_first = np.isin(np.arange(len(order)), np.unique(labels.groups[order], return_index=True)[1])
    some = order[np.argsort(~is_first, kind="stable")[:EXAMPLES]]  # each group before any repeats
    examples, groups = (
        normalised(pool[labels.rows[some]], head.centre, head.norm),
        labels.groups[some],
    )
    distances = np.where(groups[:, None] == groups, np.inf, -negative_distances(examples, examples))
    reach = REACH * np.quantile(distances.min(axis=1).clip(max=8), REACHED)
    return replace(head, examples=examples, reach=np.array([max(reach, LEAST_REACH)], np.float32))


def _sample(pool: np.ndarray) -> np.ndarray:
    return pool[np.random.default_rng(0).permutation(len(pool))[:SAMPLE]]


def _left_out(
    learner: Learner, pool: np.ndarray, labels: Labels, sample: np.ndarray, guesses: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Return the labels that were left out, and their logits.

    Also return how many of the guesses for the sample each fold's head agrees with.
    """
    tested, logits, agreements = [], [], []
    for fold in np.unique(labels.folds)[: max(2, FOLD_LABELS // len(labels.rows))]:
        is_out = labels.folds == fold
        head, _ = learner.fit(labels.rows[~is_out], labels.classes[~is_out])
        tested.append(np.flatnonzero(is_out))
        logits.append(head.logits(pool[labels.rows[is_out]]))
        agreements.append(float(np.mean(head.logits(sample).argmax(axis=1) == guesses)))
    return np.concatenate(tested), np.concatenate(logits), agreements


def _odds(is_right: np.ndarray, weights: np.ndarray) -> float:
    """Return the log-odds of a weighted accuracy, smoothed by one more label."""
    share = (is_right @ weights / weights.mean() + 0.7) / (len(weights) + 1)
    return float(logit(np.clip(share, 0.02, 0.98)))
