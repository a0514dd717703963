"""A YOLO detector in an ONNX file, on onnxruntime."""

import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from framesift.errors import BadValueError, reason_of
from framesift.models.detectors.batches import GPU_BATCH, Size, detect_in_batches, resized
from framesift.models.detectors.detections import Detections, best_detections, first_line
from framesift.models.detectors.sessions import GPU, Sessions
from framesift.models.detectors.yolo_layouts import has_nms, layout_of, literal

SIDE = 640  # of a file that takes any size and does not say what it was trained at
STRIDE = 32
PADDING = 114  # the grey that YOLO models are trained with
PIXEL_TYPES = {"tensor(float)": np.float32, "tensor(float16)": np.float16}


class YoloDetector:
    def __init__(self, name: str) -> None:
        self.name = name
        try:
            with Path(name).open("rb") as file:
                self.weights = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        except OSError as error:
            raise self._unfit(f"cannot be read ({reason_of(error)})", "check its path") from error
        self._sessions = Sessions(name)
        try:
            session = self._sessions.current()
        except Exception as error:  # onnxruntime's errors share no base
            cause = f"is not an ONNX model that loads ({first_line(error)})"
            raise self._unfit(cause, "export it again") from error
        metadata = session.get_modelmeta().custom_metadata_map
        if (task := metadata.get("task", "detect")) not in ("detect", "segment", "pose"):
            raise self._unfit(f"is a model for the task {task!r}, which gives no upright boxes")
        self._read_input(session, metadata)
        output = self._run(np.full((1, *self._canvas(self._size), 3), PADDING, np.uint8))[0]
        layout = layout_of(output, metadata, [out.shape for out in session.get_outputs()])
        if layout is None:
            raise self._unfit(f"gives {list(output.shape)} for a frame, which is no YOLO layout")
        if not layout.classes:
            raise self._unfit("does not name its classes", "add `names` to its metadata")
        self.classes, self._decode = layout.classes, layout.decode

    def _unfit(self, cause: str, remedy: str = "export a YOLO detector as ONNX") -> BadValueError:
        return BadValueError(f"the detector {self.name} {cause}: {remedy}")

    def _read_input(self, session: Any, metadata: dict[str, str]) -> None:
        inputs = session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4 or inputs[0].type not in PIXEL_TYPES:
            raise self._unfit("does not take one batch of images as floats")
        batch, channels, height, width = (_count(size) for size in inputs[0].shape)
        if channels not in (3, None):
            raise self._unfit(f"takes {inputs[0].shape}, and not batch × RGB × height × width")
        self._input, self._pixel_type = inputs[0].name, PIXEL_TYPES[inputs[0].type]
        self._output = session.get_outputs()[0].name
        match literal(metadata, "imgsz"):
            case [int(tall), int(wide)]:
                self._size = height or tall, width or wide
            case _:
                self._size = height or SIDE, width or SIDE
        self._any_size = not height and not width
        self._stride = max(_count(literal(metadata, "stride")) or STRIDE, STRIDE)
        # A graph with suppression in it loops over the batch that it was exported with.
        if has_nms(metadata):
            batch = batch or _count(literal(metadata, "batch"))
        self._fixed_batch = batch
        self.batch = batch or (GPU_BATCH if GPU in session.get_providers() else 1)

    def _fitted(self, shape: Size) -> Size:
        scale = min(self._size[0] / shape[0], self._size[1] / shape[1])
        return max(round(shape[0] * scale), 1), max(round(shape[1] * scale), 1)

    def _canvas(self, fitted: Size) -> Size:
        """Return the input size. A file that takes any size gets the least padding that it can."""
        if not self._any_size:
            return self._size
        height, width = (math.ceil(side / self._stride) * self._stride for side in fitted)
        return height, width

    def _run(self, images: np.ndarray) -> np.ndarray:
        count, height, width, _ = images.shape
        pixels = np.zeros((self._fixed_batch or count, 3, height, width), self._pixel_type)
        np.divide(images.transpose(0, 3, 1, 2), np.float32(255), out=pixels[:count])
        try:
            [output] = self._sessions.current().run([self._output], {self._input: pixels})
        except Exception as error:  # onnxruntime's errors share no base
            raise self._unfit(f"does not run ({first_line(error)})") from error
        if np.shape(output)[:1] != pixels.shape[:1]:
            raise self._unfit(f"gives {list(np.shape(output))}, which is no YOLO layout")
        return np.asarray(output[:count], np.float32)

    def __call__(self, frames: Sequence[np.ndarray]) -> list[Detections]:
        return detect_in_batches(frames, fitted=self._fitted, batch=self.batch, detect=self._detect)

    def _detect(self, frames: list[np.ndarray], size: Size) -> list[Detections]:
        (height, width), canvas = size, self._canvas(size)
        top, left = (canvas[0] - height) // 2, (canvas[1] - width) // 2
        images = np.full((len(frames), *canvas, 3), PADDING, np.uint8)
        for image, frame in zip(images, frames, strict=True):
            # YOLO models are trained on images resized with no smoothing.
            image[top : top + height, left : left + width] = resized(frame, size, antialias=False)
        detections = []
        for corners, scores, classes in map(self._decode, self._run(images)):
            if not ((classes >= 0) & (classes < len(self.classes))).all():
                raise self._unfit("finds a class that its `names` lack", "export it again")
            shares = (corners - [left, top, left, top]) / [width, height, width, height]
            detections.append(best_detections(corners=shares, scores=scores, classes=classes))
        return detections


def _count(size: object) -> int | None:
    return size if isinstance(size, int) and size > 0 else None
