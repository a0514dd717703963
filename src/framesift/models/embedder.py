"""A pretrained timm network that turns frames into features."""

import hashlib
from functools import lru_cache
from itertools import pairwise
from threading import Lock
from typing import Any

import numpy as np
import timm
import torch
from huggingface_hub import try_to_load_from_cache
from huggingface_hub.utils.tqdm import disable_progress_bars
from torch.nn.utils.fusion import fuse_conv_bn_eval

from framesift.errors import BadValueError, ServiceError
from framesift.models.devices import best_device, fast_precision, use_threads
from framesift.models.names import SHORT_NAMES, SIDES

LEAST_COSINE = 0.999  # between features in 16 bits and in 32
BATCH = {"cpu": 8, "cuda": 128}  # on a CPU, a small batch stays in the cache

_loading = Lock()


class Embedder:
    def __init__(self, name: str) -> None:
        self.name = name
        network = pretrained(name).eval()
        config = network.pretrained_cfg
        digest = hashlib.sha256()
        for tensor in network.state_dict().values():
            digest.update(tensor.contiguous().view(-1).view(torch.uint8).numpy().data)
        self.weights = digest.hexdigest()[:16]
        self.side: int = SIDES.get(name) or config["input_size"][-1]
        self.preprocessing = f"whole frame, area, {self.side}x{self.side}"
        self._device = best_device()
        self.batch = BATCH[self._device]
        if is_default := name == SHORT_NAMES["resnet18"]:
            speed_up_resnet(network)
        self._network = network.to(self._device, memory_format=torch.channels_last)
        self._mean, self._std = pixel_statistics(config, self._device)
        # Some networks lose too much in 16 bits, MobileNet among them. A probe tells which.
        tiles = np.random.default_rng(0).integers(0, 256, (1, 8, 8, 3), np.uint8)
        cell = np.arange(self.side) * 8 // self.side
        probe = np.ascontiguousarray(tiles[:, cell][:, :, cell])
        exact = self._forward(probe, torch.float32)
        fast = fast_precision(self._device)
        agreement = torch.cosine_similarity(exact, self._forward(probe, fast)).item()
        self._precision = fast if agreement >= LEAST_COSINE else torch.float32
        self.dim = exact.shape[1]
        if is_default:  # only convolutions are left, whose weights autocast would cast each time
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
    """Return this process's one copy of a network. `threads` limits the calling thread alone."""
    use_threads(threads)
    with _loading:
        return _cached(name)


_cached = lru_cache(maxsize=1)(Embedder)


def speed_up_resnet(network: Any) -> None:
    """Fold each batch norm into its convolution. Other networks may not run in module order."""
    for module in list(network.modules()):
        for (first, conv), (second, norm) in pairwise(list(module.named_children())):
            if isinstance(norm, torch.nn.BatchNorm2d):
                setattr(module, first, fuse_conv_bn_eval(conv, norm))
                setattr(module, second, torch.nn.Identity())
    network.global_pool.register_forward_pre_hook(lambda _, maps: maps[0].float())


def pixel_statistics(config: Any, device: str) -> list[torch.Tensor]:
    """Return the mean and standard deviation of the pixels that a network expects, by channel."""
    return [
        255 * torch.tensor(config[key], device=device)[:, None, None] for key in ("mean", "std")
    ]


def pretrained(name: str, classes: int = 0) -> Any:
    if ":" not in name and not timm.is_model(name):
        raise BadValueError(
            f"there is no embedder {name!r}: use {', '.join(SHORT_NAMES)}, a timm model's name, "
            "or the folder of a model that timm saved"
        )
    options: dict[str, Any] = {"img_size": SIDES[name]} if name == SHORT_NAMES["dinov2"] else {}
    cached = ":" not in name and try_to_load_from_cache(f"timm/{name}", "model.safetensors")
    if isinstance(cached, str):  # timm would ask the hub for a newer file first
        options["pretrained_cfg_overlay"] = {"file": cached, "custom_load": False}
    try:
        with torch.random.fork_rng([]), disable_progress_bars():
            return timm.create_model(name, pretrained=True, num_classes=classes, **options)
    except Exception as error:  # the hub's client, timm and safetensors share no base
        cause = str(error).strip().partition("\n")[0]
        raise ServiceError(f"the weights of {name} could not be loaded: {cause}") from error
