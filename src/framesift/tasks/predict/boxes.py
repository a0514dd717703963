"""Predicted boxes, frame by frame: a model's or, before there are labels, the detector's."""

from collections.abc import Callable, Iterator

import numpy as np

from framesift.formats.rows import Box
from framesift.models.detectors.detections import Detections
from framesift.models.objects.head import likely_boxes
from framesift.models.objects.road_users import are_of_interest
from framesift.selectors.pool import FanOut
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.predict.box_heads import (
    BoxModel,
    apply,
    fitted_model,
    proposals_of,
    stored_model,
)

SUGGESTED = 0.5  # the least probability of a box that a labeller is shown


def suggested_boxes(
    table: SampleTable, rows: np.ndarray
) -> list[tuple[tuple[Box, ...], tuple[float, ...]]]:
    """Return each row's boxes and their scores, for a labeller to correct."""
    objects = Objects(table)
    model = stored_model(table, objects) or fitted_model(table, objects)
    classes, frames = predicted_boxes(table, objects, model, rows, likely_boxes, SUGGESTED)
    return [named(found, classes) for found in frames]


def named(found: Detections, classes: list[str]) -> tuple[tuple[Box, ...], tuple[float, ...]]:
    names = (classes[code] for code in found.classes)
    areas = map(tuple, found.boxes.astype(float).round(6).tolist())
    return tuple(zip(names, areas, strict=True)), tuple(
        found.scores.astype(float).round(4).tolist()
    )


def predicted_boxes(
    table: SampleTable,
    objects: Objects,
    model: BoxModel | None,
    rows: np.ndarray,
    decode: Callable[[np.ndarray, np.ndarray, float], Detections],
    least: float,
    fan_out: FanOut = map,
) -> tuple[list[str], Iterator[Detections]]:
    """Return the classes, and each row's boxes."""
    looked_at, places = np.unique(objects.found_in[rows], return_inverse=True)
    found, frames = objects.of(looked_at[looked_at >= 0])
    frames += (looked_at < 0).sum()
    if model:
        classes, probabilities, boxes = apply(model, proposals_of(objects)[found], fan_out)
    else:
        classes, probabilities = detector_probabilities(table, objects, found)
        boxes = objects.boxes[found]
    edges = frames.searchsorted(np.arange(len(looked_at) + 1))
    spans = (slice(edges[place], edges[place + 1]) for place in places)
    return classes, (decode(probabilities[span], boxes[span], least) for span in spans)


def detector_classes(table: SampleTable, objects: Objects) -> list[str]:
    """Return the detector's classes, under the names that the user has given them since."""
    renamed = dict(table.target.renamed)
    return [renamed.get(name, name) for name in objects.class_names]


def detector_probabilities(
    table: SampleTable, objects: Objects, found: np.ndarray
) -> tuple[list[str], np.ndarray]:
    """Return the detector's scores as objects × classes: the user's, once there are some."""
    names = detector_classes(table, objects)
    of_interest = np.array(names, object)[are_of_interest(objects.class_names)]
    classes = table.classes or list(dict.fromkeys(of_interest))
    is_class = np.equal.outer(np.array(names, object), np.array(classes, object))
    return classes, is_class[objects.classes[found]] * objects.scores[found, None]
