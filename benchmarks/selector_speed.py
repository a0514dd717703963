"""Selectors against their peers, on the same rows. Needs the `benchmarks` extra.

python benchmarks/selector_speed.py
"""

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


RACES = [
    ("dpp", 200_000, "pyversity's DPP", by_pyversity, 5),
    ("auto", 200_000, "scikit-activeml's CoreSet", by_scikit_activeml(CoreSet), 1),
    ("auto", 10_000, "scikit-activeml's MaxHerding", by_scikit_activeml(MaxHerding), 1),
]


def main():
    for kind, clusters in (("clustered", 200), ("structureless", 1)):
        for strategy, count, name, peer, repeats in RACES:
            rows = clustered_rows(np.random.default_rng(0), count, DIM, clusters)
            ours, _ = best_seconds(framesift.select, rows, BUDGET, strategy=strategy)
            theirs, _ = best_seconds(peer, rows, repeats=repeats)
            print(
                f"{count:,} {kind} rows: {strategy} {ours:.2f} s, {name} {theirs:.2f} s, "
                f"{theirs / ours:.1f} times",
                flush=True,
            )


if __name__ == "__main__":
    main()
