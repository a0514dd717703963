import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from torchvision import ops

from framesift.models.objects.crops import SIDE, crops_of
from framesift.models.objects.geometry import edges_of, overlaps, shifted, shifts_to, suppress
from framesift.models.objects.road_users import are_of_interest


def boxes_of(rng, count):
    return np.c_[rng.uniform(0, 0.5, (count, 2)), rng.uniform(0.05, 0.5, (count, 2))]


@given(st.integers(0, 1000), st.integers(0, 60), st.floats(0.1, 0.9))
def test_overlaps_and_suppression_are_torchvisions(seed, count, limit):
    rng = np.random.default_rng(seed)
    boxes, scores, classes = boxes_of(rng, count), rng.random(count), rng.integers(3, size=count)
    edges, tensors = torch.tensor(edges_of(boxes)), (torch.tensor(scores), torch.tensor(classes))
    assert np.allclose(overlaps(boxes, boxes), ops.box_iou(edges, edges))
    assert suppress(boxes, scores, limit, 60).tolist() == ops.nms(edges, tensors[0], limit).tolist()
    by_class = ops.batched_nms(edges, *tensors, limit).tolist()
    assert suppress(boxes, scores, limit, 20, classes).tolist() == by_class[:20]


@given(st.integers(0, 1000))
def test_shifting_a_box_by_its_shifts_gives_the_wanted_box(seed):
    boxes, wanted = np.split(boxes_of(np.random.default_rng(seed), 20), 2)
    assert np.allclose(shifted(boxes, shifts_to(boxes, wanted)), wanted)


def test_a_crop_has_its_object_in_the_middle_even_at_the_frames_edge():
    frame = np.full((100, 200, 3), 100, np.uint8)
    frame[:40, 150:] = 255
    (crop,) = crops_of(frame, np.float32([[0.75, 0, 0.25, 0.4]]))
    assert crop.shape == (SIDE, SIDE, 3)
    assert (crop[12:52, 12:52] == 255).all()
    assert (crop[32, 3, 0], crop[60, 32, 0], crop[3, 32, 0], crop[32, 60, 0]) == (100, 100, 0, 0)


def test_only_a_general_detectors_other_classes_are_of_no_interest():
    assert are_of_interest(["car", "cone"]).all()
    general = are_of_interest(["car", "kite", "bus", *map(str, range(77))])
    assert np.flatnonzero(general).tolist() == [0, 2]
