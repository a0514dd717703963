"""Boxes, as rows of left, top, width and height in shares of the frame."""

import numpy as np

SLACK = 0.004  # about two pixels, added to a box's size wherever that serves as a unit


def edges_of(boxes: np.ndarray) -> np.ndarray:
    """Return left, top, right and bottom."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def overlaps(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each box with each other."""
    ours, theirs = edges_of(boxes)[:, None], edges_of(others)
    sides = np.minimum(ours[..., 2:], theirs[:, 2:]) - np.maximum(ours[..., :2], theirs[:, :2])
    shared = sides[..., 0].clip(0) * sides[..., 1].clip(0)
    areas = (boxes[:, 2] * boxes[:, 3])[:, None] + others[:, 2] * others[:, 3]
    return shared / np.maximum(areas - shared, 1e-12)


def suppress(
    boxes: np.ndarray,
    scores: np.ndarray,
    limit: float,
    most: int,
    classes: np.ndarray | None = None,
) -> np.ndarray:
    """Return the `most` best boxes that overlap no better one by more than `limit`, best first.

    With `classes`, a box suppresses only those of its own class.
    """
    order = np.argsort(-scores, kind="stable")[: 4 * most]
    clashes = np.triu(overlaps(boxes[order], boxes[order]) > limit, 1)
    if classes is not None:
        clashes &= classes[order, None] == classes[order]
    stays = np.ones(len(order), bool)
    for better in np.flatnonzero(clashes.any(axis=1)):
        if stays[better]:
            stays &= ~clashes[better]
    return order[stays][:most]


def shifts_to(boxes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return how far each edge must move, as a share of its box's width or height."""
    return (edges_of(wanted) - edges_of(boxes)) / np.tile(boxes[:, 2:] + SLACK, 2)


def shifted(boxes: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Undo `shifts_to`, within the frame."""
    edges = (edges_of(boxes) + shifts * np.tile(boxes[:, 2:] + SLACK, 2)).clip(0, 1)
    return np.hstack([edges[:, :2], (edges[:, 2:] - edges[:, :2]).clip(0)])
