"""Centre and scale a stream's rows with what has been seen so far, and nothing later."""

import numpy as np

from framesift.selectors.geometry import squared_norms

STILL = 1e-6  # a row this near the mean, as a share of its length, is at the mean


class RunningCentre:
    def __init__(self, dim: int) -> None:
        self._sum, self._count = np.zeros(dim), 0

    def __call__(self, raw: np.ndarray) -> np.ndarray:
        """Return unit rows, each less the mean of the stream up to and including it."""
        raw = raw.astype(np.float64)
        sums = self._sum + np.cumsum(raw, axis=0)
        rows = raw - sums / (self._count + 1 + np.arange(len(raw)))[:, None]
        self._sum, self._count = sums[-1], self._count + len(raw)
        lengths = np.sqrt(squared_norms(rows))
        moved = lengths > STILL * np.sqrt(squared_norms(raw))
        return rows / np.where(moved, lengths, np.inf)[:, None]
