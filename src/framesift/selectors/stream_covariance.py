"""The two matrices of stream sampling: Σ = λI + Σ_picks xxᵀ, and the scatter of all that was seen.

Σ is kept as its Cholesky factor and never inverted. Every product goes through SciPy's BLAS,
since NumPy has one of its own, and their threads would fight for the cores.
"""

import numpy as np
from scipy.linalg import blas, lapack

from framesift.selectors.geometry import squared_norms

RIDGE = 0.01  # λ, for unit rows


def updated_factor(factor: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Turn the upper factor R of RᵀR into that of RᵀR + rowsᵀrows, in place (Eq. 3)."""
    return lapack.dtpqrt(0, min(len(factor), 16), factor, rows, True)[0]


class Covariance:
    def __init__(self, dim: int) -> None:
        self.factor = np.asfortranarray(np.sqrt(RIDGE) * np.eye(dim))  # upper R, with RᵀR = Σ
        self.scatter = np.zeros((dim, dim), order="F")  # the upper half of t · A_t
        self.total = 0.0  # t · tr(Σ⁻¹A_t), which is the sum of xᵀΣ⁻¹x over all that was seen

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """Return xᵀΣ⁻¹x for each row."""
        if len(rows) == 1:  # a solve for many first copies the whole factor
            return squared_norms(blas.dtrsv(self.factor, rows[0], trans=1)[None])
        return squared_norms(blas.dtrsm(1, self.factor, rows.T, trans_a=1).T)

    def see(self, rows: np.ndarray, scores: np.ndarray) -> None:
        if len(rows):
            self.scatter = blas.dsyrk(1, rows.T, 1, self.scatter, overwrite_c=True)
            self.total += scores.sum()

    def take(self, row: np.ndarray, later: np.ndarray) -> np.ndarray:
        """Add a pick to Σ. Return how much the scores of some `later` rows fall."""
        half = blas.dtrsv(self.factor, row, trans=1)
        fall = blas.dtrsv(self.factor, half) / np.sqrt(1 + half @ half)  # Σ⁻¹ loses fall · fallᵀ
        self.total -= fall @ blas.dsymv(1, self.scatter, fall)
        self.factor = updated_factor(self.factor, row[None])
        return blas.dgemv(1, later.T, fall, trans=1) ** 2 if len(later) else np.empty(0)
