"""Frames of any sizes, as batches of one input size."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from more_itertools import chunked, map_reduce
from torch.nn.functional import interpolate

from framesift.models.detectors.detections import Detections

GPU_BATCH = 16

Size = tuple[int, int]  # height, width


def detect_in_batches(
    frames: Sequence[np.ndarray],
    *,
    fitted: Callable[[Size], Size],
    batch: int,
    detect: Callable[[list[np.ndarray], Size], list[Detections]],
) -> list[Detections]:
    """Group the frames by their `fitted` size, and return the detections in the frames' order."""
    found: dict[int, Detections] = {}
    by_size = map_reduce(range(len(frames)), lambda index: fitted(frames[index].shape[:2]))
    for size, indices in by_size.items():
        for part in chunked(indices, batch):
            found.update(zip(part, detect([frames[index] for index in part], size), strict=True))
    return [found[index] for index in range(len(frames))]


def resized(
    frame: np.ndarray, size: Size, *, antialias: bool, mode: str = "bilinear"
) -> np.ndarray:
    if frame.shape[:2] == size:
        return frame
    pixels = torch.from_numpy(frame.copy())[None].permute(0, 3, 1, 2)
    return interpolate(pixels, size, mode=mode, antialias=antialias)[0].permute(1, 2, 0).numpy()
