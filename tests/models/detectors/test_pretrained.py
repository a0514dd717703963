import json
import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

import av
import huggingface_hub
import pytest
import torch
from footage import picture
from safetensors.torch import load_file, save_file
from saved_detectors import KINDS, NAMES, save_detector
from torchvision.ops import box_convert, box_iou
from transformers import AutoImageProcessor, AutoModelForObjectDetection

from framesift.errors import BadValueError, FramesiftError, ServiceError
from framesift.models.detectors import acceleration, checkpoints
from framesift.models.detectors.detections import LEAST_SCORE
from framesift.models.detectors.names import DEFAULT_DETECTOR
from framesift.models.detectors.pretrained import PretrainedDetector

CITY = Path(__file__).parents[4] / "shared/data/boxes/city"


@torch.no_grad()
def plainly(name, frame, target=(1, 1), **processing):
    """Return the corners, scores and classes of transformers' own loop, best first."""
    processor = AutoImageProcessor.from_pretrained(name, local_files_only=True)
    network = AutoModelForObjectDetection.from_pretrained(name, local_files_only=True)
    outputs = network(**processor(images=frame, return_tensors="pt", **processing))
    [found] = processor.post_process_object_detection(outputs, LEAST_SCORE, [target])
    order = found["scores"].argsort(descending=True, stable=True)
    return found["boxes"][order].clip(0, 1), found["scores"][order], found["labels"][order]


def corners_of(found):
    return box_convert(torch.tensor(found.boxes), "xywh", "xyxy")


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(acceleration, "fast_precision", lambda _: torch.float32)


@pytest.mark.parametrize("kind", KINDS)
def test_objects_are_those_of_the_plain_loop(kind, tmp_path, in_float32):
    detector, frame = PretrainedDetector(save_detector(tmp_path, kind)), picture(5)
    [found] = detector([frame])
    corners, scores, classes = plainly(tmp_path, frame)
    assert detector.classes == NAMES
    assert found.classes.tolist() == classes.tolist() != []
    assert found.scores == pytest.approx(scores.numpy(), abs=1e-4)
    assert corners_of(found).numpy() == pytest.approx(corners.numpy(), abs=1e-4)


def test_boxes_are_shares_of_the_frame_though_the_processor_pads(tmp_path, in_float32):
    size, canvas = {"max_height": 96, "max_width": 96}, {"height": 96, "width": 96}
    detector = PretrainedDetector(save_detector(tmp_path, size=size, pad_size=canvas))
    [found] = detector([picture(5)])
    corners, _, _ = plainly(tmp_path, picture(5), target=(2, 1))  # the frame fills the upper half
    assert len(corners) > 0
    assert corners_of(found).numpy() == pytest.approx(corners.numpy(), abs=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_boxes_keep_32_bits_in_a_network_of_16(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(acceleration, "fast_precision", lambda _: torch.bfloat16)
    monkeypatch.setitem(acceleration.LEAST_COSINE, 16, -1)
    [found] = PretrainedDetector(save_detector(tmp_path, kind))([picture(5)])
    _, scores, _ = plainly(tmp_path, picture(5))
    assert 1e-5 < abs(found.scores[0] - scores[0]) < 0.1
    inside = (corners_of(found) % 1 > 0).all(dim=1).numpy()
    widths = torch.tensor(found.boxes[inside, 2])
    assert (widths - widths.bfloat16()).abs().max() > 1e-6


def test_a_network_that_folding_would_change_is_left_as_it_is(tmp_path, monkeypatch):
    monkeypatch.setattr(acceleration, "FROZEN_EPSILON", 1.0)
    [found] = PretrainedDetector(save_detector(tmp_path))([picture(5)])
    assert found.scores == pytest.approx(plainly(tmp_path, picture(5))[1].numpy(), abs=1e-4)


def test_loading_prints_nothing_and_leaves_the_settings(tmp_path):
    weights = Path(save_detector(tmp_path)) / "model.safetensors"
    save_file(load_file(weights) | {"spare": torch.zeros(1)}, weights)  # which transformers reports
    script = """if True:
        import logging, os, sys, torch, huggingface_hub.utils, transformers
        from framesift.models.detectors.pretrained import PretrainedDetector
        settings = lambda: (
            [logging.getLogger(name).level for name in ("", "transformers", "huggingface_hub")],
            huggingface_hub.utils.are_progress_bars_disabled(),
            transformers.logging.set_tqdm_hook(None),
            (torch.get_num_threads(), torch.is_grad_enabled(), torch.get_rng_state().tolist()),
            dict(os.environ),
        )
        before = settings()
        PretrainedDetector(sys.argv[1])
        assert settings() == before
    """
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def drop_head(folder):
    path = folder / "model.safetensors"
    save_file({key: value for key, value in load_file(path).items() if "bbox" not in key}, path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "config.json").write_text("{"), "model_type"),
        (lambda folder: edit_config(folder, model_type="bert"), "'bert', which is not among"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "image processor"),
        (lambda folder: (folder / "model.safetensors").unlink(), "could not be loaded"),
        (lambda folder: os.truncate(folder / "model.safetensors", 999), "could not be loaded"),
        (drop_head, "no weights for bbox"),
    ],
)
def test_a_damaged_folder_fails_in_one_line(damage, cause, tmp_path):
    name = save_detector(tmp_path)
    damage(tmp_path)
    with pytest.raises(BadValueError, match=cause) as failure:
        PretrainedDetector(name)
    assert name in str(failure.value) and "\n" not in str(failure.value)
    assert logging.getLogger("transformers").isEnabledFor(logging.ERROR)


