"""Train a model on a store's labels, test it, and store it as the next version."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np
from safetensors.numpy import save

from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.models.head import Head
from framesift.reports.assessment import Assessment
from framesift.storage.arrays import write_group
from framesift.storage.records import Model
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.predict.probabilities import noted_guesses
from framesift.tasks.select.picks import pick_at
from framesift.tasks.train.assessment import HEAD, assess, make_folds
from framesift.tasks.train.finetuning import (
    MOST_FRAMES,
    Tuning,
    check_tunable,
    network_guesses,
    tune,
)
from framesift.tasks.train.labelled import labelled_rows, lack_of_labels, training_rows

FINETUNED = "fine-tuned network"


@dataclass(frozen=True)
class Trained:
    version: int
    file: str  # safetensors
    method: str
    classes: list[str]
    labels: int
    device: str
    assessment: Assessment | str  # or why there is none
    resumed: int = 0  # epochs taken from a checkpoint


def train(store: str, seed: int, workers: Workers, epochs: int | None = None) -> Trained | str:
    """Fit a head and, with `epochs`, fine-tune the network too. Or say why the labels won't do."""
    opened = open_store(store)
    table = opened.table()
    rows, embedder = training_rows(table, seed), table.catalogue.embedder
    if lack := lack_of_labels(table, rows):
        return lack
    name, exam = check_tunable(table) if epochs else "", make_folds(table, seed)
    if epochs and not isinstance(exam, str):  # a network for each fold would take too long
        if lack_of_labels(table, exam.folds[0].train):
            exam = "a test would leave only one class to train on"
        else:
            exam, rows = replace(exam, folds=exam.folds[:1]), exam.folds[0].train
    known = np.flatnonzero(table.labels[rows] >= 0)
    codes, labels = np.unique(table.labels[rows[known]], return_inverse=True)
    classes = [table.classes[code] for code in codes]
    fit = partial(fit_heads, known=known, labels=labels)
    fitting = workers.completed(fit, [table.features[rows]], wants_gpu=True)
    ((head, logistic, device),) = track(fitting, "Training", 1)
    assessment = exam if isinstance(exam, str) else assess(table, exam, seed, workers)

    arrays, method, count, resumed = head.arrays(), HEAD, len(known), 0
    if epochs:
        some = labelled_rows(table, np.isin(np.arange(len(table)), rows), MOST_FRAMES, seed)
        picks = [pick_at(table, row, 0, "", None) for row in some]
        labels = codes.searchsorted(table.labels[some])
        job = Tuning(opened.url, name, classes, picks, labels, logistic, epochs, seed)
        (tuned,) = track(workers.completed(tune, [job], wants_gpu=True), "Fine-tuning", 1)
        guessed, chances = network_guesses(table, job, tuned.network, workers)
        arrays |= noted_guesses(table, guessed, chances)
        file, method, count, resumed = tuned.network, FINETUNED, tuned.frames, tuned.resumed
        if not isinstance(assessment, str):
            assessment = _of_network(assessment, table, guessed, codes, chances)
    else:
        file = f"models/{uuid4().hex}.safetensors"
        tensors = {key: np.ascontiguousarray(values) for key, values in arrays.items()}
        opened.folder.write(file, save(tensors, {"classes": json.dumps(classes)}))
    group = write_group(opened.folder, "models", arrays)
    model = Model(group, datetime.now(UTC), tuple(classes), count, method, file)

    if not opened.journal.commit(lambda now: [model] if now.embedder == embedder else []):
        return "the store was moved to another embedder meanwhile"
    version = opened.journal.latest().models.index(model) + 1
    url = opened.folder.url_of(file)
    return Trained(version, url, method, classes, count, device, assessment, resumed)


def fit_heads(features: Any, known: np.ndarray, labels: np.ndarray) -> tuple[Head, Head, str]:
    from framesift.models.learner import Learner

    learner = Learner(np.asarray(features, np.float32), int(labels.max()) + 1)
    return *learner.fit(known, labels), learner.device


def _of_network(
    head: Assessment, table: SampleTable, rows: np.ndarray, codes: np.ndarray, chances: np.ndarray
) -> Assessment:
    """Put the network's guesses in place of the head's, where it has one."""
    _, tested, at = np.intersect1d(table.rows_with(head.ids), rows, return_indices=True)
    guess, confidence = head.guess.copy(), head.confidence.copy()
    guess[tested], confidence[tested] = codes[chances[at].argmax(axis=1)], chances[at].max(axis=1)
    return replace(head, method=FINETUNED, guess=guess, confidence=confidence)
