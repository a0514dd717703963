"""Simulate labelling on one split of labelled samples. A strategy sees only its picks' labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.selectors.api import select

TEST_SHARE = 0.3
RANDOM_RUNS = 3  # random picks vary most, so each split averages several


@dataclass(frozen=True)
class Split:
    features: Any
    labels: np.ndarray
    is_test: np.ndarray
    counts: list[int]  # labels in all after each round
    seed: int


@dataclass(frozen=True)
class Simulated:
    """Each score is a pair: accuracy and mean recall of the classes, in percent."""

    seed: int
    device: str
    curves: dict[str, np.ndarray]  # by strategy: rounds × 2
    with_all_labels: np.ndarray


def split_by_source(sources: np.ndarray, labels: np.ndarray, seed: int) -> np.ndarray:
    """Return whether each sample is for testing. Needs two sources.

    Frames of one video are near-copies, so a video is all on one side. Videos are grouped by the
    rarest class in them, and each group is split alike, so that rare classes reach both sides.
    """
    rng = np.random.default_rng(seed)
    rarity = np.argsort(np.argsort(np.bincount(labels), kind="stable"))
    videos, video_of = np.unique(sources, return_inverse=True)
    groups = np.full(len(videos), len(rarity))
    np.minimum.at(groups, video_of, rarity[labels])
    order = np.lexsort((rng.random(len(videos)), groups))
    count = max(1, round(TEST_SHARE * len(videos)))
    tested = order[((np.arange(count) + rng.random()) * len(videos) / count).astype(int)]
    return np.isin(video_of, tested)


def simulate(split: Split, strategy: str) -> Simulated:
    from framesift.models.devices import best_device
    from framesift.models.fitting import fit_head

    device, classes = best_device(), int(split.labels.max()) + 1
    features = np.asarray(split.features, np.float32)
    pool, truth = features[~split.is_test], split.labels[~split.is_test]
    test, answers = features[split.is_test], split.labels[split.is_test]
    centre = pool.mean(axis=0)

    def score(probabilities: np.ndarray) -> list[float]:
        right = probabilities.argmax(axis=1) == answers
        recalls = [right[answers == label].mean() for label in np.unique(answers)]
        return [100 * right.mean(), 100 * float(np.mean(recalls))]

    def curve(name: str, run: int) -> np.ndarray:
        rng = np.random.default_rng([split.seed, run])
        chosen, known = np.empty(0, np.int64), np.full(len(pool), -1)
        probabilities, mode, scores = None, None, []
        for count in split.counts:
            picked = select(
                pool,
                count - len(chosen),
                strategy=name,
                chosen=chosen,
                labels=known,
                probabilities=probabilities,
                mode=mode,
                seed=int(rng.integers(2**31)),
            )
            chosen, mode = np.concatenate([chosen, picked.indices]), picked.mode
            known[chosen] = truth[chosen]
            head = fit_head(pool[chosen], truth[chosen], classes, centre, device)
            probabilities = head.probabilities(pool) if np.ptp(truth[chosen]) else None
            scores.append(score(head.probabilities(test)))
        return np.array(scores)

    curves = {} if strategy == "random" else {strategy: curve(strategy, 0)}
    curves["random"] = np.mean([curve("random", run) for run in range(RANDOM_RUNS)], axis=0)
    whole = fit_head(pool, truth, classes, centre, device)
    return Simulated(split.seed, device, curves, np.array(score(whole.probabilities(test))))
