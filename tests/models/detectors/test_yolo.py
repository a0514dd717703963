import numpy as np
import pytest
from detectors import write_bright_detector, write_constant_detector

from framesift.errors import BadValueError
from framesift.models.detectors.yolo import YoloDetector

NAMES = {0: "car", 1: "bus"}
WIDE = np.zeros((64, 128, 3), np.uint8)  # halved, and 16 pixels down, in an input of 64 × 64
# Centre, size and class scores: a bus, its copy, a car in the same place, and one that is unlikely.
ANCHORS = np.zeros((1200, 6))
ANCHORS[:4] = [
    [16, 28, 16, 8, 0.1, 0.9],
    [17, 28, 16, 8, 0.0, 0.8],
    [16, 28, 16, 8, 0.6, 0.0],
    [50, 40, 10, 8, 0.1, 0.0],
]
CLASSIC = np.c_[ANCHORS[:, :4], np.full(1200, 0.9), ANCHORS[:, 4:] / 0.9]
FINISHED = np.array([[8, 24, 24, 32, 0.6, 0], [8, 24, 24, 32, 0.9, 1], [0] * 6])
BOX = [1 / 8, 1 / 4, 1 / 4, 1 / 4]


def constant(tmp_path, found, *shape, **metadata):
    path = write_constant_detector(tmp_path / "own.onnx", found, *shape, **metadata)
    return YoloDetector(str(path))


@pytest.mark.parametrize(
    ("output", "metadata"),
    [
        (ANCHORS.T, {}),
        (CLASSIC, {}),
        (FINISHED, {}),
        (FINISHED, {"end2end": True}),
        (np.c_[ANCHORS, np.ones((1200, 6))].T, {"task": "pose", "kpt_shape": [2, 3]}),
    ],
    ids=["raw", "classic", "finished", "end to end", "pose"],
)
def test_each_layout_gives_the_same_objects(output, metadata, tmp_path):
    detector = constant(tmp_path, output, names=NAMES, **metadata)
    [found] = detector([WIDE])
    assert [detector.classes[number] for number in found.classes] == ["bus", "car"]
    assert found.scores == pytest.approx([0.9, 0.6])
    assert found.boxes == pytest.approx(np.array([BOX, BOX]))


@pytest.mark.parametrize("output", [ANCHORS.T, CLASSIC], ids=["raw", "classic"])
def test_classes_without_names_are_numbered(output, tmp_path):
    assert constant(tmp_path, output).classes == ("class 0", "class 1")


def test_classic_rows_of_one_class_are_not_taken_for_finished_ones(tmp_path):
    output = np.c_[ANCHORS[:, :4], ANCHORS[:, 5], np.ones(1200)]
    [found] = constant(tmp_path, output, names=["bus"])([WIDE])
    assert found.boxes == pytest.approx(np.array([BOX]))


def test_a_file_of_any_size_is_padded_only_to_its_stride(tmp_path):
    shape = "batch", 3, "height", "width"
    [found] = constant(tmp_path, ANCHORS.T, shape, names=NAMES, imgsz=[64, 64])([WIDE])
    assert found.boxes[0] == pytest.approx([1 / 8, 3 / 4, 1 / 4, 1 / 4])


@pytest.mark.parametrize("shape", [(128, 256), (256, 128), (16, 32)])
def test_a_box_lands_on_its_object(shape, tmp_path):
    frame, cell = np.zeros((*shape, 3), np.uint8), max(shape) // 8
    frame[cell : 2 * cell, 2 * cell : 3 * cell, 2] = 255
    detector = YoloDetector(str(write_bright_detector(tmp_path / "own.onnx")))
    found, nothing = detector([frame, np.zeros_like(frame)])
    assert [detector.classes[number] for number in found.classes] == ["blue"]
    assert found.boxes[0] * np.tile(shape[::-1], 2) == pytest.approx([2 * cell, cell, cell, cell])
    assert nothing.boxes.shape == (0, 4)


@pytest.mark.parametrize(
    ("output", "shape", "metadata", "cause"),
    [
        (np.zeros(10), (1, 3, 64, 64), {}, "no YOLO layout"),
        (ANCHORS.T, (1, 3, 64, 64), {"names": list("abcd")}, "no YOLO layout"),
        (ANCHORS.T, (1, 3, 64, 64), {"task": "obb"}, "no upright boxes"),
        (ANCHORS.T, (1, 64, 64, 3), {}, "not batch × RGB"),
        (ANCHORS.T, (1, 64), {}, "one batch of images"),
        (FINISHED, (1, 3, 64, 64), {}, "does not name its classes"),
        (FINISHED, (1, 3, 64, 64), {"names": ["car"]}, "a class that its `names` lack"),
    ],
)
def test_another_kind_of_model_is_refused(output, shape, metadata, cause, tmp_path):
    with pytest.raises(BadValueError, match=cause):
        constant(tmp_path, output, shape, **metadata)([WIDE])


@pytest.mark.parametrize("length", [0, 200])
def test_a_file_that_is_cut_short_fails_in_one_line(length, tmp_path, capfd):
    path = write_bright_detector(tmp_path / "own.onnx")
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(BadValueError, match=r"^the detector .*own\.onnx .*export it again$"):
        YoloDetector(str(path))
    assert capfd.readouterr() == ("", "")
