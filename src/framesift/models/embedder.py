"""A pretrained timm network that turns frames into features."""

import hashlib
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch

from framesift.errors import BadValueError, ServiceError
from framesift.models import resnet
from framesift.models.devices import best_device, fast_precision, use_threads
from framesift.models.memory import keep_freed_memory
from framesift.models.names import SHORT_NAMES, SIDES

FAITHFUL = 0.999  # the least cosine between features in 16 bits and in 32
BATCH = {"cpu": 8, "cuda": 128}  # on a CPU, a small batch stays in the cache

_loading = Lock()


class Embedder:
    def __init__(self, name: str) -> None:
        keep_freed_memory()
        self.name = name
        if name == resnet.NAME:
            weights = resnet.downloaded_weights() or pretrained(name).state_dict()
            network: Any = resnet.ResNet18(weights)
            config: Any = resnet.CONFIG
        else:
            network = pretrained(name).eval()
            weights, config = network.state_dict(), network.pretrained_cfg
        digest = hashlib.sha256()
        for tensor in weights.values():
            digest.update(tensor.contiguous().view(-1).view(torch.uint8).numpy().data)
        self.weights = digest.hexdigest()[:16]
        self.side: int = SIDES.get(name) or config["input_size"][-1]
        self.preprocessing = f"whole frame, area, {self.side}x{self.side}"
        self._device = best_device()
        self.batch = BATCH[self._device]
        self._network = network.to(self._device, memory_format=torch.channels_last)
        self._mean, self._std = pixel_statistics(config, self._device)
        # Some networks lose too much in 16 bits, MobileNet among them. A probe tells which.
        tiles = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
        cell = np.arange(self.side) * 8 // self.side
        probe = np.ascontiguousarray(tiles[:, cell][:, :, cell])
        exact = self._forward(probe, torch.float32)
        fast = fast_precision(self._device)
        agreement = torch.cosine_similarity(exact, self._forward(probe, fast)).item()
        self._precision = fast if agreement >= FAITHFUL else torch.float32
        self.dim = exact.shape[1]
        if name == resnet.NAME:  # it has only convolutions, whose weights autocast would convert
            self._network.to(self._precision)

    @torch.inference_mode()
    def _forward(self, frames: np.ndarray, precision: torch.dtype) -> torch.Tensor:
        pixels = torch.from_numpy(frames).to(self._device).permute(0, 3, 1, 2).float()
        pixels.sub_(self._mean).div_(self._std)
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
    use_threads(threads)
    with _loading:
        return _cached(name)


_cached = lru_cache(maxsize=1)(Embedder)


def pixel_statistics(config: Any, device: str) -> list[torch.Tensor]:
    """Return the mean and the spread of the bytes that a network expects, by channel."""
    return [
        255 * torch.tensor(config[key], device=device)[:, None, None] for key in ("mean", "std")
    ]


def pretrained(name: str, classes: int = 0) -> Any:
    import timm

    if ":" not in name and not timm.is_model(name):
        raise BadValueError(
            f"there is no embedder {name!r}: use {', '.join(SHORT_NAMES)}, a timm model's name, "
            "or the folder of a model that timm saved"
        )
    options: dict[str, Any] = {"img_size": SIDES[name]} if name == SHORT_NAMES["dinov2"] else {}
    try:
        return timm.create_model(name, pretrained=True, num_classes=classes, **options)
    except Exception as error:  # the hub's client, timm and safetensors share no base
        cause = str(error).strip().partition("\n")[0]
        raise ServiceError(f"the weights of {name} could not be loaded: {cause}") from error
