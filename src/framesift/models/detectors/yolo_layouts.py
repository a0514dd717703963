"""Read the output of a YOLO model.

A file's first output has one of three layouts, with boxes in pixels of its input:

    raw        (4 + classes) × anchors   centre, size, class scores     Ultralytics v5u, v8, 11
    classic    anchors × (5 + classes)   centre, size, objectness, …    YOLOv5
    finished   objects × 6               corners, score, class          `nms=True`, v10, 26
"""

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torchvision.ops import batched_nms

from framesift.models.detectors.detections import LEAST_SCORE, corners_of

MOST_OVERLAP = 0.7  # intersection over union, between two boxes of one class
MOST_FINISHED = 1000  # rows: a model has more anchors than this, and keeps fewer objects

Objects = tuple[np.ndarray, np.ndarray, np.ndarray]  # corners in input pixels, scores, classes


@dataclass(frozen=True)
class Layout:
    classes: tuple[str, ...]  # empty if neither the metadata nor the output's shape tells them
    decode: Callable[[np.ndarray], Objects]


def layout_of(
    output: np.ndarray, metadata: dict[str, str], shapes: Sequence[Sequence[object]]
) -> Layout | None:
    """Tell the layout from one frame's output, the metadata and the shapes of all outputs."""
    if output.ndim != 2:
        return None
    names = _class_names(metadata)
    rows, columns = output.shape
    more = _further_values(metadata, shapes)
    if columns == 6 + more:
        # With one class, classic rows have six values too, but their last is no whole number.
        whole = np.array_equal(output[:, 5], output[:, 5].round())
        classic = len(names) <= 1 and "task" not in metadata and rows > MOST_FINISHED
        if literal(metadata, "end2end") is True or has_nms(metadata) or (whole and not classic):
            return Layout(classes=names, decode=_finished)
    if (rows == 4 + len(names) + more) if names else (4 + more < rows < columns):
        count = rows - 4 - more
        return Layout(
            classes=names or _numbered(count),
            decode=lambda found: _suppressed(found[:4].T, found[4 : 4 + count].T),
        )
    if (columns == 5 + len(names) + more) if names else (5 + more < columns < rows):
        count = columns - 5 - more
        return Layout(
            classes=names or _numbered(count),
            decode=lambda found: _suppressed(found[:, :4], found[:, 4:5] * found[:, 5 : 5 + count]),
        )
    return None


def has_nms(metadata: dict[str, str]) -> bool:
    arguments = literal(metadata, "args")
    return isinstance(arguments, dict) and arguments.get("nms") is True


def literal(metadata: dict[str, str], key: str) -> object:
    """Return a value of the metadata, which exporters write as Python literals."""
    try:
        return ast.literal_eval(metadata[key])
    except (KeyError, SyntaxError, TypeError, ValueError):
        return None


def _finished(found: np.ndarray) -> Objects:
    found = found[found[:, 4] >= LEAST_SCORE]
    return found[:, :4], found[:, 4], found[:, 5]


def _suppressed(centred: np.ndarray, class_scores: np.ndarray) -> Objects:
    """Give each anchor its best class, and drop those that a better one of that class overlaps."""
    best = class_scores.max(axis=1)
    likely = best >= LEAST_SCORE
    corners, scores = corners_of(centred[likely]), best[likely]
    classes = class_scores[likely].argmax(axis=1)
    tensors = (torch.tensor(values) for values in (corners, scores, classes))
    kept = batched_nms(*tensors, MOST_OVERLAP).numpy()
    return corners[kept], scores[kept], classes[kept]


def _class_names(metadata: dict[str, str]) -> tuple[str, ...]:
    match literal(metadata, "names"):
        case list(names):
            return tuple(map(str, names))
        case dict(names):
            by_key = {str(key): str(name) for key, name in names.items()}
            return tuple(by_key.get(str(key), f"class {key}") for key in range(len(names)))
    return ()


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(f"class {number}" for number in range(count))


def _further_values(metadata: dict[str, str], shapes: Sequence[Sequence[object]]) -> int:
    """Count the key points' values or the mask coefficients that follow a box's own."""
    match literal(metadata, "kpt_shape"), shapes:
        case [int(points), int(values)], _ if metadata.get("task") == "pose":
            return points * values
        case _, [_, [_, int(masks), _, _]]:
            return masks
    return 0
