"""Selectors against their peers, on the same rows. Needs the `benchmarks` extra.

    python benchmarks/selector_speed.py [ROWS]

MaxHerding builds an n × n matrix, so it gets a twentieth of the rows.
"""

import sys

import numpy as np
import pyversity
from harness import best_seconds, clustered_rows
from skactiveml.pool import CoreSet, MaxHerding

import framesift

DIM, BUDGET = 384, 100


def by_pyversity(rows):
    return pyversity.diversify(rows, np.ones(len(rows), np.float32), BUDGET, strategy="dpp")


def by_scikit_activeml(strategy):
    return lambda rows: strategy(random_state=0).query(
        rows, np.full(len(rows), np.nan), batch_size=BUDGET
    )


# A strategy, the divisor of the rows, the peer's name, the peer, and how often the peer runs.
COMPARISONS = [
    ("dpp", 1, "pyversity's DPP", by_pyversity, 5),
    ("auto", 1, "scikit-activeml's CoreSet", by_scikit_activeml(CoreSet), 1),
    ("auto", 20, "scikit-activeml's MaxHerding", by_scikit_activeml(MaxHerding), 1),
]


def main(most=200_000):
    for kind, clusters in (("clustered", 200), ("structureless", 1)):
        for strategy, divisor, name, peer, repeats in COMPARISONS:
            rows = clustered_rows(np.random.default_rng(0), most // divisor, DIM, clusters)
            ours, _ = best_seconds(framesift.select, rows, BUDGET, strategy=strategy)
            theirs, _ = best_seconds(peer, rows, repeats=repeats)
            print(
                f"{len(rows):,} {kind} rows: {strategy} {ours:.2f} s, {name} {theirs:.2f} s, "
                f"{theirs / ours:.1f} times",
                flush=True,
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
