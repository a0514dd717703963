"""Train a whole pretrained network on labelled frames, in mixed precision.

Its classifier starts from a logistic head on the frozen features, so that the first steps do not
distort them (Kumar et al., 2022). Batch norms stay frozen, since a few labels cannot estimate them.
"""

from collections.abc import Callable
from math import ceil, cos, pi
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save

from framesift.models.devices import best_device, fast_precision
from framesift.models.embedder import pixel_statistics, pretrained
from framesift.models.head import Head
from framesift.models.names import SIDES

BATCH = 16
CONVOLUTIONAL_RATE, TRANSFORMER_RATE, DECAY = 1e-4, 1e-5, 0.01
SHIFT, BRIGHTNESS = 0.04, 0.15  # frames are not mirrored: that would change a sign or a direction


class Classifier:
    def __init__(self, name: str, classes: int, device: str | None = None) -> None:
        self.device = device or best_device()
        self.network: Any = pretrained(name, classes).eval()
        self.network.to(self.device, memory_format=torch.channels_last)
        config = self.network.pretrained_cfg
        self.side: int = SIDES.get(name) or config["input_size"][-1]
        self._mean, self._std = pixel_statistics(config, self.device)
        self._precision = fast_precision(self.device)

    def start_from(self, logistic: Head) -> None:
        """Initialise the classifier from a head, which is linear for features of typical norm."""
        weight = logistic.weight / np.sqrt(max(2 * logistic.norm[1], 1e-12))
        bias = np.maximum(logistic.bias, -20) - logistic.centre @ weight
        self.network.get_classifier().load_state_dict(
            {"weight": torch.from_numpy(weight.T), "bias": torch.from_numpy(bias)}
        )

    def train(
        self,
        frames: np.ndarray,
        labels: np.ndarray,
        epochs: int,
        seed: int,
        checkpoint: bytes | None,
        keep: Callable[[bytes], None],
    ) -> int:
        """Resume from a `checkpoint`, and `keep` one after each epoch. Return the epochs run."""
        has_norms = any(isinstance(m, torch.nn.BatchNorm2d) for m in self.network.modules())
        rate = CONVOLUTIONAL_RATE if has_norms else TRANSFORMER_RATE
        optimiser = torch.optim.AdamW(self.network.parameters(), rate, weight_decay=DECAY)
        scaler = torch.amp.GradScaler(self.device, enabled=self._precision == torch.float16)
        first = self._resume(load(checkpoint), optimiser) if checkpoint else 0
        batches = ceil(len(frames) / BATCH)
        for epoch in range(first, epochs):
            rng = np.random.default_rng([seed, epoch])
            for number, batch in enumerate(np.array_split(rng.permutation(len(frames)), batches)):
                done = (epoch * batches + number + 1) / (epochs * batches + 1)
                optimiser.param_groups[0]["lr"] = rate * min(10 * done, (1 + cos(pi * done)) / 2)
                logits = self._logits(np.stack([_augmented(frames[at], rng) for at in batch]))
                truth = torch.from_numpy(labels[batch]).to(self.device)
                optimiser.zero_grad()
                scaler.scale(torch.nn.functional.cross_entropy(logits, truth)).backward()
                scaler.unscale_(optimiser)
                torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1)
                scaler.step(optimiser)
                scaler.update()
            moments = {
                f"optimiser/{number}/{key}": value
                for number, state in optimiser.state_dict()["state"].items()
                for key, value in state.items()
            }
            keep(self.weights(moments | {"epochs": torch.tensor(epoch + 1)}))
        return epochs - first

    @torch.inference_mode()
    def probabilities(self, frames: np.ndarray) -> np.ndarray:
        return self._logits(frames).softmax(dim=1).numpy(force=True)

    def weights(
        self, more: dict[str, torch.Tensor] | None = None, notes: dict[str, str] | None = None
    ) -> bytes:
        """Return the network's state as a safetensors file."""
        tensors = self.network.state_dict() | (more or {})
        return save({key: value.cpu().contiguous() for key, value in tensors.items()}, notes)

    def restore(self, weights: bytes) -> None:
        self.network.load_state_dict(load(weights))

    def _resume(self, saved: dict[str, torch.Tensor], optimiser: torch.optim.Optimizer) -> int:
        self.network.load_state_dict({key: saved[key] for key in self.network.state_dict()})
        state = optimiser.state_dict()
        for key, value in saved.items():
            if key.startswith("optimiser/"):
                _, number, name = key.split("/")
                state["state"].setdefault(int(number), {})[name] = value
        optimiser.load_state_dict(state)
        return int(saved["epochs"])

    def _logits(self, frames: np.ndarray) -> torch.Tensor:
        pixels = torch.from_numpy(frames).to(self.device).permute(0, 3, 1, 2)
        with torch.autocast(self.device, self._precision, self._precision != torch.float32):
            features = self.network.forward_features((pixels - self._mean) / self._std)
            features = self.network.forward_head(features, pre_logits=True)
        # The classes differ by a small part of each feature, which 16 bits would round away.
        return self.network.get_classifier()(features.float())


def _augmented(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the frame a little shifted, and lighter or darker."""
    most = round(SHIFT * len(frame))
    top, left = rng.integers(2 * most + 1, size=2)
    padded = np.pad(frame, ((most, most), (most, most), (0, 0)), "edge")
    shifted = padded[top : top + len(frame), left : left + len(frame)]
    return np.minimum(shifted * np.float32(1 + rng.uniform(-BRIGHTNESS, BRIGHTNESS)), 255)
