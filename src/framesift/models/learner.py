"""Fit the default head, which also learns from a pool's unlabelled rows.

Two teachers label the pool: a logistic head, and the labels spread over a graph of nearest
neighbours (Zhou et al., 2004). Where they agree they are seldom wrong. A ridge regression on
linear and Gaussian features then learns the pool's labels, and the logistic head is added to it.
"""

import warnings
from functools import cached_property

import numpy as np
import torch

from framesift.models.devices import best_device, use_threads
from framesift.models.head import Head, normalised
from framesift.models.logistic import fit_logistic

NEIGHBOURS, SPREAD, STEPS = 10, 0.85, 20  # a row takes SPREAD of its label from its neighbours
SMOOTHING = 0.02  # added to each teacher's probabilities, so that neither rules a class out
LANDMARKS, RIDGE = 512, 0.1
REBALANCE = 0.5  # the share of a rare class's deficit that extra weight makes up
MIX_FEW, MIX_ALL = 0.03, 0.13  # the logistic head's weight, with few labels and with all
SHARPNESS = 4.5  # scales a ridge fit of one-hot targets to roughly calibrated logits
CHUNK = 1024


class Learner:
    """What depends only on the pool is computed once, for any number of fits."""

    def __init__(
        self, pool: np.ndarray, classes: int, device: str | None = None, threads: int | None = None
    ) -> None:
        """With no `device`, a GPU is used if there is one. `threads` is this job's share."""
        use_threads(threads)
        self.device = device = device or best_device()
        self._classes = classes
        self._centre = pool.mean(axis=0, dtype=np.float64).astype(np.float32)
        lengths = np.square(pool - self._centre).sum(axis=1)
        typical = np.minimum(lengths, np.quantile(lengths, 0.99)).mean()
        self._norm = np.array([0.5, 0.5 * typical], np.float32)  # a typical row has norm 1
        self._rows = torch.from_numpy(normalised(pool, self._centre, self._norm)).to(device)

    def fit(self, known: np.ndarray, labels: np.ndarray) -> tuple[Head, Head]:
        """Return the default head and the logistic one. Some classes may have no label."""
        seen, codes = np.unique(labels, return_inverse=True)
        at, truth = (torch.from_numpy(v).to(self._rows.device) for v in (known, codes))
        weight, bias = fit_logistic(self._rows[at], truth)
        one_hot = torch.nn.functional.one_hot(truth).float()
        targets = (self._rows @ weight + bias).softmax(dim=1)
        if len(known) < len(targets):
            agreed = ((targets + SMOOTHING) * (self._spread(at, one_hot) + SMOOTHING)) ** 2
            targets = agreed / agreed.sum(dim=1, keepdim=True)
        targets[at] = one_hot

        # The pool would swamp a rare class, so its labelled rows get extra weight.
        mean = targets.mean(dim=0)
        deficit = (1 / len(seen) - mean).clamp(min=0) * len(targets) / one_hot.sum(dim=0)
        roots = (1 + REBALANCE * deficit[truth]).sqrt()[:, None]  # of those rows' extra weights
        landmarks, design, unwhiten = self._basis
        extra = design[at] * roots
        moments = ((targets - mean).T @ design + (roots * (one_hot - mean)).T @ extra).T
        solved = (_solved(extra, moments).T @ unwhiten.T).T  # BLAS is faster with few rows
        mix = MIX_FEW + (MIX_ALL - MIX_FEW) * len(known) / len(targets)
        near, linear = solved.split([len(landmarks), len(weight)])
        parts = (SHARPNESS * part for part in (linear + mix * weight, mean + mix * bias, near))
        return self._head(seen, *parts, landmarks=landmarks), self._head(seen, weight, bias)

    def _spread(self, at: torch.Tensor, one_hot: torch.Tensor) -> torch.Tensor:
        start = one_hot.new_zeros(len(self._rows), one_hot.shape[1])
        start[at] = one_hot
        spread = start
        for _ in range(STEPS):
            spread = torch.addmm(start, self._graph, spread, alpha=SPREAD)
        return spread / (spread.sum(dim=1, keepdim=True) + 1e-20)

    @cached_property
    def _graph(self) -> torch.Tensor:
        """D^-½ W D^-½, where a row's weights fall off from its nearest to its last neighbour."""
        rows, count = self._rows, len(self._rows)
        most = min(NEIGHBOURS, count - 1)
        nearest = []
        for start in range(0, count, CHUNK):
            distances = _squared_distances(rows[start : start + CHUNK], rows)
            distances.diagonal(start).fill_(torch.inf)
            nearest.append(distances.topk(most, largest=False))
        gaps, others = (torch.cat(parts) for parts in zip(*nearest, strict=True))
        gaps = gaps - gaps[:, :1]
        weights = (-2 * gaps / (gaps[:, -1:] + 1e-6)).exp().flatten().repeat(2)
        own = torch.arange(count, device=rows.device).repeat_interleave(most)
        edges = torch.stack(
            [torch.cat([own, others.flatten()]), torch.cat([others.flatten(), own])]
        )
        scales = rows.new_zeros(count).index_add(0, edges[0], weights).rsqrt()
        weights = weights * scales[edges].prod(dim=0)
        graph = torch.sparse_coo_tensor(edges, weights, (count, count), check_invariants=False)
        with warnings.catch_warnings(action="ignore"):  # torch calls the format a beta
            return graph.coalesce().to_sparse_csr()

    @cached_property
    def _basis(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The landmarks, and the pool's features in axes that make their ridge matrix I.

        The third value maps weights back from those axes.
        """
        rows = self._rows
        at = np.random.default_rng(0).permutation(len(rows))[:LANDMARKS].tolist()
        design = torch.cat([(-_squared_distances(rows, rows[at])).exp(), rows], dim=1)
        gram = sum(chunk.double().T @ chunk.double() for chunk in design.split(CHUNK))
        among = design[at, : len(at)].double()
        penalty = torch.block_diag(among, torch.eye(rows.shape[1]).to(among))
        penalty.diagonal().add_(1e-3)  # landmarks may be copies of one another
        factor = torch.linalg.cholesky(gram + RIDGE * penalty, upper=True)
        unwhiten = torch.linalg.solve_triangular(
            factor, torch.eye(len(factor)).to(factor), upper=True
        )
        return rows[at], design @ unwhiten.float(), unwhiten.float()

    def _head(
        self,
        seen: np.ndarray,
        weight: torch.Tensor,
        bias: torch.Tensor,
        landmark_weight: torch.Tensor | None = None,
        *,
        landmarks: torch.Tensor | None = None,
    ) -> Head:
        def widened(values: torch.Tensor, unseen: float) -> np.ndarray:
            full = np.full((*values.shape[:-1], self._classes), unseen, np.float32)
            full[..., seen] = values.numpy(force=True)
            return full

        return Head(
            centre=self._centre,
            weight=widened(weight, 0),
            bias=widened(bias, -np.inf),
            norm=self._norm,
            landmarks=None if landmarks is None else landmarks.numpy(force=True),
            landmark_weight=None if landmark_weight is None else widened(landmark_weight, 0),
        )


def _squared_distances(rows: torch.Tensor, others: torch.Tensor) -> torch.Tensor:
    distances = torch.addmm(others.square().sum(dim=1), rows, others.T, alpha=-2)
    return distances.add_(rows.square().sum(dim=1, keepdim=True)).clamp_(min=0)


def _solved(rows: torch.Tensor, right: torch.Tensor) -> torch.Tensor:
    """Return (I + rowsᵀrows)⁻¹ right, through the smaller Gram matrix."""
    is_wide = len(rows) < rows.shape[1]
    gram = rows @ rows.T if is_wide else rows.T @ rows
    gram.diagonal().add_(1)
    factor = torch.linalg.cholesky(gram)
    if is_wide:
        return right - rows.T @ torch.cholesky_solve(rows @ right, factor)
    return torch.cholesky_solve(right, factor)
