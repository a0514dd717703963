"""An object's features: the mean of ResNet-18's third stage, and 3 × 3 cells of its second.

The last stage tells vehicles apart less well. The cells keep the object's shape and where its
edges are, from which a head learns to move its box.
"""

from collections.abc import Sequence
from functools import cache
from threading import Lock

import numpy as np
import torch
from PIL import Image

from framesift.models.devices import best_device, fast_precision, use_threads
from framesift.models.embedder import pixel_statistics, pretrained, speed_up_resnet
from framesift.models.names import SHORT_NAMES
from framesift.models.objects.geometry import SLACK, edges_of
from framesift.models.objects.head import LOOKS

SIDE, MARGIN, DIM = 64, 0.2, LOOKS + 9 * 128
CELL_SCALE = 0.47  # so that the cells together vary as much as the mean does
RECIPE = f"{SHORT_NAMES['resnet18']}, stages 3 and 2, {SIDE}x{SIDE}, margin {MARGIN}"
STAGES = ("conv1", "bn1", "act1", "maxpool", "layer1", "layer2")
BATCH = {"cpu": 64, "cuda": 2048}

_loading = Lock()


class CropEmbedder:
    def __init__(self) -> None:
        network = pretrained(SHORT_NAMES["resnet18"]).eval()
        speed_up_resnet(network)
        self._device = best_device()
        self._precision = fast_precision(self._device)
        self._mean, self._std = pixel_statistics(network.pretrained_cfg, self._device)
        network.to(self._device, self._precision, memory_format=torch.channels_last)
        self._to_second = torch.nn.Sequential(*(getattr(network, stage) for stage in STAGES))
        self._third = network.layer3

    def __call__(
        self, frames: Sequence[np.ndarray], boxes: Sequence[np.ndarray]
    ) -> list[np.ndarray]:
        """Return for each frame a row of float16 for each of its boxes."""
        crops = [crop for pair in zip(frames, boxes, strict=True) for crop in crops_of(*pair)]
        features, step = np.empty((len(crops), DIM), np.float16), BATCH[self._device]
        for start in range(0, len(crops), step):
            features[start : start + step] = self._forward(crops[start : start + step])
        return np.split(features, np.cumsum(list(map(len, boxes)))[:-1])

    @torch.inference_mode()
    def _forward(self, crops: list[np.ndarray]) -> np.ndarray:
        # Each new batch size costs a set of compiled kernels, so the sizes are kept few.
        padded = np.stack(crops + crops[:1] * (-len(crops) % 4))
        pixels = torch.from_numpy(padded).to(self._device).permute(0, 3, 1, 2).float()
        second = self._to_second(pixels.sub_(self._mean).div_(self._std).to(self._precision))
        cells = torch.nn.functional.avg_pool2d(second.float(), 4, stride=2).flatten(1)
        features = torch.hstack([self._third(second).float().mean(dim=(2, 3)), CELL_SCALE * cells])
        return features[: len(crops)].half().cpu().numpy()


def crops_of(frame: np.ndarray, boxes: np.ndarray) -> list[np.ndarray]:
    """Cut each box out with its margin, squeezed to a square. Beyond the frame it is black."""
    image, margins = Image.fromarray(frame), MARGIN * boxes[:, 2:] + SLACK
    areas = (edges_of(boxes) + np.hstack([-margins, margins])) * np.tile(image.size, 2)
    around = np.hstack([np.floor(areas[:, :2]), np.ceil(areas[:, 2:])])
    within = areas - np.tile(around[:, :2], 2)
    return [
        np.asarray(image.crop(whole).resize((SIDE, SIDE), Image.Resampling.BILINEAR, part, 2))
        for whole, part in zip(around.tolist(), within.tolist(), strict=True)
    ]


def load_crop_embedder(threads: int | None) -> CropEmbedder:
    """Return this process's one copy. `threads` limits the calling thread alone."""
    use_threads(threads)
    with _loading:
        return _cached()


_cached = cache(CropEmbedder)
