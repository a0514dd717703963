"""Scoring a store's pool on one single-threaded Dask worker, and on two.

    python benchmarks/scaling_out.py [ROWS]

A round picks 100: first with nothing picked, and then with 2,000 labels and a model.
"""

import os
import sys
from tempfile import TemporaryDirectory
from time import perf_counter

from harness import best_seconds
from large_store import fill_rows, label

from framesift import open_store
from framesift.execution.cluster import dask_workers

BUDGET, REPEATS = 100, 2


def measure(store, strategy, workers):
    """Return the seconds of the passes over the pool, those of the whole round, and the picks."""
    fan_out, scoring = workers.fan_out, []

    def timed(*args):
        start = perf_counter()
        results = list(fan_out(*args))
        scoring[-1] += perf_counter() - start
        return results

    def select():
        scoring.append(0)
        return store.select(BUDGET, strategy=strategy, scheduler=workers, dry_run=True).samples

    workers.fan_out = timed
    whole, picks = best_seconds(select, repeats=REPEATS)
    workers.fan_out = fan_out
    return min(scoring), whole, [pick.id for pick in picks]


def compare(name, store, one, two):
    for strategy in ("auto", "rd-dpp"):
        slow, fast = (measure(store, strategy, workers) for workers in (one, two))
        assert slow[2] == fast[2], "the picks differ"
        print(
            f"{strategy}, {name}: scoring takes {slow[0]:.1f} s on one worker and {fast[0]:.1f} s "
            f"on two: {slow[0] / fast[0]:.2f} times. The whole round: {slow[1] / fast[1]:.2f}.",
            flush=True,
        )


def main():
    os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    with TemporaryDirectory() as url, dask_workers(None, 1) as one, dask_workers(None, 2) as two:
        fill_rows(url, int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
        store = open_store(url)
        compare("a first round", store, one, two)
        label(url)
        store.train(scheduler=two)
        compare("a later round", store, one, two)


if __name__ == "__main__":
    main()
