"""Run the last three stages of a ResNet-50 in 8-bit integers, on onnxruntime.

With VNNI instructions that is twice as fast as bfloat16. The stem and the first stage stay as they
are: they hold faint detail, and rounding it is the largest source of error.

A value is scale × (byte − zero). Ranges come from a made-up image, not from the user's frames, so
that a frame's objects do not depend on which frames came first.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from onnx import NodeProto, TensorProto, helper, numpy_helper
from torch import nn

from framesift.models.detectors.sessions import Sessions

HEADROOM = 1.4  # real objects excite the deep layers more than the made-up image does
CONTRIB = "com.microsoft"  # the domain of onnxruntime's own operators


def has_fast_integers() -> bool:
    """Without VNNI, sums of byte products saturate in 16 bits, and are no faster."""
    flags = torch.cpu.get_capabilities()
    return bool(flags.get("avx512_vnni") or flags.get("avx_vnni"))


@torch.inference_mode()
def quantise_resnet(resnet: Any, pixels: torch.Tensor) -> None:
    """Change a timm ResNet with folded batch norms. Only its last feature map keeps its meaning."""
    stem = resnet.maxpool(resnet.conv1(pixels.to(resnet.conv1.weight.dtype)).relu())
    blocks = [*resnet.layer2, *resnet.layer3, *resnet.layer4]
    resnet.layer2 = _QuantisedBlocks(blocks, resnet.layer1(stem).float())
    resnet.layer3 = resnet.layer4 = nn.Identity()


class _QuantisedBlocks(nn.Module):
    def __init__(self, blocks: list[Any], sample: torch.Tensor) -> None:
        super().__init__()
        graph = _Graph()
        first = maps = graph.ranged(graph.node("Transpose", "bytes", perm=[0, 3, 1, 2]), sample)
        for block in blocks:
            inner = graph.conv(block.conv2, graph.conv(block.conv1, maps, relu=True), relu=True)
            if block.downsample is not None:
                maps = graph.conv(block.downsample[0], maps, relu=False)
            maps = graph.add_and_relu(graph.conv(block.conv3, inner, relu=False), maps)
        last = graph.node("Transpose", maps.name, perm=[0, 2, 3, 1])
        self._sessions = Sessions(graph.serialised("bytes", sample.shape[1], last))
        self._scales = first.scale, maps.scale

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        levels = maps.permute(0, 2, 3, 1).div(self._scales[0]).round_().clamp_(max=255)
        [found] = self._sessions.current().run(None, {"bytes": levels.byte().numpy()})
        return torch.from_numpy(found).permute(0, 3, 1, 2) * self._scales[1]


@dataclass(frozen=True)
class _Maps:
    """Feature maps in the graph."""

    name: str
    sample: torch.Tensor  # their values on the made-up image
    scale: float
    coding: tuple[str, str]  # the names of their scale and their zero

    @property
    def operands(self) -> tuple[str, str, str]:
        return self.name, *self.coding


class _Graph:
    """An ONNX graph being built. A ReLU needs no node: with a zero of 0, rounding clips."""

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: Any, kind: type) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value).astype(kind), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def ranged(self, name: str, sample: torch.Tensor) -> _Maps:
        low, high = min(sample.min().item(), 0) * HEADROOM, sample.max().item() * HEADROOM
        scale = (high - low) / 255
        coding = self.constant(scale, np.float32), self.constant(round(-low / scale), np.uint8)
        return _Maps(name=name, sample=sample, scale=scale, coding=coding)

    def conv(self, conv: Any, maps: _Maps, *, relu: bool) -> _Maps:
        weight, bias = conv.weight.float(), conv.bias.float()
        sample = nn.functional.conv2d(maps.sample, weight, bias, conv.stride, conv.padding)
        result = self.ranged("", sample.relu() if relu else sample)
        # The floor keeps the bias of a channel with next to no weights within 32 bits.
        steps = torch.maximum(weight.abs().amax((1, 2, 3)) / 127, bias.abs() / maps.scale / 2**30)
        steps = steps.clamp(min=1e-12)
        name = self.node(
            "QLinearConv",
            *maps.operands,
            self.constant((weight / steps[:, None, None, None]).round(), np.int8),
            self.constant(steps, np.float32),
            self.constant(0, np.int8),
            *result.coding,
            self.constant((bias / steps / maps.scale).round(), np.int32),
            strides=conv.stride,
            pads=conv.padding * 2,
        )
        return replace(result, name=name)

    def add_and_relu(self, first: _Maps, second: _Maps) -> _Maps:
        result = self.ranged("", (first.sample + second.sample).relu())
        operands = *first.operands, *second.operands, *result.coding
        return replace(result, name=self.node("QLinearAdd", *operands, domain=CONTRIB))

    def serialised(self, first: str, channels: int, last: str) -> bytes:
        shape = "batch", "height", "width", channels
        graph = helper.make_graph(
            self._nodes,
            "stages",
            [helper.make_tensor_value_info(first, TensorProto.UINT8, shape)],
            [helper.make_tensor_value_info(last, TensorProto.UINT8, None)],
            self._constants,
        )
        operators = helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)
        return helper.make_model(graph, ir_version=9, opset_imports=operators).SerializeToString()
