"""What the selectors know of a store's objects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.models.objects.examples import Examples
from framesift.models.objects.head import Proposals
from framesift.models.objects.road_users import are_of_interest
from framesift.selectors.object_pool import ObjectPool
from framesift.selectors.pool import FanOut
from framesift.storage.layouts import text_key
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.predict import box_heads
from framesift.tasks.predict.box_heads import BoxModel
from framesift.tasks.select.candidates import Candidates

FAVOUR = 10  # times a class's weight
LISTED = 12  # classes, in an error


@dataclass(frozen=True)
class Labels:
    """What a round knows of the labels."""

    rows: np.ndarray  # of the frames that a model learns from, rising
    examples: Examples  # of those
    classes: list[str]
    counts: Mapping[str, int]  # boxes of each class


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
    rows = distinct_frames(rows, objects.found_in)
    found, places = objects.of(rows)
    trained_on = box_heads.training_frames(table, seed)
    examples = box_heads.examples_of(table, objects, trained_on)
    return pool_of(
        box_heads.proposals_of(objects)[found],
        rows,
        places,
        known=objects.class_names,
        labels=Labels(trained_on, examples, table.classes, _counts(table)),
        model=_model(table, examples, seed, workers),
        favour=favour,
        fan_out=workers.fan_out,
    )


def distinct_frames(rows: np.ndarray, found_in: np.ndarray) -> np.ndarray:
    """Of frames that share their objects, the first stands for all. Return those in order."""
    return np.sort(rows[np.unique(found_in[rows], return_index=True)[1]])


def pool_of(
    proposals: Proposals,
    rows: np.ndarray,
    places: np.ndarray,
    *,
    known: list[str],
    labels: Labels,
    model: BoxModel | None,
    favour: Sequence[str] = (),
    fan_out: FanOut = map,
) -> ObjectPool:
    """`places` has each object's position in `rows`, and `known` the detector's classes."""
    if model:
        classes, probabilities, _ = box_heads.apply(model, proposals, fan_out)
        interest = _favoured(favour, classes, np.ones(len(classes)), "the labels")
    else:
        interest = _favoured(favour, known, are_of_interest(known), "the detector")
        codes = np.flatnonzero(interest)
        classes, interest = [known[code] for code in codes], interest[codes]
        keys = np.array(list(map(text_key, classes)), np.uint64)
        probabilities = np.equal.outer(proposals.classes, keys) * proposals.scores[:, None]
    scale = 1.0
    if model and classes == labels.classes:
        labelled = rows[np.isin(rows, labels.rows)]
        shown = labels.examples.of_frames(labels.rows.searchsorted(labelled))
        probabilities[np.isin(rows, labelled)[places]] = shown.targets()
        scale = shown.boxes_per_object()
    return ObjectPool(
        features=proposals.features,
        frames=rows[places],
        probabilities=probabilities,
        classes=classes,
        labelled=[labels.counts.get(name, 0) for name in classes],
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
