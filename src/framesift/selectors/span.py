"""The part of a row that the picks do not explain: its residual against their span.

Adding the row Φx to a set multiplies the determinant of the set's Gram matrix by Φ² times x's
residual. With a ridge λ, the determinant is that of λI + the Gram matrix.
"""

import numpy as np

SPANNED = 1e-4  # a unit row's residual below this is rounding or noise


class Span:
    """Holds V such that the residual of a row x is ‖x‖² − ‖Vx‖²."""

    def __init__(self, dim: int, ridge: float = 0) -> None:
        self.directions = np.empty((0, dim))
        self.ridge = ridge

    def add(self, row: np.ndarray, quality: float = 1) -> np.ndarray:
        """Add a pick, and return the direction that it adds to V."""
        row = row.astype(np.float64)
        rest = row - (self.directions @ row) @ self.directions
        pivot = rest @ row + self.ridge / quality**2
        if pivot < SPANNED / 2:
            return np.zeros(len(row))
        direction = rest / np.sqrt(pivot)
        self.directions = thinned(np.vstack([self.directions, direction]))
        return direction


def thinned(directions: np.ndarray) -> np.ndarray:
    """Return at most 1.5 d rows with the same VᵀV."""
    count, dim = directions.shape
    return np.asarray(np.linalg.qr(directions, mode="r")) if count > 1.5 * dim else directions
