"""Make a detector faster: batch norms folded, channels last, and 16 bits where they do no harm."""

import re
from collections.abc import Callable
from copy import deepcopy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from framesift.models.devices import fast_precision

# Between the outputs of the fast network and of the plain one, by its bits. Folding is exact
# unless the modules run in another order than they are declared in. DETR has 0.998 in bfloat16.
LEAST_COSINE = {32: 0.9999, 16: 0.99}
FROZEN_EPSILON = 1e-5  # which transformers' frozen batch norms do not state
# These stay in float32. In bfloat16, a box in the right half of a frame moves by 1/256 at a time.
HEADS = re.compile("bbox|class|score")


def accelerated(
    network: Any, probe: Callable[[Any, torch.dtype], Any], device: str
) -> tuple[Any, torch.dtype]:
    """Return the fastest form of a network that agrees with it on a probe, and its precision."""
    exact = _summary(probe(network, torch.float32))
    chosen = network, torch.float32
    for precision in dict.fromkeys([torch.float32, fast_precision(device)]):
        fast = deepcopy(network)
        try:
            _fold_batch_norms(fast)
            _cast(fast.to(memory_format=torch.channels_last), precision)
            found = _summary(probe(fast, precision))
        except RuntimeError:  # an operator lacks this precision or layout
            break
        if not torch.cosine_similarity(exact, found, dim=0) >= LEAST_COSINE[precision.itemsize * 8]:
            break
        chosen = fast, precision
    return chosen


def probe_image(side: int) -> np.ndarray:
    """Return rectangles of all sizes over one another, which have the statistics of photographs."""
    rng = np.random.default_rng(0)
    image = np.zeros((side, side, 3), np.uint8)
    for radius in np.sort(2 / np.sqrt(rng.uniform(1e-4, 1, side**2 // 20)))[::-1]:
        y, x = rng.integers(side, size=2)
        tall, wide = (radius * rng.uniform(0.5, 1.5, 2)).astype(int)
        colour = rng.uniform(0, 255) + rng.normal(0, 30, 3)
        image[max(y - tall, 0) : y + tall, max(x - wide, 0) : x + wide] = colour.clip(0, 255)
    return image


def _summary(outputs: Any) -> torch.Tensor:
    """Return logits and boxes, standardised and sorted: near ties reorder some models' queries."""
    parts = (part[0].float().sort(dim=0).values for part in (outputs.logits, outputs.pred_boxes))
    return torch.cat([nn.functional.normalize((p - p.mean()).flatten(), dim=0) for p in parts])


def _fold_batch_norms(network: Any) -> None:
    """Fold each batch norm into the convolution that is declared before it."""
    for module in list(network.modules()):
        for (_, conv), (name, norm) in pairwise(list(module.named_children())):
            frozen = type(norm).__name__.endswith("FrozenBatchNorm2d")
            if type(conv) is nn.Conv2d and (frozen or type(norm) is nn.BatchNorm2d):
                conv.weight, conv.bias = fuse_conv_bn_weights(
                    conv.weight,
                    conv.bias,
                    norm.running_mean,
                    norm.running_var,
                    getattr(norm, "eps", FROZEN_EPSILON),
                    norm.weight,
                    norm.bias,
                )
                setattr(module, name, nn.Identity())


def _cast(network: Any, precision: torch.dtype) -> None:
    """Cast once the weights that autocast would cast in every pass."""
    for name, module in list(network.named_modules(remove_duplicate=False)):
        if isinstance(module, nn.Linear) and HEADS.search(name):
            network.set_submodule(name, _InFloat32(module))
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear | nn.Conv2d) and not HEADS.search(name):
            module.to(precision)


class _InFloat32(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        with torch.autocast(rows.device.type, enabled=False):
            return self.layer(rows.float())
