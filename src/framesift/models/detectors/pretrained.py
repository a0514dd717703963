"""An object detector that transformers loads: DETR, RT-DETR, D-FINE, YOLOS and their kin."""

import hashlib
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from framesift.errors import BadValueError
from framesift.models.detectors.acceleration import accelerated, probe_image
from framesift.models.detectors.batches import GPU_BATCH, Size, detect_in_batches
from framesift.models.detectors.checkpoints import read_checkpoint
from framesift.models.detectors.detections import (
    LEAST_SCORE,
    Detections,
    best_detections,
    first_line,
)
from framesift.models.detectors.names import DEFAULT_DETECTOR
from framesift.models.detectors.preprocessing import Preprocessing
from framesift.models.detectors.quantisation import has_fast_integers, quantise_resnet
from framesift.models.devices import best_device

# At 640 × 360 DETR misses small objects, and its own 1333 × 750 takes over twice as long.
DETR_PIXELS = 896 * 512
PROBE_SIDE = 256
CALIBRATION_SIZE = 384, 384


class PretrainedDetector:
    def __init__(self, name: str) -> None:
        self.name = name
        network, self._processor = read_checkpoint(name)
        config = network.config
        digest = hashlib.sha256()
        for tensor in network.state_dict().values():
            digest.update(tensor.contiguous().view(-1).view(torch.uint8).numpy().data)
        self.weights = digest.hexdigest()[:16]
        self.classes = tuple(
            str(config.id2label.get(number, f"class {number}"))
            for number in range(config.num_labels)
        )
        self._device = best_device()
        self.batch = GPU_BATCH if self._device == "cuda" else 1
        try:
            self._preprocessing = Preprocessing.of(
                self._processor,
                most_pixels=DETR_PIXELS if config.model_type == "detr" else math.inf,
                device=self._device,
            )
            self._prepare(network.to(self._device))
        except Exception as error:  # a model's own code may raise anything
            raise BadValueError(
                f"the detector {name} does not run on a frame ({first_line(error)}): use another"
            ) from error

    def _prepare(self, network: Any) -> None:
        image, preprocessing = probe_image(PROBE_SIDE), self._preprocessing
        size = (PROBE_SIDE, PROBE_SIDE)
        if preprocessing.fixed_size or preprocessing.canvas:
            size = self.input_size(size)
        probe = preprocessing.inputs([image], size)
        self._network, self._precision = accelerated(
            network, lambda form, precision: self._forward(form, precision, probe), self._device
        )
        # Only these weights are known to keep their accuracy in 8 bits.
        folded = self._network is not network
        if (
            self.name == DEFAULT_DETECTOR
            and folded
            and self._device == "cpu"
            and has_fast_integers()
        ):
            pixels = preprocessing.inputs([image], CALIBRATION_SIZE)["pixel_values"]
            quantise_resnet(self._network.model.backbone.model, pixels)

    @torch.inference_mode()
    def _forward(
        self, network: Any, precision: torch.dtype, inputs: dict[str, torch.Tensor]
    ) -> Any:
        with torch.autocast(self._device, precision, precision != torch.float32):
            return network(**inputs)

    def input_size(self, shape: Size) -> Size:
        """Return the height and width at which the network sees a frame of that shape."""
        return self._preprocessing.fitted(shape)

    def __call__(self, frames: Sequence[np.ndarray]) -> list[Detections]:
        return detect_in_batches(
            frames, fitted=self.input_size, batch=self.batch, detect=self._detect
        )

    def _detect(self, frames: list[np.ndarray], size: Size) -> list[Detections]:
        inputs = self._preprocessing.inputs(frames, size)
        outputs = self._forward(self._network, self._precision, inputs)
        # A processor that pads also gives the boxes to train on as shares of the padded image.
        height, width = inputs["pixel_values"].shape[2:]
        # The processor knows whether the scores are a softmax or sigmoids.
        results = self._processor.post_process_object_detection(
            outputs, threshold=LEAST_SCORE, target_sizes=[(height, width)] * len(frames)
        )
        return [
            best_detections(
                corners=result["boxes"].cpu().numpy() / np.tile(size[::-1], 2),
                scores=result["scores"].cpu().numpy(),
                classes=result["labels"].cpu().numpy(),
            )
            for result in results
        ]
