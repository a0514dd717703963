"""Packets, which are samples chosen together, as the rows of a pool (RD-DPP, Eq. 19)."""

from collections.abc import Iterator

import numpy as np

from framesift.selectors.geometry import squared_norms
from framesift.selectors.pool import Pool

SAMPLES_AT_ONCE = 8192


class Packets:
    """A lazy matrix. A packet's row is its class-wise means, concatenated and L2-normalised.

    Where classes are not known, the row is the packet's plain mean.
    """

    dtype = np.dtype(np.float32)

    def __init__(self, samples: Pool, numbers: np.ndarray, classes: np.ndarray) -> None:
        """`numbers` is each sample's packet, from 0 with none left out."""
        self._samples, self._classes = samples, classes
        self.sizes = np.bincount(numbers)
        self._order = np.argsort(numbers, kind="stable")
        self._starts = self.sizes.cumsum() - self.sizes
        self._names = np.unique(classes)
        self.shape = len(self.sizes), len(self._names) * samples.dim

    def samples_of(self, packets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows and the classes of their samples, packet after packet."""
        sizes = self.sizes[packets]
        shifts = np.repeat(self._starts[packets] - (sizes.cumsum() - sizes), sizes)
        members = self._order[shifts + np.arange(sizes.sum())]
        return self._samples.take(members), self._classes[members]

    def batches(self, packets: np.ndarray) -> Iterator[np.ndarray]:
        """Cut some packets into runs whose samples fit in memory."""
        batch = self.sizes[packets].cumsum() // SAMPLES_AT_ONCE
        return iter(np.split(packets, np.flatnonzero(np.diff(batch)) + 1))

    def __getitem__(self, packets: slice | np.ndarray) -> np.ndarray:
        packets = np.arange(self.shape[0])[packets]
        return np.concatenate([self._rows(batch) for batch in self.batches(packets)])

    def _rows(self, packets: np.ndarray) -> np.ndarray:
        rows, classes = self.samples_of(packets)
        cells = np.repeat(np.arange(len(packets)), self.sizes[packets]) * len(self._names)
        cells += self._names.searchsorted(classes)
        order = np.argsort(cells, kind="stable")
        filled, starts, counts = np.unique(cells[order], return_index=True, return_counts=True)
        means = np.zeros((len(packets) * len(self._names), rows.shape[1]), np.float32)
        means[filled] = np.add.reduceat(rows[order], starts) / counts[:, None]
        joined = means.reshape(len(packets), -1)
        lengths = np.sqrt(squared_norms(joined))
        return joined / np.where(lengths > 0, lengths, 1)[:, None]
