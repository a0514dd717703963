"""Train a model on a store's labels, test it, and store it as the next version."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from uuid import uuid4

import numpy as np
from google_crc32c import value as crc32c
from msgspec import structs
from safetensors.numpy import save

from framesift.errors import StorageError, TooFewLabelsError
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.models.model_files import Notes
from framesift.reports.assessment import Assessment
from framesift.storage.arrays import write_group
from framesift.storage.files import Folder
from framesift.storage.journal import Journal
from framesift.storage.models import SOURCES, is_made_of
from framesift.storage.records import BOXES, Model, Record
from framesift.storage.snapshot import Snapshot
from framesift.storage.table import SampleTable
from framesift.tasks.predict.model_export import model_notes
from framesift.tasks.predict.probabilities import noted_guesses
from framesift.tasks.select.picks import pick_at
from framesift.tasks.train.assessment import assess, make_folds
from framesift.tasks.train.finetuning import (
    MOST_FRAMES,
    Tuning,
    check_tunable,
    network_guesses,
    tune,
)
from framesift.tasks.train.fitting import Fitted, fit_model
from framesift.tasks.train.labelled import labelled_rows, require_labels, training_rows

HEAD, FINETUNED = "head", "fine-tuned network"


@dataclass(frozen=True)
class Trained:
    version: int
    target: str
    file: str  # safetensors
    method: str
    classes: list[str]
    labels: int
    device: str
    resumed: int = 0  # epochs taken from a checkpoint


def train(
    journal: Journal, table: SampleTable, seed: int, workers: Workers, epochs: int | None = None
) -> tuple[Trained, Assessment | TooFewLabelsError, Fitted]:
    """Fit a head and, with `epochs`, fine-tune the network too. Test it if the labels allow."""
    require_labels(table, rows := training_rows(table, seed))
    if epochs:
        check_tunable(table)
    assessment: Assessment | TooFewLabelsError
    try:
        folds = make_folds(table, seed)
        if epochs:  # a network for each fold would take too long
            folds = replace(folds, each=folds.each[:1])
            if len(np.setdiff1d(table.labels[folds.each[0].train], [-1])) < 2:
                raise TooFewLabelsError("a test would leave only one class to train on")
            rows = folds.each[0].train
        assessment = assess(table, folds, seed, workers)
    except TooFewLabelsError as error:
        assessment = error
    fitted = fit_model(table, rows, seed, workers)
    classes = [table.classes[code] for code in fitted.codes]
    notes = model_notes(table, classes)
    arrays, method, count, resumed = fitted.head.arrays(), HEAD, fitted.outlook.labels, 0
    if epochs:
        some = labelled_rows(table, np.isin(np.arange(len(table)), rows), MOST_FRAMES, seed)
        job = Tuning(
            store=journal.folder.url,
            notes=notes,
            picks=[pick_at(table, row) for row in some],
            labels=fitted.codes.searchsorted(table.labels[some]),
            logistic=fitted.logistic,
            epochs=epochs,
            seed=seed,
        )
        (tuned,) = track(workers.completed(tune, [job], wants_gpu=True), "Fine-tuning", 1)
        guessed, chances = network_guesses(table, job, tuned, workers)
        arrays |= noted_guesses(table, guessed, chances)
        weights, rows = (tuned.network, tuned.crc32c), np.union1d(rows, guessed)
        method, count, resumed = FINETUNED, tuned.frames, tuned.resumed
        if isinstance(assessment, Assessment):
            assessment = _of_network(assessment, table, guessed, fitted.codes, chances)
    else:
        weights = write_weights(journal.folder, arrays, notes)
    trained = store_model(
        journal,
        table,
        arrays,
        weights,
        rows=rows,
        classes=classes,
        labels=count,
        method=method,
        device=fitted.device,
    )
    return replace(trained, resumed=resumed), assessment, fitted


def write_weights(
    folder: Folder, arrays: Mapping[str, np.ndarray], notes: Notes
) -> tuple[str, int]:
    """Return the name of a new safetensors file, and its checksum."""
    tensors = {key: np.ascontiguousarray(values) for key, values in arrays.items()}
    data = save(tensors, notes.metadata())
    folder.write(file := f"models/{uuid4().hex}.safetensors", data)
    return file, crc32c(data)


def store_model(
    journal: Journal,
    table: SampleTable,
    arrays: Mapping[str, np.ndarray],
    weights: tuple[str, int],
    *,
    rows: np.ndarray,
    classes: list[str],
    labels: int,
    method: str,
    device: str,
) -> Trained:
    """Commit a model that was made of some `rows`."""
    (file, checksum), sources = weights, np.unique(table.source_keys[table.sources[rows]])
    model = Model(
        name=write_group(journal.folder, "models", {**arrays, SOURCES: sources}),
        created=datetime.now(UTC),
        version=0,
        target=table.target.name,
        revision=table.target.revision,
        classes=tuple(classes),
        samples=labels,
        method=method,
        file=file,
        crc32c=checksum,
    )
    journal.commit(partial(_numbered, model, table.snapshot))
    return Trained(
        version=journal.snapshot.summary.models[model.name].version,
        target=model.target,
        file=journal.folder.url_of(file),
        method=method,
        classes=classes,
        labels=labels,
        device=device,
    )


def _numbered(model: Model, trained_on: Snapshot, snapshot: Snapshot) -> list[Record]:
    """Give a model the next version, unless what it was made of has gone meanwhile."""
    forgotten = snapshot.forgotten.keys() - trained_on.forgotten.keys()
    if snapshot.embedder != trained_on.embedder and model.target != BOXES:
        cause = "the store was moved to another embedder"
    elif forgotten and is_made_of(snapshot, model, forgotten):
        cause = "one of its sources was forgotten"
    else:
        return [structs.replace(model, version=snapshot.summary.versions + 1)]
    for name in model.files:
        snapshot.folder.remove(name)
    raise StorageError(f"the new model was not stored, since {cause} meanwhile: run again")


def _of_network(
    head: Assessment, table: SampleTable, rows: np.ndarray, codes: np.ndarray, chances: np.ndarray
) -> Assessment:
    """Put the network's guesses in place of the head's, where it has one."""
    _, tested, at = np.intersect1d(table.rows_with(head.ids), rows, return_indices=True)
    guess, confidence = head.guess.copy(), head.confidence.copy()
    guess[tested], confidence[tested] = codes[chances[at].argmax(axis=1)], chances[at].max(axis=1)
    return replace(head, is_of_network=True, guess=guess, confidence=confidence)
