"""Score predicted boxes against true ones, as COCO's evaluation does."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from framesift.models.detectors.detections import MIN_SCORE, Detections
from framesift.models.objects.examples import Examples, Truth
from framesift.models.objects.head import MOST_BOXES, BoxHead, ranked_boxes

HIT = 0.5  # the intersection over union at which a box is on another
COCO_OVERLAPS = tuple(np.linspace(HIT, 0.95, 10))
SIDE = 1000  # the evaluator thinks in pixels, and no overlap depends on the scale


def predictions_of(
    head: BoxHead | None,
    frames: Examples,
    decode: Callable[[np.ndarray, np.ndarray, float], Detections] = ranked_boxes,
    least: float = MIN_SCORE,
) -> list[Detections]:
    """Return each frame's boxes: by default those that `predict` writes. No head finds none."""
    probabilities, boxes = np.zeros((len(frames.frames), 1), np.float32), frames.proposals.boxes
    if head:
        probabilities, boxes = head(frames.proposals)
    return [decode(probabilities[span], boxes[span], least) for span in frames.spans]


def average_precisions(
    truth: Sequence[Truth],
    found: Sequence[Detections],
    classes: int,
    overlaps: Sequence[float] = (HIT,),
) -> np.ndarray:
    """Return overlaps × classes, in percent. A class with no true box has NaN."""
    from faster_coco_eval import COCO, COCOeval_faster

    frames = {
        "images": [{"id": number} for number in range(len(truth))],
        "categories": [{"id": code} for code in range(classes)],
    }
    sides = (COCO(frames | {"annotations": _annotations(side)}) for side in (truth, found))
    evaluator = COCOeval_faster(*sides, "bbox", print_function=lambda *_: None)
    settings = evaluator.params
    settings.iouThrs, settings.maxDets = np.array(overlaps), [MOST_BOXES]
    settings.areaRng, settings.areaRngLbl = settings.areaRng[:1], settings.areaRngLbl[:1]
    evaluator.evaluate()
    evaluator.accumulate()
    precisions = np.asarray(evaluator.eval["precision"])[..., 0, 0].mean(axis=1)
    return np.where(precisions < 0, np.nan, 100 * precisions)


def mean_of(precisions: np.ndarray) -> float:
    """Leave out the classes that have no true box. With none at all, it is 0."""
    known = precisions[~np.isnan(precisions)]
    return float(known.mean()) if len(known) else 0.0


def _annotations(frames: Sequence[Truth | Detections]) -> list[dict[str, Any]]:
    boxes = (
        {"image_id": number, "category_id": code, "bbox": box, "score": score}
        for number, frame in enumerate(frames)
        for code, box, score in zip(
            frame.classes.tolist(),
            (SIDE * frame.boxes.astype(float)).tolist(),
            frame.scores.tolist() if isinstance(frame, Detections) else [1] * len(frame.classes),
            strict=True,
        )
    )
    return [
        box | {"id": number, "area": box["bbox"][2] * box["bbox"][3], "iscrowd": 0}
        for number, box in enumerate(boxes, 1)
    ]
