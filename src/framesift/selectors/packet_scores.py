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
    scores = []
    for batch in packets.batches(np.arange(packets.shape[0])):
        rows, row_labels = packets.samples_of(batch)
        owners = np.repeat(np.arange(len(batch)), packets.sizes[batch])
        within = np.zeros(len(batch))
        for label in np.union1d(list(classes), row_labels[row_labels >= 0]):
            rate, members = classes.get(label, unseen), row_labels == label
            sizes = np.bincount(owners[members], minlength=len(batch))
            within += (rate.count + sizes) * rate(rows[members], sizes)
        sizes = packets.sizes[batch]
        scores.append(whole(rows, sizes) - within / (whole.count + sizes))
    return np.concatenate(scores)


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
