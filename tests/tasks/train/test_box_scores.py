import numpy as np
import pytest

from framesift.models.detectors.detections import Detections
from framesift.models.objects.examples import Truth
from framesift.tasks.train.box_misses import worst_misses
from framesift.tasks.train.box_scores import COCO_OVERLAPS, average_precisions


def overlap(a, b):
    across, down = (max(0, min(a[n] + a[n + 2], b[n] + b[n + 2]) - max(a[n], b[n])) for n in (0, 1))
    return across * down / (a[2] * a[3] + b[2] * b[3] - across * down)


def literal_precision(truth, found, code, least):
    """Best score first, a box takes the nearest free true box. Average over 101 recalls."""
    free = [frame.boxes[frame.classes == code].tolist() for frame in truth]
    total, hits, points = sum(map(len, free)), 0, []
    ranked = sorted(
        (-score, number, box)
        for number, frame in enumerate(found)
        for box, score, own in zip(frame.boxes.tolist(), frame.scores, frame.classes, strict=True)
        if own == code
    )
    for seen, (_, number, box) in enumerate(ranked, 1):
        best = max(free[number], key=lambda other: overlap(box, other), default=None)
        if best and overlap(box, best) >= least:
            free[number].remove(best)
            hits += 1
        points.append((hits / total, hits / seen))
    levels = np.linspace(0, 1, 101)
    return 100 * np.mean([max((p for r, p in points if r >= at), default=0) for at in levels])


def scene(rng):
    """True boxes of three classes, and predictions that are off, doubled, misnamed or absent."""
    count = rng.integers(6)
    boxes = np.hstack([rng.uniform(0, 0.7, (count, 2)), rng.uniform(0.02, 0.3, (count, 2))])
    classes, seen = rng.integers(3, size=count), rng.integers(max(count, 1), size=2 * count)
    moved = boxes[seen] + np.tile(boxes[seen, 2:], 2) * rng.normal(0, 0.08, (len(seen), 4))
    named = np.where(rng.random(len(seen)) < 0.8, classes[seen], rng.integers(4, size=len(seen)))
    return Truth(boxes, classes), Detections(moved, rng.random(len(seen)), named)


def test_average_precision_is_the_literal_one_and_nothing_is_printed(capfd):
    rng = np.random.default_rng(0)
    truth, found = zip(*(scene(rng) for _ in range(40)), strict=True)
    table = average_precisions(truth, found, 4, COCO_OVERLAPS)
    literal = [[literal_precision(truth, found, c, at) for c in range(3)] for at in COCO_OVERLAPS]
    assert table[:, :3] == pytest.approx(np.array(literal))
    assert 20 < table[0, :3].min() <= table[0, :3].max() < 90
    assert np.isnan(table[:, 3]).all(), "predicted, but with no true box"
    assert capfd.readouterr() == ("", "")


def test_no_prediction_scores_zero_and_no_true_box_has_no_score():
    box = np.array([[0.1, 0.1, 0.2, 0.2]])
    some, none = (Detections(box[:n], np.ones(n), np.zeros(n, int)) for n in (1, 0))
    assert average_precisions([Truth(some.boxes, some.classes)], [none], 1) == 0
    assert np.isnan(average_precisions([Truth(none.boxes, none.classes)], [some], 1))


def test_the_worst_misses_come_first_and_one_from_a_group():
    boxes = np.array([[0.1 * n, 0, 0.1, 0.1] for n in range(3)])
    truth = [Truth(boxes, np.zeros(3, int))] * 4
    named = [[0, 0, 0], [0, 0], [1, 1, 0], [1, 0, 0]]
    found = [Detections(boxes[: len(own)], np.ones(len(own)), np.array(own)) for own in named]
    misses = worst_misses("abcd", truth, found, np.array([0, 1, 2, 2]), ["car", "bus"])
    assert [(miss.id, miss.missed, miss.wrong) for miss in misses] == [("c", 2, 2), ("b", 1, 0)]
    errors = {(at.kind, at.text) for at in misses[0].outlines if at.text}
    assert errors == {("wrong", "bus"), ("missed", "car")}
