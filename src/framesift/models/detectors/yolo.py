"""A YOLO detector in an ONNX file, on onnxruntime.

A file's first output has one of three layouts, with boxes in pixels of its input:

    raw        (4 + classes) × anchors   centre, size, class scores     Ultralytics v5u, v8, 11
    classic    anchors × (5 + classes)   centre, size, objectness, …    YOLOv5
    finished   objects × 6               corners, score, class          `nms=True`, v10, 26
"""

import ast
import hashlib
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
import onnxruntime
import torch
from more_itertools import chunked, map_reduce
from torch.nn.functional import interpolate
from torchvision.ops import batched_nms

from framesift.errors import BadValueError, reason_of
from framesift.models.detectors.detections import (
    LEAST_SCORE,
    Detections,
    best_detections,
    corners_of,
)

SIDE = 640  # of a file that takes any size and does not say what it was trained at
STRIDE = 32
PADDING = 114  # the grey that YOLO models are trained with
MOST_OVERLAP = 0.7  # intersection over union, between two boxes of one class
GPU, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
GPU_BATCH = 16
PIXEL_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}

Objects = tuple[np.ndarray, np.ndarray, np.ndarray]  # corners in input pixels, scores, classes


class YoloDetector:
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            with Path(name).open("rb") as file:
                self.weights = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except OSError as error:
            raise self._unfit(f"cannot be read ({reason_of(error)})", "check its path") from error
        self._sessions: dict[int, Any] = {}
        self._opening = Lock()
        session = self._session()
        metadata = session.get_modelmeta().custom_metadata_map
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise self._unfit(f"is a model for the task {task!r}, which gives no upright boxes")
        self._read_input(session, metadata)
        output = self._run(np.full((1, *self._canvas(self._size), 3), PADDING, np.uint8))[0]
        self._read_output(output, metadata, task)

    def _unfit(self, cause: str, remedy: str = "export a YOLO detector as ONNX") -> BadValueError:
        return BadValueError(f"the detector {self.name} {cause}: {remedy}")

    def _session(self) -> Any:
        """Return a session with the calling thread's share of the cores, which a session fixes."""
        gpu = GPU in onnxruntime.get_available_providers() and torch.cuda.is_available()
        threads = 1 if gpu else torch.get_num_threads()
        with self._opening:
            if threads not in self._sessions:
                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = threads
                options.log_severity_level = 4  # errors are raised, so they need no printing
                options.add_session_config_entry("session.intra_op.allow_spinning", "0")
                try:
                    self._sessions[threads] = onnxruntime.InferenceSession(
                        self.name, options, [GPU, CPU] if gpu else [CPU], enable_fallback=False
                    )
                except Exception as error:  # onnxruntime's errors share no base
                    cause = f"is not an ONNX model that loads ({_first_line(error)})"
                    raise self._unfit(cause, "export it again") from error
            return self._sessions[threads]

    def _read_input(self, session: Any, metadata: dict[str, str]) -> None:
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in PIXEL_TYPES:
            raise self._unfit("does not take one batch of images as floats")
        batch, channels, height, width = (_count(size) for size in inputs[0].shape)
        if channels not in (3, None):
            raise self._unfit(f"takes {inputs[0].shape}, and not batch × RGB × height × width")
        self._input, self._pixel_type = inputs[0].name, PIXEL_TYPES[inputs[0].type]
        self._output = session.get_outputs()[0].name
        match _literal(metadata, "imgsz"):
            case [int(tall), int(wide)]:
                self._size = height or tall, width or wide
            case _:
                self._size = height or SIDE, width or SIDE
        self._any_size = not height and not width
        self._stride = max(_count(_literal(metadata, "stride")) or STRIDE, STRIDE)
        # A graph with suppression in it loops over the batch that it was exported with.
        match _literal(metadata, "args"):
            case {"nms": True}:
                batch = batch or _count(_literal(metadata, "batch"))
        self._fixed_batch = batch
        self.batch = batch or (GPU_BATCH if GPU in session.get_providers() else 1)

    def _read_output(self, output: np.ndarray, metadata: dict[str, str], task: str) -> None:
        """Tell the layout, and with it the classes, from the metadata and one frame's output."""
        unknown = self._unfit(f"gives {list(output.shape)} for a frame, which is no YOLO layout")
        if output.ndim != 2:
            raise unknown
        names = _class_names(metadata)
        rows, columns = output.shape
        more = self._further_values(metadata, task)
        stated = _literal(metadata, "end2end") is True
        match _literal(metadata, "args"):
            case {"nms": True}:
                stated = True
        # With one class, classic rows have six values too, but their last is no whole number.
        whole = columns >= 6 and np.array_equal(output[:, 5], output[:, 5].round())
        classic = len(names) == 1 and "task" not in metadata and rows > 1000
        self._decode: Callable[[np.ndarray], Objects]
        if columns == 6 + more and (stated or (whole and not classic)):
            if not names:
                raise self._unfit("does not name its classes", "add `names` to its metadata")
            count, self._decode = len(names), _finished
        elif (rows == 4 + len(names) + more) if names else (4 + more < rows < columns):
            count = rows - 4 - more
            self._decode = lambda found: _suppressed(found[:4].T, found[4 : 4 + count].T)
        elif (columns == 5 + len(names) + more) if names else (5 + more < columns < rows):
            count = columns - 5 - more
            self._decode = lambda found: _suppressed(
                found[:, :4], found[:, 4:5] * found[:, 5 : 5 + count]
            )
        else:
            raise unknown
        self.classes = names or tuple(f"class {number}" for number in range(count))

    def _further_values(self, metadata: dict[str, str], task: str) -> int:
        """Count the key points' values or the mask coefficients that follow a box's own."""
        match _literal(metadata, "kpt_shape"), [out.shape for out in self._session().get_outputs()]:
            case [int(points), int(values)], _ if task == "pose":
                return points * values
            case _, [_, [_, int(masks), _, _]]:
                return masks
        return 0

    def _fitted(self, shape: Sequence[int]) -> tuple[int, int]:
        scale = min(self._size[0] / shape[0], self._size[1] / shape[1])
        return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)

    def _canvas(self, fitted: tuple[int, int]) -> tuple[int, int]:
        """Return the input size. A file that takes any size gets the least padding that it can."""
        if not self._any_size:
            return self._size
        height, width = (math.ceil(side / self._stride) * self._stride for side in fitted)
        return height, width

    def _run(self, images: np.ndarray) -> np.ndarray:
        count, height, width, _ = images.shape
        pixels = np.zeros((self._fixed_batch or count, 3, height, width), self._pixel_type)
        np.divide(images.transpose(0, 3, 1, 2), np.float32(255), out=pixels[:count])
        session = self._session()
        try:
            [output] = session.run([self._output], {self._input: pixels})
        except Exception as error:  # onnxruntime's errors share no base
            raise self._unfit(f"does not run ({_first_line(error)})") from error
        if np.shape(output)[:1] != pixels.shape[:1]:
            raise self._unfit(f"gives {list(np.shape(output))}, which is no YOLO layout")
        return np.asarray(output[:count], np.float32)

    def __call__(self, frames: Sequence[np.ndarray]) -> list[Detections]:
        found: dict[int, Detections] = {}
        by_size = map_reduce(range(len(frames)), lambda index: self._fitted(frames[index].shape))
        for size, indices in by_size.items():
            for batch in chunked(indices, self.batch):
                detections = self._detect([frames[index] for index in batch], size)
                found.update(zip(batch, detections, strict=True))
        return [found[index] for index in range(len(frames))]

    def _detect(self, frames: list[np.ndarray], size: tuple[int, int]) -> list[Detections]:
        (height, width), canvas = size, self._canvas(size)
        top, left = (canvas[0] - height) // 2, (canvas[1] - width) // 2
        images = np.full((len(frames), *canvas, 3), PADDING, np.uint8)
        for image, frame in zip(images, frames, strict=True):
            image[top : top + height, left : left + width] = _resized(frame, size)
        detections = []
        for corners, scores, classes in map(self._decode, self._run(images)):
            if not ((classes >= 0) & (classes < len(self.classes))).all():
                raise self._unfit("finds a class that its `names` lack", "export it again")
            shares = (corners - [left, top, left, top]) / [width, height, width, height]
            detections.append(best_detections(corners=shares, scores=scores, classes=classes))
        return detections


def _resized(frame: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize bilinearly with no smoothing, which is how YOLO models see images in training."""
    if frame.shape[:2] == size:
        return frame
    pixels = torch.from_numpy(frame.copy())[None].permute(0, 3, 1, 2)
    return interpolate(pixels, size, mode="bilinear")[0].permute(1, 2, 0).numpy()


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
    match _literal(metadata, "names"):
        case list(names):
            return tuple(map(str, names))
        case dict(names):
            by_key = {str(key): str(name) for key, name in names.items()}
            return tuple(by_key.get(str(key), f"class {key}") for key in range(len(names)))
    return ()


def _literal(metadata: dict[str, str], key: str) -> object:
    """Return a value of the metadata, which exporters write as Python literals."""
    try:
        return ast.literal_eval(metadata[key])
    except (KeyError, SyntaxError, TypeError, ValueError):
        return None


def _count(size: object) -> int | None:
    return size if isinstance(size, int) and size > 0 else None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rpartition(" : ")[2].rstrip(".")
