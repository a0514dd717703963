"""Fit a box head, on a GPU or a CPU."""

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.nn.functional import cross_entropy, relu

from framesift.models.devices import best_device
from framesift.models.objects.examples import Examples
from framesift.models.objects.geometry import shifts_to
from framesift.models.objects.head import SHIFT_UNIT, BoxHead

HIDDEN, DROPOUT, BATCH = 128, 0.2, 256
LEARNING_RATE, WEIGHT_DECAY = 3e-3, 0.05
STEPS_AT_1000, LEAST_STEPS = 180, 100  # steps grow with the square root of the objects
FEATURE_NORM, GEOMETRY_SPREAD, CLASS_VALUE = 8, 3, 4  # the sizes of the three kinds of input
MOVABLE = 0.3  # an object learns to move onto a true box that it overlaps by this much
BOX_LOSS = 4
REBALANCE = 0.25  # an object is drawn in proportion to its class's count to the minus this
MIXUP = 0.5  # the largest share of another object that is mixed into one (Zhang et al., 2018)


def fit_box_head(examples: Examples, seed: int = 0) -> BoxHead:
    """At least one object must overlap a true box."""
    proposals, targets = examples.proposals, examples.targets()
    features, geometry = np.asarray(proposals.features, np.float32), proposals.geometry()
    detector_classes, codes = np.unique(proposals.classes, return_inverse=True)
    design = np.hstack([features, geometry, np.eye(len(detector_classes), dtype=np.float32)[codes]])
    sizes = [features.shape[1], geometry.shape[1], len(detector_classes)]
    centre = np.r_[features.mean(axis=0), geometry.mean(axis=0), np.zeros(sizes[2])]
    scale = np.r_[
        np.full(sizes[0], FEATURE_NORM / (np.sqrt(features.var(axis=0).sum()) + 0.1)),
        GEOMETRY_SPREAD / (geometry.std(axis=0) + 0.01),
        np.full(sizes[2], CLASS_VALUE),
    ]
    design -= centre
    design *= scale

    overlap, wanted, _ = examples.matches
    # Steps this small gain little from more threads, and on a busy machine lose tenfold.
    with threadpool_limits(1, "openmp"):
        first, first_bias, last, last_bias = _fit_network(
            design,
            np.column_stack([targets, 1 - targets.sum(axis=1)]),
            shifts_to(proposals.boxes, wanted).astype(np.float32),
            (overlap >= MOVABLE).astype(np.float32),
            seed,
        )
    first *= scale[:, None]
    last_bias[4:-1][~targets.any(axis=0)] = -np.inf
    of_features, of_geometry, of_classes = np.split(first, np.cumsum(sizes)[:-1])
    return BoxHead(
        feature_weight=of_features,
        geometry_weight=of_geometry,
        detector_classes=detector_classes,
        class_weight=of_classes,
        hidden_bias=(first_bias - centre @ first).astype(np.float32),
        weight=last,
        bias=last_bias,
    )


def _fit_network(
    design: np.ndarray, targets: np.ndarray, shifts: np.ndarray, moves: np.ndarray, seed: int
) -> list[np.ndarray]:
    """Return both layers' weights and biases. It draws from no generator but its own."""
    device = best_device()
    rng = torch.Generator(device).manual_seed(seed)
    x, y, wanted, counts = (
        torch.from_numpy(v).to(device) for v in (design, targets, shifts, moves)
    )

    def layer(inputs: int, outputs: int) -> list[torch.Tensor]:
        weight = torch.empty(inputs, outputs, device=device).uniform_(-1, 1, generator=rng)
        return [weight * inputs**-0.5, torch.zeros(outputs, device=device)]

    parameters = [*layer(x.shape[1], HIDDEN), *layer(HIDDEN, 4 + y.shape[1])]
    first, first_bias, last, last_bias = (values.requires_grad_() for values in parameters)
    steps = max(LEAST_STEPS, round(STEPS_AT_1000 * (len(x) / 1000) ** 0.5))
    optimiser = torch.optim.AdamW(parameters, weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, total_steps=steps)
    odds = (y.sum(dim=0) + 5) ** -REBALANCE
    for batch in torch.multinomial(y @ odds, steps * BATCH, True, generator=rng).view(steps, -1):
        other = MIXUP * torch.rand(BATCH, 1, generator=rng, device=device) ** 2
        rows, truth = (values.lerp(values.roll(1, 0), other) for values in (x[batch], y[batch]))
        hidden = relu(torch.addmm(first_bias, rows, first))
        kept = torch.rand(hidden.shape, generator=rng, device=device) > DROPOUT
        outputs = torch.addmm(last_bias, hidden * kept / (1 - DROPOUT), last)
        errors = (SHIFT_UNIT * outputs[:, :4] - (1 - other) * wanted[batch]).abs().sum(dim=1)
        loss = cross_entropy(outputs[:, 4:], truth) + BOX_LOSS * (errors * counts[batch]).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    last_bias.data[4:] -= odds.log()  # so that probabilities are those of the pool again
    return [values.numpy(force=True) for values in parameters]
