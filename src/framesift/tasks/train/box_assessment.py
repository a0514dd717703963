"""Test a box head and the detector under it on the same frames."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.execution.progress import announce
from framesift.execution.workers import Workers
from framesift.models.detectors.detections import Detections
from framesift.models.objects.examples import Examples, Truth
from framesift.models.objects.geometry import overlaps
from framesift.models.objects.head import BoxHead, likely_boxes
from framesift.reports.box_assessment import BoxAssessment, Precision, Scores
from framesift.reports.estimates import Gain, jackknifed
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable
from framesift.tasks.predict.box_heads import examples_of, fit
from framesift.tasks.predict.boxes import SUGGESTED, detector_classes
from framesift.tasks.train.assessment import order_of_labelling
from framesift.tasks.train.box_misses import worst_misses
from framesift.tasks.train.box_scores import (
    COCO_OVERLAPS,
    HIT,
    average_precisions,
    mean_of,
    predictions_of,
)
from framesift.tasks.train.box_splits import box_fold

PARTS = 8  # of the test frames, each left out in turn for an interval


@dataclass(frozen=True)
class Tally:
    """Of some frames. Each array's last axis is the classes."""

    boxes: np.ndarray
    reached: np.ndarray
    model: np.ndarray  # AP at each of COCO's overlaps
    detector: np.ndarray
    is_known: np.ndarray  # to the detector

    def scores(self, among: np.ndarray | int | slice = slice(None)) -> Scores:
        model, detector = (
            Precision(mean_of(np.atleast_1d(side[0, among])), mean_of(side[:, among]))
            for side in (self.model, self.detector)
        )
        boxes = int(self.boxes[among].sum())
        reached = 100 * float(self.reached[among].sum()) / boxes
        is_known = (self.is_known & (self.boxes > 0))[among].any()
        return Scores(boxes, reached, model, detector if is_known else None)


def assess_boxes(
    table: SampleTable, objects: Objects, head: BoxHead | None, seed: int, workers: Workers
) -> BoxAssessment:
    """`head` has just learned all the labels, if given. Then at most one more is fitted."""
    folds = box_fold(table, seed)
    (fold,), count = folds.each, len(table.classes)
    if (undetected := int((objects.found_in[fold.test] < 0).sum())) == len(fold.test):
        raise TooFewLabelsError("no test frame has objects: give predictions for those frames too")
    training, half = examples_of(table, objects, fold.train), None
    if head is None or folds.basis == "holdout":
        order = np.argsort(order_of_labelling(table, seed)[fold.train], kind="stable")
        with suppress(TooFewLabelsError):
            half, _ = fit(training.of_frames(np.sort(order[: len(order) // 2])), seed, workers)
    if head is None or folds.basis != "holdout":
        head, _ = fit(training, seed, workers)

    announce("Testing")
    test = examples_of(table, objects, fold.test).read()
    names = detector_classes(table, objects)
    is_known = np.array([name in names for name in table.classes])
    own, theirs = predictions_of(head, test), _detections(table, objects, fold.test, test)
    whole = _tally(test, own, theirs, is_known)
    is_shared = is_known & (whole.boxes > 0)

    def by_camera(frames: np.ndarray) -> Scores:
        if len(frames) == len(fold.test):
            return whole.scores()
        of_model, of_detector = ([side[at] for at in frames] for side in (own, theirs))
        return _tally(test.of_frames(frames), of_model, of_detector, is_known).scores()

    def replicates(found: list[Detections]) -> np.ndarray:
        return _replicates(test.truth, found, fold.groups, count)

    own_ap, (cameras, camera_of) = replicates(own), table.cameras()
    has_boxes = np.array([len(truth.classes) > 0 for truth in test.truth])
    ids, likely = map(table.id_of, fold.test), predictions_of(head, test, likely_boxes, SUGGESTED)
    return BoxAssessment(
        basis=folds.basis,
        frames=len(fold.test),
        undetected=undetected,
        groups=len(np.unique(fold.groups)),
        noun=folds.noun,
        trained_on=len(fold.train),
        overall=whole.scores(),
        noise=_estimate(own_ap, whole.boxes).noise,
        shared=whole.scores(is_shared) if is_shared.any() else None,
        over_detector=(
            _estimate((own_ap - replicates(theirs))[:, is_shared], whole.boxes[is_shared])
            if is_shared.any()
            else None
        ),
        over_half=_estimate(own_ap - replicates(predictions_of(half, test)), whole.boxes)
        if half
        else None,
        classes={table.classes[at]: whole.scores(at) for at in whole.boxes.nonzero()[0].tolist()},
        cameras={
            cameras[at]: by_camera(np.flatnonzero(camera_of[fold.test] == at))
            for at in np.unique(camera_of[fold.test[has_boxes]])
        },
        untested=int(((training.class_counts() > 0) & (whole.boxes == 0)).sum()),
        misses=worst_misses(list(ids), test.truth, likely, fold.groups, table.classes),
    )


def _detections(
    table: SampleTable, objects: Objects, rows: np.ndarray, frames: Examples
) -> list[Detections]:
    """Return the detector's own boxes and scores, of the classes that the user has too."""
    positions = {name: code for code, name in enumerate(table.classes)}
    codes = np.array([positions.get(name, -1) for name in detector_classes(table, objects)], int)
    codes, proposals = codes[objects.classes[objects.of(rows)[0]]], frames.proposals
    return [
        Detections(boxes=proposals.boxes[kept], scores=proposals.scores[kept], classes=codes[kept])
        for span in frames.spans
        for kept in [span.start + np.flatnonzero(codes[span] >= 0)]
    ]


def _tally(
    frames: Examples, own: list[Detections], theirs: list[Detections], is_known: np.ndarray
) -> Tally:
    reached = [
        truth.classes[(overlaps(truth.boxes, frames.proposals.boxes[span]) >= HIT).any(axis=1)]
        for truth, span in zip(frames.truth, frames.spans, strict=True)
    ]
    return Tally(
        boxes=frames.class_counts(),
        reached=np.bincount(np.concatenate(reached), minlength=frames.classes),
        model=average_precisions(frames.truth, own, frames.classes, COCO_OVERLAPS),
        detector=average_precisions(frames.truth, theirs, frames.classes, COCO_OVERLAPS),
        is_known=is_known,
    )


def _replicates(
    truth: Sequence[Truth], found: list[Detections], groups: np.ndarray, classes: int
) -> np.ndarray:
    """Return each class's AP50 on all frames, and then without each part of the groups."""
    parts = np.unique(groups, return_inverse=True)[1] % PARTS
    subsets = (np.flatnonzero(parts != part).tolist() for part in range(-1, parts.max() + 1))
    return np.array(
        [
            average_precisions([truth[at] for at in some], [found[at] for at in some], classes)[0]
            for some in subsets
            if len(some)
        ]
    )


def _estimate(replicates: np.ndarray, boxes: np.ndarray) -> Gain:
    """A few boxes can all be right by luck, so the rule of three sets the least interval."""
    whole, *without = map(mean_of, replicates)
    return jackknifed(whole, np.array(without), least=300 / int(boxes.sum()))
