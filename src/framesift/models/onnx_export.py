"""One ONNX graph from a frame's pixels to its class."""

import logging
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from framesift.models.embedder import pixel_statistics
from framesift.models.head import FADING, Head
from framesift.models.model_files import WHOLE_FRAME, Notes
from framesift.models.names import SIDES

OPSET = 18
OUTPUTS = ["probabilities", "class", "unfamiliar"]


class Pipeline(nn.Module):
    """With no head, the network's outputs are the logits."""

    def __init__(self, network: Any, head: Head | None, notes: Notes) -> None:
        super().__init__()
        self.network, self.classes = network, list(dict.fromkeys(notes.classes))
        self.side: int = SIDES.get(notes.network) or network.pretrained_cfg["input_size"][-1]
        self.mean, self.std = pixel_statistics(network.pretrained_cfg, "cpu")
        self.head = {key: torch.tensor(at) for key, at in (head.arrays() if head else {}).items()}
        self.merging = torch.tensor(np.equal.outer(notes.classes, self.classes)).float()

    def forward(self, pixels: Tensor, crop: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        down = self._squeezing(pixels.shape[1], crop[1], crop[3])
        across = self._squeezing(pixels.shape[2], crop[0], crop[2])
        squares = down @ pixels.permute(0, 3, 1, 2).float() @ across.T
        logits = outputs = self.network((squares - self.mean) / self.std)
        is_unfamiliar = torch.zeros_like(outputs[:, 0], dtype=torch.bool)
        if head := self.head:
            rows = outputs - head["centre"]
            rows = rows * (head["norm"][0] * rows.square().sum(1, True) + head["norm"][1]).rsqrt()
            logits = rows @ head["weight"] + head["bias"]
            if "landmarks" in head:
                near = (-_distances(rows, head["landmarks"])).exp()
                logits = logits + near @ head["landmark_weight"]
            if "examples" in head:
                excess = _distances(rows, head["examples"]).amin(1) / head["reach"]
                logits, is_unfamiliar = logits / excess.clamp(min=1)[:, None] ** FADING, excess > 1
        probabilities = logits.softmax(1) @ self.merging
        return probabilities, probabilities.argmax(1), is_unfamiliar

    def _squeezing(self, length: int, start: Tensor, share: Tensor) -> Tensor:
        """Return side × length weights. Each output is the mean of the pixels that it covers."""
        pixels = torch.arange(length).float()
        step = share * length / self.side
        centres = start * length + (torch.arange(self.side)[:, None] + 0.5) * step
        half = step.clamp(min=1) / 2  # so that enlarging is bilinear
        covered = (centres + half).minimum(pixels + 1) - (centres - half).maximum(pixels)
        return covered.clamp(min=0) / covered.clamp(min=0).sum(1, True)


def _distances(rows: Tensor, others: Tensor) -> Tensor:
    return rows.square().sum(1, True) + others.square().sum(1) - 2 * rows @ others.T


def onnx_bytes(network: Any, head: Head | None, notes: Notes, producer: str) -> bytes:
    pipeline = Pipeline(network, head, notes).eval()
    has_crop = isinstance(notes.crop, tuple)
    crop = np.array(notes.crop if has_crop else WHOLE_FRAME, np.float32)
    logger = logging.getLogger("torch.onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                pipeline,
                (torch.zeros(2, 240, 320, 3, dtype=torch.uint8), torch.tensor(crop)),
                input_names=["pixels", "crop"],
                output_names=OUTPUTS,
                dynamic_shapes=({0: "frames", 1: "height", 2: "width"}, None),
                opset_version=OPSET,
                verbose=False,
            )
    finally:
        logger.setLevel(level)
    assert program
    model = program.model_proto
    model.producer_name = producer
    model.graph.initializer.append(onnx.numpy_helper.from_array(crop, "crop"))
    if not has_crop:  # a model that has one keeps it as an input with a default
        del model.graph.input[1]
    for node in model.graph.node:  # these hold the paths of the source files
        del node.metadata_props[:]
    merged = replace(notes, classes=pipeline.classes, network=notes.network.rpartition("/")[2])
    onnx.helper.set_model_props(model, merged.metadata() | {"side": str(pipeline.side)})
    return bytes(model.SerializeToString())
