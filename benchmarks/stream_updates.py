"""The stream paper's first two experiments, and the speed of replay.

    python benchmarks/stream_updates.py [errors] [times] [replay] [--dims D...] [--updates N]

Σ starts as 0.01 I, and each update adds vvᵀ for a random unit v. An error is
‖Σ⁻¹ − direct inverse‖ / ‖direct inverse‖, in the Frobenius norm. The first of the dimensions
also runs for 100 times the updates. Replay has 10 times as many rows as there are updates.
"""

from argparse import ArgumentParser, RawDescriptionHelpFormatter

import numpy as np
from harness import best_seconds
from scipy.linalg import blas, cho_solve, inv

from framesift import StreamSampler
from framesift.selectors.stream_covariance import RIDGE, Covariance, updated_factor


def unit_rows(count, dim):
    rows = np.random.default_rng(dim).standard_normal((count, dim))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def inverse_of(factor):
    return cho_solve((factor, False), np.eye(len(factor)), check_finite=False)


def woodbury(inverse, row):
    solved = blas.dgemv(1, inverse, row)
    return blas.dger(-1 / (1 + row @ solved), solved, solved, a=inverse, overwrite_a=True)


def errors(dims, updates):
    for dim, count in [*((dim, updates) for dim in dims), (dims[0], 100 * updates)]:
        rows, factor = unit_rows(count, dim), Covariance(dim).factor
        inverse, found = np.asfortranarray(np.eye(dim) / RIDGE), []
        for done, row in enumerate(rows, 1):
            factor, inverse = updated_factor(factor, row[None]), woodbury(inverse, row)
            if done % (count // 4) == 0:
                direct = inv(
                    blas.dgemm(1, rows[:done], rows[:done], trans_a=1) + RIDGE * np.eye(dim)
                )
                size = np.linalg.norm(direct)
                found.append(
                    [np.linalg.norm(m - direct) / size for m in (inverse_of(factor), inverse)]
                )
        ours, theirs = np.max(found, axis=0)
        print(f"d = {dim}, {count:,} updates: largest error {ours:.0e}, by Woodbury {theirs:.0e}")


def update_times(dim):
    (row,), ours = unit_rows(1, dim), Covariance(dim)
    sigma, inverse = RIDGE * np.eye(dim), np.asfortranarray(np.eye(dim) / RIDGE)
    ways = {
        "framesift": lambda: ours.take(row, np.empty((0, dim))),
        "update and invert": lambda: inverse_of(updated_factor(ours.factor, row[None])),
        "direct inverse": lambda: inv(sigma + np.outer(row, row), check_finite=False),
        "Woodbury": lambda: woodbury(inverse, row),
    }
    return {name: best_seconds(way, repeats=10)[0] for name, way in ways.items()}


def times(dims):
    for dim in dims:
        for name, taken in (seconds := update_times(dim)).items():
            ratio = taken / seconds["framesift"]
            print(f"d = {dim}, {name}: {1e3 * taken:.2f} ms, {ratio:.1f} times")


def literal_loop(rows, budget, length, trace):
    rng, dim = np.random.default_rng(0), rows.shape[1]
    sigma, mean, picks = RIDGE * np.eye(dim), np.zeros((dim, dim)), []
    inverse = np.linalg.inv(sigma)
    for t, x in enumerate(rows, 1):
        mean = (t - 1) / t * mean + np.outer(x, x) / t
        q = (budget - len(picks)) / (length - t + 1)
        if rng.random() < q * (x @ inverse @ x) / trace(inverse, mean):
            picks.append(t - 1)
            inverse = np.linalg.inv(sigma := sigma + np.outer(x, x))
    return picks


def replay(count, literal_count, dim=512, budget=60):
    rows = unit_rows(count, dim)
    for steady in (True, False):
        ours, picks = best_seconds(
            lambda on: StreamSampler(dim, budget, length=count, steady=on).replay(rows), steady
        )
        print(f"replay, steady={steady}: {1e6 * ours / count:.1f} µs a row")
    traces = {"as printed": lambda a, b: np.trace(a @ b), "with no product for the trace": np.vdot}
    for name, trace in traces.items():
        theirs, same = best_seconds(
            literal_loop, rows[:literal_count], budget, count, trace, repeats=1
        )
        assert same == picks[picks < literal_count].tolist()
        print(f"{theirs / literal_count / (ours / count):.0f} times the literal loop {name}")


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("experiments", nargs="*")
    parser.add_argument("--dims", type=int, nargs="+", default=[256, 1024, 2048])
    parser.add_argument("--updates", type=int, default=1000)
    options = parser.parse_args()
    experiments = {
        "errors": lambda: errors(options.dims, options.updates),
        "times": lambda: times(options.dims),
        "replay": lambda: replay(10 * options.updates, options.updates),
    }
    for name in options.experiments or experiments:
        experiments[name]()


if __name__ == "__main__":
    main()
