"""Coding rate, semantic diversity and candidate scores (RD-DPP, Eqs. 1, 11 and 12).

Rows are samples: Z is n × d, and α = d / (nε²). A candidate x needs no determinant of its own.
With α taken at n + 1 and M = I + αZᵀZ,

    R(Z with x) = ½ [log₂ det M + log₂(1 + α xᵀM⁻¹x)]

so M is factored once, in float64, and a block of candidates is one product, in float32.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.checks import (
    as_finite_rows,
    as_labels,
    as_matrix,
    as_positive,
    require_finite,
)
from framesift.selectors.geometry import squared_norms

EPS2 = 0.5
BLOCK_ROWS = 8192
PANEL_COLUMNS = 128
# A float32 difference below this share of its terms has lost too many digits.
CANCELLATION = 1e-2


def coding_rate(features: Any, *, eps2: float = EPS2) -> float:
    """Return R(Z) = ½ log₂ det(I + αZᵀZ), in bits."""
    rows, eps2 = as_finite_rows(features, "features"), as_positive(eps2, "eps2")
    if not len(rows):
        return 0.0
    return _half_log_det(_factor(rows, rows.shape[1] / (len(rows) * eps2)))


def semantic_diversity(rows: np.ndarray, labels: np.ndarray) -> float:
    """Return sdiv(Z) = R(Z) − Σ_c (n_c / n) R(Z_c). A row labelled −1 is in no class."""
    members = [labels == label for label in np.unique(labels[labels >= 0])]
    return coding_rate(rows) - sum(float(mask.mean()) * coding_rate(rows[mask]) for mask in members)


def candidate_scores(
    chosen: Any, chosen_labels: Any, candidates: Any, candidate_labels: Any, *, eps2: float = EPS2
) -> np.ndarray:
    """Return Φ(x) = sdiv(chosen with x) for each candidate x.

    A row labelled −1 counts in the whole and in no class, so with no labels Φ(x) is
    R(chosen with x), the quality of Eq. 10.
    """
    chosen, candidates = as_finite_rows(chosen, "chosen"), as_matrix(candidates, "candidates")
    count, dim = candidates.shape
    labels = as_labels(candidate_labels, count, "candidate_labels")
    if not count:
        return np.empty(0)
    if len(chosen) and chosen.shape[1] != dim:
        raise BadValueError(f"chosen has {chosen.shape[1]} columns, but candidates has {dim}")
    scorer = Scorer(
        chosen.reshape(-1, dim),
        as_labels(chosen_labels, len(chosen), "chosen_labels"),
        as_positive(eps2, "eps2"),
    )
    scores = np.empty(count)
    for start in range(0, count, BLOCK_ROWS):
        span = slice(start, start + BLOCK_ROWS)
        rows = np.asarray(candidates[span])
        scores[span] = scorer(rows, labels[span])
        # A non-finite row has a non-finite score, which is cheaper to check.
        if not np.isfinite(scores[span]).all():
            require_finite(rows, "candidates", start)
            raise BadValueError("candidates holds values too large to square: scale them down")
    return scores


class Scorer:
    """The factors of one chosen set. Small enough to send with each block of candidates."""

    def __init__(self, chosen: np.ndarray, labels: np.ndarray, eps2: float = EPS2) -> None:
        self._whole = _RateWithOneMore(chosen, eps2)
        self._unseen_class = _RateWithOneMore(chosen[:0], eps2)
        self._classes: dict[int, _RateWithOneMore] = {}
        self._share = 1 / (len(chosen) + 1)
        self._terms: dict[int, float] = {}  # n_c R(Z_c)
        for label in np.unique(labels[labels >= 0]).tolist():
            members = chosen[labels == label]
            self._classes[label] = _RateWithOneMore(members, eps2)
            self._terms[label] = len(members) * coding_rate(members, eps2=eps2)

    @np.errstate(invalid="ignore", over="ignore")
    def __call__(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        rows = rows.astype(np.float32, copy=False)
        terms = np.full(len(rows), float(sum(self._terms.values())))
        for label in np.unique(labels[labels >= 0]).tolist():
            members = np.flatnonzero(labels == label)
            rate = self._classes.get(label, self._unseen_class)
            terms[members] += (rate.count + 1) * rate(rows[members]) - self._terms.get(label, 0)
        return self._whole(rows) - self._share * terms


class _RateWithOneMore:
    """x ↦ R(Z with x), through whichever of ZᵀZ and ZZᵀ is smaller."""

    def __init__(self, rows: np.ndarray, eps2: float) -> None:
        self.count, dim = rows.shape
        self._alpha = dim / ((self.count + 1) * eps2)
        factor = _factor(rows, self._alpha)
        self._base = _half_log_det(factor)
        self._few_rows = self.count < dim
        if self._few_rows:  # xᵀM⁻¹x = ‖x‖² − ‖√α L⁻¹Zx‖², with LLᵀ = I + αZZᵀ
            self._exact = np.sqrt(self._alpha) * np.linalg.solve(factor, rows)
        else:  # xᵀM⁻¹x = ‖L⁻¹x‖², with LLᵀ = M
            self._exact = np.tril(np.linalg.inv(factor))
        self._map = self._exact.astype(np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        form = self._by_difference(rows) if self._few_rows else self._by_triangle(rows)
        return self._base + 0.5 * np.log2(1 + self._alpha * form)

    def _by_difference(self, rows: np.ndarray) -> np.ndarray:
        lengths = squared_norms(rows)
        form = (lengths - squared_norms(rows @ self._map.T)).astype(np.float64)
        imprecise = np.flatnonzero(form < CANCELLATION * lengths)
        precise = rows[imprecise].astype(np.float64)
        form[imprecise] = squared_norms(precise) - squared_norms(precise @ self._exact.T)
        return np.maximum(form, 0)

    def _by_triangle(self, rows: np.ndarray) -> np.ndarray:
        # Panels skip the zero half. SciPy's trmm would too, but it brings a second BLAS, whose
        # threads compete with NumPy's.
        dim = rows.shape[1]
        form = np.zeros(len(rows))
        for start, stop in pairwise([*range(0, dim, PANEL_COLUMNS), dim]):
            form += squared_norms(rows[:, :stop] @ self._map[start:stop, :stop].T)
        return form


def _factor(rows: np.ndarray, alpha: float) -> np.ndarray:
    gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    try:
        return np.linalg.cholesky(np.eye(len(gram)) + alpha * gram)
    except np.linalg.LinAlgError as error:
        raise BadValueError("the rows are too large for this eps2: scale them down") from error


def _half_log_det(factor: np.ndarray) -> float:
    return float(np.log2(np.diag(factor)).sum())