@pytest.mark.parametrize("kind", ["detr", "own"])
def test_code_beside_the_weights_is_never_run(kind, tmp_path):
    name = save_detector(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForObjectDetection": "own.Model"}
    edit_config(tmp_path, model_type=kind, auto_map=classes)
    if kind == "detr":
        assert PretrainedDetector(name).classes == NAMES
    else:
        with pytest.raises(BadValueError, match="transformers' own"):
            PretrainedDetector(name)
    assert not (tmp_path / "ran").exists()


def test_a_failed_download_fails_in_one_line(monkeypatch):
    def download(*_):
        raise OSError("no route\nto the hub")

    monkeypatch.setattr(checkpoints, "hf_hub_download", download)
    with pytest.raises(ServiceError, match=r"^the detector team/own .* \(no route\): check .*$"):
        PretrainedDetector("team/own")


@pytest.fixture(scope="module")
def detr():
    """The default detector, loaded with no network once it is in the cache."""
    try:
        checkpoints.read_checkpoint(DEFAULT_DETECTOR)
    except FramesiftError as error:
        pytest.skip(str(error))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it asked the hub"))
        huggingface_hub.close_session()
        return PretrainedDetector(DEFAULT_DETECTOR)


@pytest.mark.xdist_group("detr")
def test_detr_sees_any_frame_with_about_as_many_pixels(detr):
    shapes = (360, 640), (2160, 3840), (640, 360), (480, 640)
    sizes = [(512, 896), (512, 896), (896, 512), (576, 768)]
    assert [detr.input_size(shape) for shape in shapes] == sizes
    assert detr.classes[3] == "car"


@pytest.mark.xdist_group("detr")
@pytest.mark.skipif(not CITY.is_dir(), reason="the city videos are not beside this checkout")
def test_detr_finds_on_a_street_what_the_plain_loop_does(detr):
    with av.open(CITY / "cam1.mp4") as video:
        frame = next(video.decode(video=0)).to_ndarray(format="rgb24")
    [found] = detr([frame])
    corners, scores, classes = plainly(DEFAULT_DETECTOR, frame, size={"height": 512, "width": 896})
    overlaps = box_iou(corners, corners_of(found)) * (
        classes[:, None] == torch.tensor(found.classes)
    )
    sure = overlaps[scores > 0.9].amax(dim=1)
    assert len(sure) >= 5 and sure.min() > 0.7 and sure.mean() > 0.93
