"""Φ(X) = sdiv(Z with X) for each packet X (RD-DPP, Eq. 12).

A packet of m rows puts det(I + αXM⁻¹Xᵀ) in place of a sample's 1 + αxᵀM⁻¹x, with α taken at
n + m. One eigendecomposition of ZᵀZ serves every α.
"""

import numpy as np

from framesift.selectors.coding_rate import EPS2
from framesift.selectors.packets import Packets


def packet_scores(chosen: np.ndarray, labels: np.ndarray, packets: Packets) -> np.ndarray:
    whole, unseen = _RateWithMore(chosen), _RateWithMore(chosen[:0])
    classes = {c: _RateWithMore(chosen[labels == c]) for c in np.unique(labels[labels >= 0])}
    scores = packets.map(score_packets, whole=whole, classes=classes, unseen=unseen)
    return np.concatenate(list(scores))


def score_packets(
    rows: np.ndarray,
    labels: np.ndarray,
    sizes: np.ndarray,
    whole: "_RateWithMore",
    classes: dict[int, "_RateWithMore"],
    unseen: "_RateWithMore",
) -> np.ndarray:
    owners, within = np.arange(len(sizes)).repeat(sizes), np.zeros(len(sizes))
    for label in np.union1d(list(classes), labels[labels >= 0]):
        rate, members = classes.get(label, unseen), labels == label
        counts = np.bincount(owners[members], minlength=len(sizes))
        within += (rate.count + counts) * rate(rows[members], counts)
    return whole(rows, sizes) - within / (whole.count + sizes)


class _RateWithMore:
    """X ↦ R(Z with X)."""

    def __init__(self, rows: np.ndarray) -> None:
        self.count, self._dim = rows.shape
        _, values, self._axes = np.linalg.svd(rows.astype(np.float64), full_matrices=False)
        self._energies = values**2

    def __call__(self, rows: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """`rows` holds the packets one after another. A size may be zero."""
        rates, starts = np.zeros(len(sizes)), sizes.cumsum() - sizes
        rows = rows.astype(np.float64)
        along = rows @ self._axes.T
        for size in np.unique(sizes):
            alpha = self._dim / (max(self.count + size, 1) * EPS2)
            members = starts[sizes == size, None] + np.arange(size)
            explained = along[members] * np.sqrt(1 - 1 / (1 + alpha * self._energies))
            form = rows[members] @ rows[members].mT - explained @ explained.mT  # XM⁻¹Xᵀ
            gain = np.linalg.slogdet(np.eye(size) + alpha * form)[1]
            rates[sizes == size] = (np.log1p(alpha * self._energies).sum() + gain) / np.log(4)
        return rates
