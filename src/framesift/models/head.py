"""A classifier over features, as plain arrays, so that using it needs no torch.

x      = (features − centre) / √(norm₀ ‖features − centre‖² + norm₁)
logits = x · weight + exp(−‖x − landmarks‖²) · landmark_weight + bias
"""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Head:
    centre: np.ndarray  # d
    weight: np.ndarray  # d × classes
    bias: np.ndarray  # classes; −inf for a class that it never saw
    norm: np.ndarray = field(default_factory=lambda: np.array([1, 0], np.float32))
    landmarks: np.ndarray | None = None  # m × d
    landmark_weight: np.ndarray | None = None  # m × classes

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        rows = normalised(features, self.centre, self.norm)
        logits = rows @ self.weight + self.bias
        if self.landmarks is not None:
            kernel = rows @ (2 * self.landmarks).T
            kernel -= np.vecdot(rows, rows)[:, None]
            kernel -= np.vecdot(self.landmarks, self.landmarks)
            logits += np.exp(kernel, out=kernel) @ self.landmark_weight
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in vars(self).items() if values is not None}


def normalised(features: np.ndarray, centre: np.ndarray, norm: np.ndarray) -> np.ndarray:
    """Return x, the centred and normalised features."""
    rows = np.subtract(features, centre, dtype=np.float32)
    rows /= np.sqrt(np.maximum(norm[0] * np.vecdot(rows, rows) + norm[1], 1e-24))[:, None]
    return rows
