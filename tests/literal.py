"""The papers' equations and algorithms as printed: the oracles of the fast forms."""

import numpy as np


def unit_rows(features):
    rows = features - features.mean(axis=0, dtype=np.float64)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def rate(rows, eps2=0.5):
    count, dim = rows.shape
    return np.linalg.slogdet(np.eye(dim) + dim / (count * eps2) * rows.T @ rows)[1] / np.log(4)


def sdiv(rows, labels, eps2=0.5):
    classes = [rows[labels == label] for label in set(labels) - {-1}]
    return rate(rows, eps2) - sum(len(c) / len(rows) * rate(c, eps2) for c in classes)


def scores(chosen, chosen_labels, candidates, labels, eps2=0.5):
    return np.array(
        [
            sdiv(np.vstack([chosen, row]), np.append(chosen_labels, label), eps2)
            for row, label in zip(candidates, labels, strict=True)
        ]
    )


def greedy_map(kernel, budget, given=(), closed=()):
    """A determinant for each candidate at each step. Of equals, the earliest row wins."""
    picks = list(given)
    for _ in range(budget):
        rows = np.setdiff1d(np.arange(len(kernel)), [*picks, *closed])
        sets = np.array([[*picks, row] for row in rows])
        volumes = np.linalg.slogdet(kernel[sets[:, :, None], sets[:, None, :]])[1]
        picks.append(int(rows[np.argmax(volumes > volumes.max() - 1e-11)]))
    return picks[len(given) :]


def stream(rows, budget, seed):
    rng, dim = np.random.default_rng(seed), rows.shape[1]
    sigma, mean_outer, picks = 0.01 * np.eye(dim), np.zeros((dim, dim)), []
    for t, x in enumerate(rows, 1):
        mean_outer = (t - 1) / t * mean_outer + np.outer(x, x) / t
        inverse, q = np.linalg.inv(sigma), (budget - len(picks)) / (len(rows) - t + 1)
        if rng.random() < min(1, q * (x @ inverse @ x) / np.trace(inverse @ mean_outer)):
            picks.append(t - 1)
            sigma += np.outer(x, x)
    return picks
