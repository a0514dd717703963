"""A classifier over features, as plain arrays, so that using it needs no torch.

x      = (features − centre) / √(norm₀ ‖features − centre‖² + norm₁)
logits = x · weight + exp(−‖x − landmarks‖²) · landmark_weight + bias

A row is unfamiliar if its squared distance to the nearest of the `examples` is above `reach`.
Its logits are then multiplied by (reach / distance)⁴, so that its confidence falls.
"""

from dataclasses import dataclass, field, replace

import numpy as np

FADING = 4


@dataclass(frozen=True)
class Head:
    centre: np.ndarray  # d
    weight: np.ndarray  # d × classes
    bias: np.ndarray  # classes; −inf for a class that it never saw
    norm: np.ndarray = field(default_factory=lambda: np.array([1, 0], np.float32))
    landmarks: np.ndarray | None = None  # m × d
    landmark_weight: np.ndarray | None = None  # m × classes
    sharpness: np.ndarray | None = None  # what calibration has multiplied the logits by
    examples: np.ndarray | None = None  # the x of labelled rows
    reach: np.ndarray | None = None

    def logits(self, features: np.ndarray) -> np.ndarray:
        rows = normalised(features, self.centre, self.norm)
        logits = rows @ self.weight + self.bias
        if self.landmarks is not None:
            kernel = negative_distances(rows, self.landmarks)
            logits += np.exp(kernel, out=kernel) @ self.landmark_weight
        return logits

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        return self.judged(features)[0]

    def judged(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the probabilities, and which rows are unfamiliar. With no examples, none is."""
        if self.examples is None:
            return softmax(self.logits(features)), np.zeros(len(features), bool)
        rows = normalised(features, self.centre, self.norm)
        excess = -negative_distances(rows, self.examples).max(axis=1) / self.reach
        return softmax(self.logits(features) / excess.clip(1)[:, None] ** FADING), excess > 1

    def sharpened(self, sharpness: float) -> "Head":
        """Return the head whose logits are so many times those that were fitted."""
        factor = np.float32(sharpness / (1 if self.sharpness is None else self.sharpness[0]))
        near = None if self.landmark_weight is None else factor * self.landmark_weight
        return replace(
            self,
            weight=factor * self.weight,
            bias=factor * self.bias,
            landmark_weight=near,
            sharpness=np.array([sharpness], np.float32),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: values for name, values in vars(self).items() if values is not None}


def normalised(features: np.ndarray, centre: np.ndarray, norm: np.ndarray) -> np.ndarray:
    """Return x, the centred and normalised features."""
    rows = np.subtract(features, centre, dtype=np.float32)
    rows /= np.sqrt(np.maximum(norm[0] * np.vecdot(rows, rows) + norm[1], 1e-24))[:, None]
    return rows


def negative_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return −‖row − other‖² for each pair."""
    distances = rows @ (2 * others).T
    distances -= np.vecdot(rows, rows)[:, None]
    distances -= np.vecdot(others, others)
    return distances


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
