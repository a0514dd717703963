"""Test the head on the test set, or else on folds of the labels, with more and more labels."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.reports.assessment import Assessment
from framesift.storage.table import SampleTable
from framesift.tasks.select.splits import grouped, stratified_order
from framesift.tasks.train.labelled import (
    are_picks,
    require_labels,
    selectors_picks,
    testable,
    testing_rows,
    training_rows,
)

FOLDS = 5
SHARES = (1 / 8, 1 / 4, 1 / 2, 1)  # of the labels
FEWEST_LABELS = 4


@dataclass(frozen=True)
class Fold:
    train: np.ndarray  # rows, some with no label
    test: np.ndarray  # labelled rows
    groups: np.ndarray  # of those


@dataclass(frozen=True)
class Folds:
    """The folds on which a model is tested."""

    basis: Literal["holdout", "labels", "picks"]
    noun: str
    each: list[Fold]


@dataclass(frozen=True)
class FoldJob:
    number: int
    features: Any
    known: np.ndarray  # positions in the features, in the order in which they were labelled
    labels: np.ndarray  # of those
    classes: int
    test: Any
    shares: list[float]
    threads: int | None


def holdout_fold(table: SampleTable, rows: np.ndarray, labelled: np.ndarray) -> Folds | None:
    """Train on `rows`, and test on the test set, if any of that is among the `labelled` rows."""
    test_rounds = [round_ for round_ in table.rounds if round_.held]
    if len(test := np.intersect1d(testing_rows(table), labelled)):
        stretches, groups = [s for round_ in test_rounds for s in round_.held], np.zeros_like(test)
        for number, stretch in enumerate(stretches):
            span = table.rows_between(stretch.source, stretch.start, stretch.end)
            groups[slice(*test.searchsorted([span.start, span.stop]))] = number
        is_cut = any(stretch.end is not None for stretch in stretches)
        return Folds("holdout", grouped(table, test, is_cut).noun, [Fold(rows, test, groups)])
    return None


def make_folds(table: SampleTable, seed: int) -> Folds:
    require_labels(table, rows := training_rows(table, seed))
    if holdout := holdout_fold(table, rows, np.flatnonzero(table.labels >= 0)):
        return holdout
    found = testable(table, rows)
    labels = table.labels[found.rows]
    has_label = labels >= 0
    names, numbers = np.unique(found.numbers[has_label], return_inverse=True)
    fold_of = np.full(found.numbers.max() + 1, -1)  # a group with no label is never tested
    fold_of[names[numbers]] = stratified_order(numbers, labels[has_label], seed) % FOLDS
    folds = [
        Fold(found.rows[~inside], found.rows[inside & has_label], found.numbers[inside & has_label])
        for fold in range(min(FOLDS, len(names)))
        for inside in [fold_of[found.numbers] == fold]
    ]
    return Folds(
        "picks" if are_picks(table, found.rows[has_label]) else "labels", found.noun, folds
    )


def assess(table: SampleTable, folds: Folds, seed: int, workers: Workers) -> Assessment:
    order, threads = order_of_labelling(table, seed), workers.threads_each(len(folds.each))
    sizes = [int((table.labels[fold.train] >= 0).sum()) for fold in folds.each]
    shares = [share for share in SHARES if share == 1 or share * min(sizes) >= FEWEST_LABELS]
    jobs = []
    for number, fold in enumerate(folds.each):
        known = np.flatnonzero(table.labels[fold.train] >= 0)
        known = known[np.argsort(order[fold.train[known]], kind="stable")]
        pool, test = table.features[fold.train], table.features[fold.test]
        labels = table.labels[fold.train[known]]
        jobs.append(FoldJob(number, pool, known, labels, len(table.classes), test, shares, threads))
    results = dict(track(workers.completed(score_fold, jobs, wants_gpu=True), "Testing", len(jobs)))
    chances = np.concatenate([results[number] for number in range(len(jobs))], axis=1)
    tested = np.concatenate([fold.test for fold in folds.each])
    cameras, camera_of = table.cameras()
    return Assessment(
        basis=folds.basis,
        classes=table.classes,
        cameras=cameras,
        noun=folds.noun,
        ids=[table.id_of(row) for row in tested],
        groups=np.concatenate([fold.groups for fold in folds.each]),
        camera=camera_of[tested],
        truth=table.labels[tested],
        guess=chances[-1].argmax(axis=1),
        confidence=chances[-1].max(axis=1),
        counts=[round(share * float(np.mean(sizes))) for share in shares],
        was_right=chances.argmax(axis=2) == table.labels[tested],
        untested=[table.classes[at] for at in np.setdiff1d(jobs[0].labels, table.labels[tested])],
    )


def score_fold(job: FoldJob) -> tuple[int, np.ndarray]:
    """Return shares × test rows × classes."""
    from framesift.models.learner import Learner

    learner = Learner(np.asarray(job.features, np.float32), job.classes, threads=job.threads)
    counts, test = [round(share * len(job.known)) for share in job.shares], np.asarray(job.test)
    heads = (learner.fit(job.known[:count], job.labels[:count])[0] for count in counts)
    return job.number, np.array([head.probabilities(test) for head in heads])


def order_of_labelling(table: SampleTable, seed: int) -> np.ndarray:
    """Picks go as they were picked. Other labels come before at random, by video if many."""
    rng = np.random.default_rng(seed)
    order = rng.random(len(table)) - 2
    videos = table.kinds == "video"
    if videos.sum() >= 2 * FOLDS:
        by_source = (rng.random(len(videos)) - 2)[table.sources]
        order = np.where(videos[table.sources], by_source, order)
    picks = selectors_picks(table)
    order[picks] = np.arange(len(picks))
    return order
