"""How much of a pool some picks stand for."""

import numpy as np

from framesift.selectors.geometry import nearest_distances, squared_distances, squared_norms

PICKS_AT_ONCE = 256


def coverage(rows: np.ndarray, picks: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Return the coverage of raw `rows` after each of `picks`, from 0 to 1.

    It is the share of the mean squared distance between two rows that goes away when each row
    is paired with its nearest pick instead. One random pick covers about 0, and all rows 1.
    """
    centre = rows.mean(axis=0, dtype=np.float32)
    rows, picks, earlier = (part.astype(np.float32) - centre for part in (rows, picks, earlier))
    nearest, left = nearest_distances(rows, earlier), []
    for start in range(0, len(picks), PICKS_AT_ONCE):
        for distances in squared_distances(picks[start : start + PICKS_AT_ONCE], rows):
            left.append(np.minimum(nearest, distances, out=nearest).mean())
    return (1 - np.array(left) / max(2 * squared_norms(rows).mean(), 1e-30)).clip(0)
