"""The default network, run straight from its weights.

Importing timm takes as long as importing torch, and longer than a small ingest.
"""

from collections.abc import Iterator
from pathlib import Path

import torch
from huggingface_hub import try_to_load_from_cache
from safetensors.torch import load_file
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from framesift.models.names import SHORT_NAMES

NAME = SHORT_NAMES["resnet18"]
CONFIG = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
BLOCKS = [f"layer{layer}.{block}." for layer in (1, 2, 3, 4) for block in (0, 1)]
NORM = ("weight", "bias", "running_mean", "running_var", "num_batches_tracked")


def downloaded_weights() -> dict[str, torch.Tensor] | None:
    """Return what timm's `state_dict()` holds, in its order, if timm has fetched it before."""
    path = try_to_load_from_cache(f"timm/{NAME}", "model.safetensors")
    if not isinstance(path, str):
        return None
    saved = load_file(Path(path))
    keys = [[f"{conv}.weight", *(f"{norm}.{key}" for key in NORM)] for conv, norm in _layers()]
    return {key: saved[key] for layer in keys for key in layer}


class ResNet18(torch.nn.Module):
    """Each batch norm is folded into the convolution before it."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self._places = {conv: place for place, (conv, _) in enumerate(_layers())}
        self.kernels, self.biases = torch.nn.ParameterList(), torch.nn.ParameterList()
        for conv, norm in _layers():
            gain, shift, mean, variance, _ = (weights[f"{norm}.{key}"] for key in NORM)
            kernel, bias = fuse_conv_bn_weights(
                weights[f"{conv}.weight"], None, mean, variance, 1e-5, gain, shift
            )
            self.kernels.append(kernel)
            self.biases.append(bias)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = functional.max_pool2d(self._convolve("conv1", x, 2), 3, 2, 1).relu_()
        for block in BLOCKS:
            halves = f"{block}downsample.0" in self._places
            shortcut = self._convolve(f"{block}downsample.0", x, 2) if halves else x
            x = self._convolve(f"{block}conv1", x, 2 if halves else 1).relu_()
            x = self._convolve(f"{block}conv2", x, 1).add_(shortcut).relu_()
        return x.float().mean((2, 3))

    def _convolve(self, name: str, x: torch.Tensor, stride: int) -> torch.Tensor:
        kernel, bias = self.kernels[self._places[name]], self.biases[self._places[name]]
        return functional.conv2d(x, kernel, bias, stride, kernel.shape[-1] // 2)


def _layers() -> Iterator[tuple[str, str]]:
    """Yield the names of each convolution and of its batch norm."""
    yield "conv1", "bn1"
    for block in BLOCKS:
        yield f"{block}conv1", f"{block}bn1"
        yield f"{block}conv2", f"{block}bn2"
        if block.endswith(".0.") and block != BLOCKS[0]:
            yield f"{block}downsample.0", f"{block}downsample.1"
