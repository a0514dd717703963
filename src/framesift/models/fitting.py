"""Fit a head by multinomial logistic regression, on a GPU or a CPU."""

import numpy as np
import torch

from framesift.models.head import Head, unit_rows

INVERSE_PENALTY = 100  # C: the summed loss counts this many times ½‖W‖²
ITERATIONS = 100


def fit_head(
    features: np.ndarray, labels: np.ndarray, classes: int, centre: np.ndarray, device: str
) -> Head:
    """`labels` are below `classes`. Some classes, or all but one, may have no row."""
    seen, targets = np.unique(labels, return_inverse=True)
    rows = torch.from_numpy(unit_rows(features, centre)).to(device)
    truth = torch.from_numpy(targets).to(device)
    weight = torch.zeros(rows.shape[1], len(seen), device=device, requires_grad=True)
    bias = torch.zeros(len(seen), device=device, requires_grad=True)
    optimiser = torch.optim.LBFGS(
        [weight, bias],
        max_iter=ITERATIONS,
        history_size=10,
        tolerance_grad=1e-4,
        line_search_fn="strong_wolfe",
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        penalty = weight.square().sum() / (2 * INVERSE_PENALTY * len(rows))
        total = torch.nn.functional.cross_entropy(rows @ weight + bias, truth) + penalty
        total.backward()
        return total

    optimiser.step(loss)
    head = Head(
        centre.astype(np.float32),
        np.zeros((rows.shape[1], classes), np.float32),
        np.full(classes, -np.inf, np.float32),
    )
    head.weight[:, seen] = weight.numpy(force=True)
    head.bias[seen] = bias.numpy(force=True)
    return head
