"""A federated client's own part of the model: a bottleneck and a linear head on frozen features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Weights = dict[str, np.ndarray]  # the state of Sequential(Linear, Linear)

WIDTH = 128
STEPS, RATE, DECAY = 40, 0.2, 1e-3
BIAS_RATE = 0.01  # any faster, and a few labels would teach mostly which classes they hold


def initial_weights(dim: int, classes: int, seed: int) -> Weights:
    """All clients start from the same weights, or they could not be averaged."""
    width = min(WIDTH, dim)
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(dim, width)))[0].T
    return {
        "0.weight": np.ascontiguousarray(np.sqrt(dim / width) * axes, np.float32),
        "1.weight": np.zeros((classes, width), np.float32),
        "1.bias": np.zeros(classes, np.float32),
    }


def projected(weights: Weights, rows: np.ndarray) -> np.ndarray:
    """Return τ(x), the rows in the bottleneck's space."""
    return rows @ weights["0.weight"].T


def predicted(weights: Weights, rows: np.ndarray) -> np.ndarray:
    return (projected(weights, rows) @ weights["1.weight"].T + weights["1.bias"]).argmax(axis=1)


def tuned(weights: Weights, rows: np.ndarray, labels: np.ndarray, device: str) -> Weights:
    """Minimise the cross-entropy by SGD with momentum, whose results can be averaged."""
    import torch  # the server only averages, and needs none

    own = {key: torch.tensor(at, device=device, requires_grad=True) for key, at in weights.items()}
    inputs, truth = (torch.from_numpy(values).to(device) for values in (rows, labels))
    *matrices, bias = own.values()
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": [bias], "lr": BIAS_RATE}]
    optimiser = torch.optim.SGD(groups, RATE, momentum=0.9, weight_decay=DECAY)
    for _ in range(STEPS if len(rows) else 0):
        optimiser.zero_grad()
        logits = inputs @ own["0.weight"].T @ own["1.weight"].T + own["1.bias"]
        torch.nn.functional.cross_entropy(logits, truth).backward()
        torch.nn.utils.clip_grad_norm_(own.values(), 1)
        optimiser.step()
    return {key: tensor.numpy(force=True) for key, tensor in own.items()}


def averaged(models: Sequence[Weights], labels: Sequence[int]) -> Weights:
    """FedAvg (McMahan et al., 2017): each client counts by its number of labels."""
    shares = np.array(labels, np.float32) + 1e-6
    return {key: np.average([model[key] for model in models], 0, shares) for key in models[0]}
