"""What the selectors know of a store's objects."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.models.objects.examples import Examples
from framesift.models.objects.road_users import are_of_interest
from framesift.selectors.object_pool import ObjectPool
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.predict import box_heads
from framesift.tasks.predict.box_heads import BoxModel
from framesift.tasks.select.candidates import Candidates

FAVOUR = 10  # times a class's weight
LISTED = 12  # classes, in an error


def object_pool(
    table: SampleTable,
    objects: Objects,
    candidates: Candidates,
    favour: Sequence[str],
    seed: int,
    workers: Workers,
) -> ObjectPool:
    """Return the objects of the frames that are on offer or chosen."""
    rows = np.r_[candidates.chosen, np.flatnonzero(candidates.limits.eligible)]
    # Of frames that share their objects, one stands for all: one that is chosen, if any is.
    rows = np.sort(rows[np.unique(objects.found_in[rows], return_index=True)[1]])
    found, places = objects.of(rows)
    trained_on = box_heads.training_frames(table, seed)
    examples = box_heads.examples_of(table, objects, trained_on)
    proposals, counts = box_heads.proposals_of(objects)[found], _counts(table)
    if model := _model(table, examples, seed, workers):
        classes, probabilities, _ = box_heads.apply(model, proposals, workers.fan_out)
        interest = _favoured(favour, classes, np.ones(len(classes)), "the labels")
    else:
        known = objects.class_names
        interest = _favoured(favour, known, are_of_interest(known), "the detector")
        codes = np.flatnonzero(interest)
        classes, interest = [known[code] for code in codes], interest[codes]
        probabilities = np.equal.outer(objects.classes[found], codes) * proposals.scores[:, None]
    scale = 1.0
    if model and classes == table.classes:
        labelled = rows[np.isin(rows, trained_on)]
        shown = examples.of_frames(trained_on.searchsorted(labelled))
        probabilities[np.isin(rows, labelled)[places]] = shown.targets()
        scale = shown.boxes_per_object()
    return ObjectPool(
        features=proposals.features,
        frames=rows[places],
        probabilities=probabilities,
        classes=classes,
        labelled=[counts.get(name, 0) for name in classes],
        is_learned=model is not None,
        interest=interest,
        boxes_per_object=scale,
    )


def _model(table: SampleTable, examples: Examples, seed: int, workers: Workers) -> BoxModel | None:
    """Return the stored model or, if labels have come since, one that knows those too."""
    if table.model and table.model.revision == table.target.revision:
        return box_heads.stored_model(table)
    with suppress(TooFewLabelsError):
        return BoxModel(box_heads.fit(examples, seed, workers)[0], table.classes)
    return None


def _counts(table: SampleTable) -> dict[str, int]:
    """Return the boxes of each class that a model may learn from."""
    held = table.held_out()
    return Counter(name for row, boxes in table.boxes.items() if not held[row] for name, _ in boxes)


def _favoured(
    favour: Sequence[str], classes: Sequence[str], interest: np.ndarray, whose: str
) -> np.ndarray:
    for name in favour:
        if name not in classes:
            known = ", ".join(np.array(classes, object)[interest > 0][:LISTED]) or "none"
            raise BadValueError(f"`favour=` {name!r} is no class of {whose}: there are {known}")
    return np.where([name in favour for name in classes], FAVOUR, interest).astype(float)
