"""How every benchmark times a call."""

from time import perf_counter


def best_seconds(function, *args, repeats=5, **kwargs):
    """Return the shortest of several runs, and the result."""
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        result = function(*args, **kwargs)
        seconds.append(perf_counter() - start)
    return min(seconds), result
