"""Simulate labelling on one split of labelled samples. A strategy sees only its picks' labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from framesift.models.head import Head
from framesift.selectors.api import select
from framesift.selectors.coding_rate import semantic_diversity
from framesift.selectors.pool import Pool
from framesift.selectors.round import DIVERSITY, UNCERTAINTY
from framesift.selectors.strategies import IGNORING_THE_MODEL

if TYPE_CHECKING:
    from framesift.models.learner import Learner

RANDOM_RUNS = 3  # random picks vary most, so each split averages several


@dataclass(frozen=True)
class Trial:
    """One strategy on one split."""

    features: Any
    labels: np.ndarray
    is_test: np.ndarray
    strategy: str
    counts: list[int]  # labels in all after each round
    seed: int
    labels_known: bool = False  # the strategy sees every label, as in the RD-DPP paper
    threads: int | None = None


@dataclass(frozen=True)
class Simulated:
    strategy: str
    seed: int
    device: str
    curve: np.ndarray  # rounds × what reports.evaluation lists
    with_all_labels: list[float]  # the first measures; only random's trial finds them


def rounds(
    pool: np.ndarray,
    truth: np.ndarray,
    learner: "Learner",
    strategy: str,
    counts: Sequence[int],
    seed: int,
    labels_known: bool = False,
) -> Iterator[tuple[np.ndarray, str, Head, Head]]:
    """After each round, yield the rows so far, the mode, and the default and logistic heads."""
    rng, chosen = np.random.default_rng(seed), np.empty(0, np.int64)
    known = truth.copy() if labels_known else np.full(len(pool), -1)
    probabilities, mode = None, None
    for count in counts:
        picked = select(
            pool,
            count - len(chosen),
            strategy=strategy,
            chosen=chosen,
            labels=known,
            probabilities=probabilities,
            mode=mode,
            seed=int(rng.integers(2**31)),
        )
        chosen, mode = np.concatenate([chosen, picked.indices]), picked.mode
        known[chosen] = truth[chosen]
        head, logistic = learner.fit(chosen, truth[chosen])
        yield chosen, mode, head, logistic
        if np.ptp(truth[chosen]) and strategy not in IGNORING_THE_MODEL:
            probabilities = head.probabilities(pool)


def simulate(trial: Trial) -> Simulated:
    from framesift.models.learner import Learner

    features = np.asarray(trial.features, np.float32)
    pool, truth = features[~trial.is_test], trial.labels[~trial.is_test]
    test, answers = features[trial.is_test], trial.labels[trial.is_test]
    learner = Learner(pool, int(trial.labels.max()) + 1, threads=trial.threads)
    scaled, is_random = Pool.of(pool), trial.strategy == "random"

    def score(head: Head) -> list[float]:
        right = head.probabilities(test).argmax(axis=1) == answers
        recalls = [right[answers == label].mean() for label in np.unique(answers)]
        return [100 * right.mean(), 100 * float(np.mean(recalls))]

    def curve(run: int) -> Iterator[list[float]]:
        seed, modes = RANDOM_RUNS * trial.seed + run, set()
        for chosen, mode, head, logistic in rounds(
            pool, truth, learner, trial.strategy, trial.counts, seed, trial.labels_known
        ):
            modes.add(mode)
            diversity = semantic_diversity(scaled.take(chosen), truth[chosen])
            yield [*score(head), score(logistic)[0], diversity, {DIVERSITY, UNCERTAINTY} <= modes]

    mean = np.mean([list(curve(run)) for run in range(RANDOM_RUNS if is_random else 1)], axis=0)
    whole = score(learner.fit(np.arange(len(pool)), truth)[0]) if is_random else []
    return Simulated(trial.strategy, trial.seed, learner.device, mean, whole)
