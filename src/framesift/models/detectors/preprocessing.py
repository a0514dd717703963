"""Turn frames into a network's input as its image processor says, without the processor's cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from PIL.Image import Resampling

from framesift.models.detectors.batches import Size, resized

STRIDE = 32  # of the coarsest feature map


@dataclass(frozen=True)
class Preprocessing:
    limits: dict[str, int]  # the processor's `size`, or nothing if it does not resize
    most_pixels: float
    canvas: Size | None  # what every frame is padded to, at its right and bottom
    mode: str
    scale: torch.Tensor  # by channel, from bytes
    shift: torch.Tensor

    @classmethod
    def of(cls, processor: Any, *, most_pixels: float, device: str) -> "Preprocessing":
        mean, std = torch.zeros(3), torch.ones(3)
        if processor.do_normalize:
            mean, std = (
                mean + torch.tensor(processor.image_mean),
                std * torch.tensor(processor.image_std),
            )
        pad = getattr(processor, "do_pad", False) and getattr(processor, "pad_size", None)
        return cls(
            limits=dict(processor.size) if processor.do_resize else {},
            most_pixels=most_pixels,
            canvas=(pad["height"], pad["width"]) if pad else None,
            mode="bicubic" if processor.resample == Resampling.BICUBIC else "bilinear",
            scale=((processor.rescale_factor if processor.do_rescale else 1) / std).to(device),
            shift=(-mean / std).to(device),
        )

    @property
    def fixed_size(self) -> Size | None:
        """Return the size that every frame is stretched to, if there is one."""
        return (self.limits["height"], self.limits["width"]) if "height" in self.limits else None

    def fitted(self, shape: Size) -> Size:
        if self.fixed_size:
            return self.fixed_size
        height, width = shape
        edges = {"shortest_edge": min(shape), "longest_edge": max(shape)}
        edges |= {"max_height": height, "max_width": width}
        scale = min((limit / edges[edge] for edge, limit in self.limits.items()), default=1)
        if self.canvas:
            scale = min(scale, self.canvas[0] / height, self.canvas[1] / width)
        else:
            scale = min(scale, math.sqrt(self.most_pixels / (height * width)))
        # A side that the stride does not divide shifts the boxes along it.
        step = 1 if self.canvas else STRIDE
        height, width = (max(round(side * scale / step), 1) * step for side in shape)
        return height, width

    def inputs(self, frames: Sequence[np.ndarray], size: Size) -> dict[str, torch.Tensor]:
        images = [resized(frame, size, antialias=True, mode=self.mode) for frame in frames]
        pixels = torch.from_numpy(np.stack(images)).to(self.scale.device).float()
        # Whole rows at a time, since arithmetic along an axis of three is not vectorised.
        pixels.flatten(2).mul_(self.scale.repeat(size[1])).add_(self.shift.repeat(size[1]))
        pixels = pixels.permute(0, 3, 1, 2)
        if not self.canvas:
            return {"pixel_values": pixels}
        padding = 0, self.canvas[1] - size[1], 0, self.canvas[0] - size[0]
        mask = torch.ones_like(pixels[:, 0], dtype=torch.int64)
        return {
            "pixel_values": torch.nn.functional.pad(pixels, padding),
            "pixel_mask": torch.nn.functional.pad(mask, padding),
        }
