"""A linear classifier over features, as plain arrays, so that using it needs no torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Head:
    centre: np.ndarray  # d
    weight: np.ndarray  # d × classes
    bias: np.ndarray  # classes; −inf for a class that it never saw

    def probabilities(self, features: np.ndarray) -> np.ndarray:
        logits = unit_rows(features, self.centre) @ self.weight + self.bias
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


def unit_rows(features: np.ndarray, centre: np.ndarray) -> np.ndarray:
    rows = features.astype(np.float32) - centre
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
