"""What the selectors know of a store's objects."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from framesift.errors import BadValueError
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
        model=_model(table, objects, seed, workers),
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
    classes = list(model.classes if model else compress(known, are_of_interest(known)))
    if unknown := [name for name in favour if name not in {*classes, *known}]:
        listed = ", ".join(list(dict.fromkeys(classes))[:LISTED]) or "none"
        raise BadValueError(
            f"`favour=` {unknown[0]!r} is no class of the labels or the detector: use {listed}"
        )
    others, scale = [name for name in dict.fromkeys(favour) if name not in classes], 1.0
    if model:
        classes, probabilities, _ = box_heads.apply(model, proposals, fan_out)
        if classes == labels.classes:
            labelled = rows[np.isin(rows, labels.rows)]
            shown = labels.examples.of_frames(labels.rows.searchsorted(labelled))
            probabilities[np.isin(rows, labelled)[places]] = shown.targets()
            scale = shown.boxes_per_object()
        if others:  # only the detector can tell a class that has no label yet
            scores = _scores(proposals, others) ** 2
            probabilities = np.hstack([probabilities * (1 - scores.sum(axis=1))[:, None], scores])
    else:
        probabilities = _scores(proposals, classes + others)
    classes += others
    return ObjectPool(
        features=proposals.looks(),
        frames=rows[places],
        sizes=np.sqrt(proposals.boxes[:, 2] * proposals.boxes[:, 3]),
        probabilities=probabilities,
        classes=classes,
        labelled=[labels.counts.get(name, 0) for name in classes],
        is_learned=model is not None,
        interest=np.array([FAVOUR if name in favour else 1 for name in classes]),
        boxes_per_object=scale,
    )


def _model(table: SampleTable, objects: Objects, seed: int, workers: Workers) -> BoxModel | None:
    """Return the stored model or, if labels have come since, one that knows those too."""
    is_current = table.model and table.model.revision == table.target.revision
    stored = box_heads.stored_model(table, objects) if is_current else None
    return stored or box_heads.fitted_model(table, objects, seed, workers)


def _counts(table: SampleTable) -> dict[str, int]:
    """Return the boxes of each class that a model may learn from."""
    held = table.held_out()
    return Counter(name for row, boxes in table.boxes.items() if not held[row] for name, _ in boxes)


def _scores(proposals: Proposals, classes: list[str]) -> np.ndarray:
    """Return the detector's scores as objects × some of its classes."""
    keys = np.array(list(map(text_key, classes)), np.uint64)
    return np.equal.outer(proposals.classes, keys) * proposals.scores[:, None]
