"""Tell a frame in which nothing changed from one with a small, distant vehicle in it."""

import numpy as np

# A patch differs if its mean moved by more than this many times the noise of such patches.
NOISE_MULTIPLE = 7
# Whatever the noise, the threshold lies between these, in levels of 255. Under heavy noise every
# frame counts as changed, which costs only time.
FINE_THRESHOLDS = (3.5, 7.0), (5.0, 7.0), (5.0, 7.0)  # codecs quantise U and V harder
COARSE_THRESHOLD = 2.0, 3.5
COARSE = 4  # cells


def has_changed(before: np.ndarray, after: np.ndarray) -> bool:
    """Compare two of `Converter.outline`'s results, plane by plane.

    Patches of 2 × 2 cells find what is small, and those of 8 × 8 what is faint.
    """
    if before.shape != after.shape or min(after.shape[1:]) < 2 * COARSE:
        return True
    for old, new, fine in zip(before, after, FINE_THRESHOLDS, strict=True):
        difference = np.subtract(new, old, dtype=np.float32)
        if _differs(difference, *fine) or _differs(_coarse(difference), *COARSE_THRESHOLD):
            return True
    return False


def _differs(difference: np.ndarray, lowest: float, highest: float) -> bool:
    pairs = difference[1:] + difference[:-1]
    patches = np.abs(pairs[:, 1:] + pairs[:, :-1]) / 4
    noise = patches.mean() * np.sqrt(np.pi / 2)  # the standard deviation, if Gaussian
    return bool(patches.max() > min(max(NOISE_MULTIPLE * noise, lowest), highest))


def _coarse(cells: np.ndarray) -> np.ndarray:
    height, width = (length // COARSE for length in cells.shape)
    rows = cells[: height * COARSE, : width * COARSE].reshape(height, COARSE, -1).sum(axis=1)
    return rows.reshape(height, width, COARSE) @ np.full(COARSE, COARSE**-2, np.float32)
