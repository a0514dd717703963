"""Fit the default head to a store's labels, and calibrate it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.models.head import Head
from framesift.reports.outlook import Doubling, Outlook
from framesift.storage.table import SampleTable
from framesift.tasks.select.splits import grouped, stratified_order
from framesift.tasks.train.labelled import are_picks, learnable, testing_rows

FRESH_ROWS = 300
LEAST_FRESH_SHARE = 0.6  # a model is for new video too


@dataclass(frozen=True)
class FitJob:
    features: Any
    known: np.ndarray  # positions in the features
    labels: np.ndarray  # of those
    groups: np.ndarray  # of those, numbered from 0
    are_picks: bool
    fresh: Any  # unlabelled rows that the head is not fitted to
    fresh_share: float  # of the frames that it will be used on
    test: Any
    answers: np.ndarray  # the labels of the test rows
    seed: int


@dataclass(frozen=True)
class Fitted:
    head: Head
    logistic: Head
    device: str
    codes: np.ndarray  # the table's, for the classes of the heads
    outlook: Outlook


def fit_model(table: SampleTable, rows: np.ndarray, seed: int, workers: Workers) -> Fitted:
    others = np.setdiff1d(
        np.flatnonzero(learnable(table) & (table.labels < 0)), rows, assume_unique=True
    )
    share, rng = len(others) / (len(others) + len(rows)), np.random.default_rng(seed)
    if len(others) < FRESH_ROWS:
        unlabelled = rng.permutation(rows[table.labels[rows] < 0])
        others = np.r_[others, unlabelled[: len(unlabelled) // 10]]
    fresh = np.sort(rng.permutation(others)[:FRESH_ROWS])
    rows = np.setdiff1d(rows, fresh, assume_unique=True)
    known = np.flatnonzero(table.labels[rows] >= 0)
    of_picks = are_picks(table, rows[known])  # which are no near-copies, so each stands alone
    test = testing_rows(table)
    test = test[table.labels[test] >= 0]
    job = FitJob(
        features=table.features[rows],
        known=known,
        labels=table.labels[rows[known]],
        groups=np.arange(len(known)) if of_picks else _groups(table, rows[known]),
        are_picks=of_picks,
        fresh=table.features[fresh],
        fresh_share=max(share, LEAST_FRESH_SHARE),
        test=table.features[test],
        answers=table.labels[test],
        seed=seed,
    )
    (fitted,) = track(workers.completed(fit_heads, [job], wants_gpu=True), "Training", 1)
    return fitted


def fit_heads(job: FitJob) -> Fitted:
    from framesift.models.calibration import FOLDS, Labels, calibrated, forecast_of, with_examples
    from framesift.models.learner import Learner

    pool = np.asarray(job.features, np.float32)
    codes, classes = np.unique(job.labels, return_inverse=True)
    learner = Learner(pool, len(codes))
    head, logistic = learner.fit(job.known, classes)
    folds = stratified_order(job.groups, classes, job.seed) % FOLDS
    labels = Labels(
        rows=job.known, classes=classes, groups=job.groups, folds=folds, are_picks=job.are_picks
    )
    was_right = codes[head.logits(np.asarray(job.test)).argmax(axis=1)] == job.answers
    forecast = forecast_of(head, learner, pool, labels, was_right)
    head = calibrated(head, pool, np.asarray(job.fresh), job.fresh_share, forecast.accuracy)
    return Fitted(
        head=with_examples(head, pool, labels),
        logistic=logistic,
        device=learner.device,
        codes=codes,
        outlook=Outlook(
            labels=len(classes),
            accuracy=100 * forecast.accuracy,
            doubling=Doubling(*(round(100 * at, 1) for at in forecast.gains)),
        ),
    )


def _groups(table: SampleTable, rows: np.ndarray) -> np.ndarray:
    """Number labelled rows by what is left out together. There are two groups or more.

    They go by video, or by block of time if most classes are in only one video.
    """
    alone, labels = np.arange(len(rows)), table.labels[rows]
    for cut_videos in (False, True):
        found = grouped(table, rows, cut_videos)
        if len(found.rows):  # a row in a gap goes with the block before it
            numbers = found.numbers[(found.rows.searchsorted(rows, "right") - 1).clip(0)]
            pairs = np.unique([labels, numbers], axis=1).shape[1]
            if numbers.max() and pairs >= 2 * len(np.unique(labels)):
                return numbers
    return alone
