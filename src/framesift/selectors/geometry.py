"""Distances and ranks of rows."""

import numpy as np

NEAR_COPY = 1e-3  # unit rows at a squared distance below this are copies of one another
PICKS_AT_ONCE = 1024


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.vecdot(rows, rows)


def squared_distances(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    distances = rows @ (-2 * others).T
    distances += squared_norms(rows)[:, None]
    distances += squared_norms(others)
    return np.maximum(distances, 0, out=distances)


def nearest_distances(rows: np.ndarray, picks: np.ndarray) -> np.ndarray:
    """Return each row's squared distance to the nearest pick, or infinity if there is none."""
    nearest = np.full(len(rows), np.inf, rows.dtype)
    for start in range(0, len(picks), PICKS_AT_ONCE):
        distances = squared_distances(picks[start : start + PICKS_AT_ONCE], rows)
        np.minimum(nearest, distances.min(axis=0), out=nearest)
    return nearest


def freshness(nearest: np.ndarray) -> np.ndarray:
    """Return 1, or far less for a near-copy of a pick, so that it ranks after all distinct rows."""
    return np.clip(nearest / NEAR_COPY, 1e-3, 1) ** 4


def best_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of the `count` highest scores, best first. Ties go to the earlier row."""
    rows = np.flatnonzero(are_best(scores, count))
    return rows[np.argsort(-scores[rows], kind="stable")]


def are_best(scores: np.ndarray, count: int) -> np.ndarray:
    """As `best_rows`, but return whether each row is one."""
    cut = np.partition(scores, -count)[-count] if count < len(scores) else -np.inf
    best = scores > cut
    best[np.flatnonzero(scores == cut)[: count - np.count_nonzero(best)]] = True
    return best
