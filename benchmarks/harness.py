"""What the benchmarks share: a timer, and made-up rows."""

from time import perf_counter

import numpy as np


def best_seconds(function, *args, repeats=5, **kwargs):
    """Return the shortest of several runs, and the result."""
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        result = function(*args, **kwargs)
        seconds.append(perf_counter() - start)
    return min(seconds), result


def clustered_rows(rng, count, dim, clusters):
    """Return float32 rows around some centres, which are the same in every call."""
    centres = np.random.default_rng(1).standard_normal((clusters, dim), np.float32)
    return centres[rng.integers(clusters, size=count)] + rng.standard_normal(
        (count, dim), np.float32
    )
