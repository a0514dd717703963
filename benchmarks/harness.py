"""What the benchmarks share: timers, and made-up rows.

BENCHMARK_REPEATS in the environment sets how often each timing is repeated.
"""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter

import numpy as np


def repeats_or(default):
    return int(os.environ.get("BENCHMARK_REPEATS", default))


def best_seconds(function, *args, repeats=5, **kwargs):
    """Return the shortest of several runs, and the result."""
    seconds = []
    for _ in range(repeats_or(repeats)):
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


def measured(*words):
    """Run Python. Return its seconds, its seconds of CPU, and its peak memory in GB."""
    start = perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{words} failed")
    memory = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return perf_counter() - start, usage.ru_utime + usage.ru_stime, memory


def in_another_process(function, *args, **kwargs):
    """Keep this process small, since the peak memory of a child starts at its parent's."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(function, *args, **kwargs).result()


def framesift(*words):
    return measured("-m", "framesift", *words)
