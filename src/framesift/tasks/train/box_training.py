"""Train a box head on a store's labels, and store it as the next version."""

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.models.model_files import Notes
from framesift.models.objects.head import BoxHead
from framesift.storage.journal import Journal
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.detect.detection import has_predictions, with_objects
from framesift.tasks.predict.box_heads import (
    DETECTORS,
    detectors_of,
    examples_of,
    fit,
    training_frames,
)
from framesift.tasks.train.training import Trained, store_model, write_weights

BOX_HEAD = "box head"


def require_boxes(table: SampleTable) -> None:
    if not any(table.boxes[row] for row in training_frames(table, 0).tolist()):
        has_some = any(table.boxes.values())
        raise TooFewLabelsError("only the test set has boxes" if has_some else "no frame has a box")


def labelled_objects(
    journal: Journal,
    table: SampleTable,
    rows: np.ndarray,
    workers: Workers,
    detector: str | None = None,
) -> Objects:
    """Return the store's objects, once these labelled rows have theirs."""
    objects = Objects(table, journal.latest().object_segments)
    if not detector and has_predictions(objects) and (objects.found_in[rows] >= 0).any():
        return objects  # the file leaves out the frames in which its detector found nothing
    return with_objects(journal, objects, rows, workers, detector)


def train_boxes(
    journal: Journal, table: SampleTable, objects: Objects, seed: int, workers: Workers
) -> tuple[Trained, BoxHead]:
    require_boxes(table)
    rows = training_frames(table, seed)
    examples = examples_of(table, objects, rows)
    head, device = fit(examples, seed, workers)
    weights = write_weights(journal.folder, vars(head), Notes(table.classes))
    trained = store_model(
        journal,
        table,
        vars(head) | {DETECTORS: detectors_of(objects, rows)},
        weights,
        rows=rows,
        classes=table.classes,
        labels=len(rows),
        method=BOX_HEAD,
        device=device,
    )
    return trained, head
