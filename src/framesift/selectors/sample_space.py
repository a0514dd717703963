"""The space in which `auto` compares rows, fitted to a sample of the pool."""

import numpy as np

from framesift.selectors.geometry import squared_norms

WHITENING = 0.15  # each principal axis is divided by its variance to this power
NOISE_FLOOR = 0.05  # as a share of the mean variance: axes below it are all treated alike


class SampleSpace:
    def __init__(self, centred: np.ndarray) -> None:
        lengths = squared_norms(centred)
        self._scale = np.minimum(lengths, np.quantile(lengths, 0.99)).mean() or np.float32(1)
        self.points = points = self.soft_normalised(centred)
        is_wide = len(points) < points.shape[1]
        gram = points @ points.T if is_wide else points.T @ points
        variances, axes = np.linalg.eigh(gram.astype(np.float64))
        floor = NOISE_FLOOR * variances.sum() / points.shape[1] or 1
        shrink = 1 - (variances.clip(0) / floor + 1) ** -WHITENING
        if is_wide:
            axes = points.T @ axes / np.sqrt(variances.clip(1e-3 * floor))
        self._axes = (axes * np.sqrt(shrink)).astype(np.float32)

    def soft_normalised(self, centred: np.ndarray) -> np.ndarray:
        """Bound the rows' norms, so that a typical row has norm 1.

        L2 normalisation would amplify the noise of a still scene to the size of a real change.
        """
        return centred * np.sqrt(2 / (squared_norms(centred) + self._scale))[:, None]

    def whitened(self, points: np.ndarray) -> np.ndarray:
        """Shrink the strongest axes a little, so that finer differences count too."""
        return points - points @ self._axes @ self._axes.T
