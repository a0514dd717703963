"""Multinomial logistic regression, on a GPU or a CPU."""

import torch

INVERSE_PENALTY = 100  # C: the summed loss counts this many times ½‖W‖²
ITERATIONS = 100
CURVATURE = 0.03  # a typical p(1 − p) at the optimum; it sets only how fast that is reached


def fit_logistic(rows: torch.Tensor, truth: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """Return the weight and the bias. `truth` holds every class from 0 up.

    The search runs along the rows' principal axes, each scaled by its curvature, which takes a
    third of the steps. With few rows there are only as many axes.
    """
    mean = rows.mean(dim=0)
    centred = rows - mean
    is_wide = len(rows) < rows.shape[1]
    energies, axes = torch.linalg.eigh(centred @ centred.T if is_wide else centred.T @ centred)
    energies, axes = energies[energies > 1e-5], axes[:, energies > 1e-5]
    scales = (CURVATURE * energies + 1 / INVERSE_PENALTY).rsqrt()
    axes = (centred.T @ axes * energies.rsqrt() if is_wide else axes) * scales
    constant = (CURVATURE * len(rows)) ** -0.5
    design = torch.nn.functional.pad(centred @ axes, (0, 1), value=constant)
    penalty = torch.nn.functional.pad(scales**2 / INVERSE_PENALTY, (0, 1))[:, None]
    targets = torch.nn.functional.one_hot(truth).to(rows)
    point = rows.new_zeros(design.shape[1], targets.shape[1])

    def loss() -> torch.Tensor:
        logs, pull = (design @ point).log_softmax(dim=1), penalty * point
        point.grad = torch.addmm(pull, design.T, logs.exp() - targets)
        return (pull * point).sum() / 2 - (logs * targets).sum()

    torch.optim.LBFGS(
        [point],
        max_iter=ITERATIONS,
        history_size=6,
        tolerance_grad=0.01,
        line_search_fn="strong_wolfe",
    ).step(loss)
    weight = axes @ point[:-1]
    return weight, constant * point[-1] - mean @ weight
