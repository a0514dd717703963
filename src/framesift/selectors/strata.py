"""Random samples that span a pool. Each row is as likely as any other, so they stay unbiased."""

import numpy as np

POWER_STEPS = 8


def spread_sample(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` rows, evenly spaced from a random start, once like is sorted by like."""
    order = _by_likeness(rows.astype(np.float32), max(1, len(rows) // (2 * count)), rng)
    return order[((np.arange(count) + rng.random()) * len(rows) / count).astype(int)]


def _by_likeness(rows: np.ndarray, smallest: int, rng: np.random.Generator) -> np.ndarray:
    """Split at the mean of the principal axis, and each side again, down to the `smallest`."""
    parts, ordered = [rng.permutation(len(rows))], []
    while parts:
        part = parts.pop()
        centred = rows[part] - rows[part].mean(axis=0)
        scores = rng.standard_normal(len(part), np.float32)
        for _ in range(POWER_STEPS if len(part) > smallest else 0):
            scores = centred @ (scores @ centred)
            scores /= np.abs(scores).max() or 1
        sides = part[scores > 0], part[scores <= 0]
        if len(part) > smallest and all(map(len, sides)):
            parts += sides
        else:
            ordered.append(part)
    return np.concatenate(ordered)
