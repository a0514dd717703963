"""Find the frames in which a model's boxes are furthest from the true ones."""

from collections.abc import Sequence

import numpy as np

from framesift.models.detectors.detections import Detections
from framesift.models.objects.examples import Truth
from framesift.models.objects.geometry import overlaps
from framesift.reports.box_assessment import Miss
from framesift.reports.drawing import Outline
from framesift.tasks.train.box_scores import HIT

MISSES = 6


def worst_misses(
    ids: Sequence[str],
    truth: Sequence[Truth],
    found: Sequence[Detections],
    groups: np.ndarray,
    classes: Sequence[str],
) -> list[Miss]:
    """Return the frames with most errors, one per group, since a group's frames look alike."""
    misses = [_compared(*frame, classes) for frame in zip(ids, truth, found, strict=True)]
    errors = np.array([miss.missed + miss.wrong for miss in misses])
    order = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    firsts = np.sort(np.unique(groups[order], return_index=True)[1])
    return [misses[at] for at in order[firsts[:MISSES]]]


def _compared(id_: str, truth: Truth, found: Detections, classes: Sequence[str]) -> Miss:
    hits = (overlaps(truth.boxes, found.boxes) >= HIT) & (truth.classes[:, None] == found.classes)
    is_found, is_right = hits.any(axis=1), hits.any(axis=0)
    outlines = [
        Outline(right, box) if is_hit else Outline(wrong, box, classes[code])
        for frame, are_hits, right, wrong in (
            (found, is_right, "predicted", "wrong"),
            (truth, is_found, "true", "missed"),
        )
        for box, code, is_hit in zip(frame.boxes.tolist(), frame.classes, are_hits, strict=True)
    ]
    return Miss(id_, int((~is_found).sum()), int((~is_right).sum()), outlines)
