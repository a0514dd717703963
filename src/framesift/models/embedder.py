"""A pretrained timm network that turns frames into features."""

import hashlib
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import timm
import torch
from torchvision.transforms import v2

from framesift.errors import BadValueError, ServiceError
from framesift.models.devices import best_device, fast_precision, keep_freed_memory
from framesift.models.names import SHORT_NAMES

# DINOv2 was published at 518 pixels, which costs seven times as much.
SIDES = {SHORT_NAMES["dinov2"]: 224}
FAITHFUL = 0.999  # the least cosine between features in 16 bits and in 32
BATCH = {"cpu": 8, "cuda": 128}  # on a CPU, a small batch stays in the cache

_loading = Lock()


class Embedder:
    def __init__(self, name: str) -> None:
        keep_freed_memory()
        self.name = name
        network = _pretrained(name).eval()
        digest = hashlib.sha256()
        for tensor in network.state_dict().values():
            digest.update(tensor.contiguous().view(-1).view(torch.uint8).numpy().data)
        self.weights = digest.hexdigest()[:16]
        config = network.pretrained_cfg
        self.side: int = SIDES.get(name, config["input_size"][-1])
        self.preprocessing = f"whole frame, area, {self.side}x{self.side}"
        self._device = best_device()
        self.batch = BATCH[self._device]
        self._network = network.to(self._device, memory_format=torch.channels_last)
        self._transform = v2.Compose(
            [
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize(config["mean"], config["std"], inplace=True),
            ]
        )
        # Some networks lose too much in 16 bits, MobileNet among them. A probe tells which.
        tiles = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
        cell = np.arange(self.side) * 8 // self.side
        probe = np.ascontiguousarray(tiles[:, cell][:, :, cell])
        exact = self._forward(probe, torch.float32)
        fast = fast_precision(self._device)
        agreement = torch.cosine_similarity(exact, self._forward(probe, fast)).item()
        self._precision = fast if agreement >= FAITHFUL else torch.float32
        self.dim = exact.shape[1]

    @torch.inference_mode()
    def _forward(self, frames: np.ndarray, precision: torch.dtype) -> torch.Tensor:
        pixels = self._transform(torch.from_numpy(frames).to(self._device).permute(0, 3, 1, 2))
        with torch.autocast(self._device, precision, precision != torch.float32):
            return self._network(pixels).float()

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """Embed n × side × side × RGB bytes as n rows of float16."""
        features = self._forward(frames, self._precision).half()
        if not features.isfinite().all():
            raise BadValueError(f"the embedder {self.name} gives values past float16: use another")
        return features.cpu().numpy()


def load_embedder(name: str, threads: int | None = None) -> Embedder:
    """Return this process's one copy of a network, and set the calling thread's share of cores."""
    if threads:
        torch.set_num_threads(threads)
    with _loading:
        return _cached(name)


_cached = lru_cache(maxsize=1)(Embedder)


def _pretrained(name: str) -> Any:
    if ":" not in name and not timm.is_model(name):
        raise BadValueError(
            f"there is no embedder {name!r}: use {', '.join(SHORT_NAMES)}, a timm model's name, "
            "or the folder of a model that timm saved"
        )
    options: dict[str, Any] = {"img_size": SIDES[name]} if name in SIDES else {}
    try:
        return timm.create_model(name, pretrained=True, num_classes=0, **options)
    except Exception as error:  # the hub's client, timm and safetensors share no base
        cause = str(error).strip().partition("\n")[0]
        raise ServiceError(f"the weights of {name} could not be loaded: {cause}") from error
