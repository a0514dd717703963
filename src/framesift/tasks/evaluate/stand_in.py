"""Estimate what selection saves where only its own picks have labels.

The model that was fitted to all labels stands in for the labeller of the pool, and the strategy
and random picks are simulated against it.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.execution.workers import Workers
from framesift.models.head import Head
from framesift.reports.evaluation import Evaluation
from framesift.selectors.strategies import STRATEGIES
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.evaluation import Design, Experiment, simulated
from framesift.tasks.select.candidates import narrowed
from framesift.tasks.select.holdout import ENOUGH_VIDEOS
from framesift.tasks.select.splits import grouped

ROWS, ROWS_PER_LABEL = (2200, 4000), 6
USUAL = Design(("auto",), rounds=4, seeds=4, further=(1.6, 2.5, 4, 7))


def estimate(
    table: SampleTable, head: Head, codes: np.ndarray, asked: Experiment, workers: Workers
) -> Evaluation:
    """`codes` are the table's, for the head's classes."""
    pool = np.flatnonzero(narrowed(table, asked.scope))
    count = int(np.count_nonzero(table.labels[~table.held_out()] >= 0))
    size = min(len(pool), int(np.clip(ROWS_PER_LABEL * count, *ROWS)))
    rows = np.sort(np.random.default_rng(asked.seed).choice(pool, size, replace=False))
    groups = grouped(table, rows, len(np.unique(table.sources[rows])) < ENOUGH_VIDEOS)
    if not groups.numbers.any():
        raise TooFewLabelsError("the pool is too small to split")
    guesses = codes[head.logits(np.asarray(table.features[groups.rows])).argmax(axis=1)]
    labels = np.where(table.labels[groups.rows] >= 0, table.labels[groups.rows], guesses)
    usual = max(1, min(count, len(groups.rows) // 4))  # so that random picks can go well past it
    found = simulated(table, groups, labels, asked, USUAL.but(asked), usual, workers)
    return replace(found, only_picks=True)


def of_the_picks(table: SampleTable, asked: Experiment) -> Experiment:
    """Return the experiment that repeats the store's own rounds, by the strategy used most."""
    uses = Counter[str]()
    for round_ in table.rounds:
        if round_.strategy in STRATEGIES.keys() - {"random"}:
            uses[round_.strategy] += len(table.snapshot.picked[round_.id])
    return Experiment(strategies=tuple(dict(uses.most_common(1))) or ("auto",), seed=asked.seed)
