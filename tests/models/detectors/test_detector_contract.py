"""What every detector does."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from detectors import write_bright_detector
from saved_detectors import KINDS, save_detector

from framesift.errors import BadValueError
from framesift.models.detectors.detections import LEAST_SCORE
from framesift.models.detectors.loading import load_detector
from framesift.models.detectors.names import DEFAULT_DETECTOR, detector_name


def onnx_file(folder, **options):
    return str(write_bright_detector(folder / "bright.onnx", **options))


WRITERS = {kind: partial(save_detector, kind=kind) for kind in KINDS} | {
    "onnx": onnx_file,
    "onnx of three frames": partial(onnx_file, batch=3),
    "onnx in float16": partial(onnx_file, half=True),
}


@pytest.fixture(scope="module", params=WRITERS)
def detector(request, tmp_path_factory):
    return load_detector(detector_name(WRITERS[request.param](tmp_path_factory.mktemp("own"))))


def frames():
    """Patches of pure colours, in frames of several shapes, of which two are the same."""
    rng = np.random.default_rng(0)
    grids = [np.eye(3, dtype=np.uint8)[rng.integers(3, size=(2, 3))] * 255 for _ in range(4)]
    cells = (45, 53), (80, 30), (45, 53), (16, 16)
    return [grid.repeat(y, 0).repeat(x, 1) for grid, (y, x) in zip(grids, cells, strict=True)]


def assert_same(first, second):
    for one, other in zip(first, second, strict=True):
        assert one.classes.tolist() == other.classes.tolist()
        assert one.boxes == pytest.approx(other.boxes, abs=1e-3)


def test_objects_lie_in_the_frame_best_first(detector):
    for found in detector(frames()):
        assert len(found.scores) > 0
        assert found.boxes.shape == (len(found.scores), 4)
        assert found.boxes.dtype == found.scores.dtype == np.float32
        assert (found.boxes[:, :2] >= 0).all() and (found.boxes[:, 2:] > 0).all()
        assert (found.boxes[:, :2] + found.boxes[:, 2:] <= 1 + 1e-6).all()
        assert found.scores.tolist() == sorted(found.scores, reverse=True)
        assert found.scores[-1] >= LEAST_SCORE and found.scores[0] <= 1
        assert set(found.classes) <= set(range(len(detector.classes)))


def test_the_objects_of_a_frame_do_not_depend_on_the_others(detector):
    together = detector(frames())
    assert_same(together, [detector([frame])[0] for frame in frames()])
    assert not np.array_equal(together[0].scores, together[2].scores) or (
        together[0].classes.tolist() != together[2].classes.tolist()
    )


def test_threads_share_a_detector(detector):
    with ThreadPoolExecutor(4) as threads:
        found = [own for [own] in threads.map(lambda frame: detector([frame]), frames())]
    assert_same(found, detector(frames()))


def test_frames_may_be_read_only_views(detector):
    views = [frame[::-1, ::-1] for frame in frames()]
    for view in views:
        view.flags.writeable = False
    assert_same(detector(views), detector([view.copy() for view in views]))


def test_no_frames_and_slivers_are_no_error(detector):
    assert detector([]) == []
    slivers = [np.zeros((*shape, 3), np.uint8) for shape in ((1, 1), (1, 900), (900, 2))]
    assert len(detector(slivers)) == 3


@pytest.mark.parametrize(("write", "change"), [(onnx_file, "cell"), (save_detector, "seed")])
def test_a_detector_is_loaded_once_until_it_is_saved_again(write, change, tmp_path):
    name = write(tmp_path)
    first = load_detector(name)
    assert load_detector(name) is first
    write(tmp_path, **{change: 16})
    assert load_detector(name).weights != first.weights
    write(tmp_path)
    assert load_detector(name).weights == first.weights


def test_a_name_becomes_a_hub_name_or_an_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file = onnx_file(tmp_path)
    assert detector_name("bright.onnx") == file
    assert detector_name("DETR") == DEFAULT_DETECTOR
    assert detector_name("team/own-model") == "team/own-model"


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ("lost.onnx", "no detector file"),
        ("best.pt", "export it as a .onnx"),
        (".", "has no config.json"),
        ("runs/train/best", "there is no detector"),
        ("", "there is no detector"),
    ],
)
def test_a_wrong_name_is_refused(asked, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadValueError, match=cause):
        detector_name(asked)
