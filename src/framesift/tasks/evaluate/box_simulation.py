"""Simulate drawing boxes on one split of labelled frames. A strategy sees only its picks' boxes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from framesift.models.objects.examples import Examples
from framesift.models.objects.head import BoxHead
from framesift.selectors.api import select
from framesift.selectors.by_objects import select_frames
from framesift.selectors.object_pool import ObjectPool
from framesift.tasks.evaluate.simulation import Simulated
from framesift.tasks.predict.box_heads import BoxModel
from framesift.tasks.select.object_pools import Labels, distinct_frames, pool_of
from framesift.tasks.train.box_scores import average_precisions, mean_of, predictions_of

RANDOM_RUNS = 2  # random picks vary most, so each split averages several


@dataclass(frozen=True)
class BoxTrial:
    """One strategy on one split."""

    pool: Examples
    test: Examples
    features: Any  # of the pool's whole frames
    found_in: np.ndarray  # the same number for the pool's frames that share their objects
    classes: list[str]
    detector_classes: list[str]
    strategy: str
    counts: list[int]  # frames in all after each round
    seed: int


def simulate_boxes(trial: BoxTrial) -> Simulated:
    from framesift.models.devices import best_device

    trial, is_random = replace(trial, pool=trial.pool.read()), trial.strategy == "random"
    test = trial.test.read()

    def score(head: BoxHead | None) -> float:
        return mean_of(average_precisions(test.truth, predictions_of(head, test), test.classes))

    def curve(run: int) -> Iterator[list[float]]:
        for chosen, head in box_rounds(trial, RANDOM_RUNS * trial.seed + run):
            yield [score(head), sum(len(trial.pool.truth[frame].classes) for frame in chosen)]

    mean = np.mean([list(curve(run)) for run in range(RANDOM_RUNS if is_random else 1)], axis=0)
    whole = [score(_fitted(trial.pool, trial))] if is_random else []
    return Simulated(trial.strategy, trial.seed, best_device(), mean, whole)


def box_rounds(trial: BoxTrial, seed: int) -> Iterator[tuple[np.ndarray, BoxHead | None]]:
    """After each round, yield the frames so far, and the head of their boxes if one can be had."""
    rng, chosen = np.random.default_rng(seed), np.empty(0, np.int64)
    frames, head, mode = len(trial.pool.truth), None, None
    for count in trial.counts:
        options: dict[str, Any] = {"strategy": trial.strategy, "seed": int(rng.integers(2**31))}
        if trial.strategy != "random":
            objects = _objects(trial, chosen, head)
            wanted = count - len(chosen)
            picked = select_frames(objects, frames, wanted, chosen=chosen, mode=mode, **options)
            chosen, mode = np.r_[chosen, picked.indices], picked.mode
        if left := count - len(chosen):  # as in a real round, whole frames fill the budget
            chosen = np.r_[chosen, select(trial.features, left, chosen=chosen, **options).indices]
        head = _fitted(trial.pool.of_frames(np.sort(chosen)), trial)
        yield chosen, head


def _objects(trial: BoxTrial, chosen: np.ndarray, head: BoxHead | None) -> ObjectPool:
    rows = distinct_frames(np.r_[chosen, np.arange(len(trial.found_in))], trial.found_in)
    offered, shown = trial.pool.of_frames(rows), trial.pool.of_frames(np.sort(chosen))
    counts = dict(zip(trial.classes, shown.class_counts().tolist(), strict=True))
    return pool_of(
        offered.proposals,
        rows,
        offered.frames,
        known=trial.detector_classes,
        labels=Labels(np.sort(chosen), shown, trial.classes, counts),
        model=BoxModel(head, trial.classes) if head else None,
    )


def _fitted(examples: Examples, trial: BoxTrial) -> BoxHead | None:
    from framesift.models.objects.learner import fit_box_head

    return fit_box_head(examples, trial.seed) if examples.targets().any() else None
