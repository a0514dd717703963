"""Measure learning curves: strategies × splits of the labelled samples, a job each."""

from dataclasses import dataclass

import numpy as np

from framesift.errors import BadValueError
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.reports.evaluation import Evaluation
from framesift.selectors.strategies import find_strategy
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.simulation import Trial, simulate
from framesift.tasks.select.candidates import narrowed
from framesift.tasks.select.request import Scope
from framesift.tasks.select.splits import for_testing
from framesift.tasks.train.labelled import are_picks, labelled_rows, testable

MOST_ROWS = 7000  # of more labelled samples, a random share is used
LEAST_BUDGET, BUDGET_PER_CLASS = 100, 10
FURTHER = (1.3, 1.7, 2.2, 3, 4, 5)  # random picks go on to these multiples of the budget
MOST_RUNS = 100  # of rounds, and of seeds


@dataclass(frozen=True)
class Experiment:
    scope: Scope = Scope()
    strategies: tuple[str, ...] = ("auto",)  # besides random
    budget: int | None = None
    rounds: int = 10
    seeds: int = 6
    seed: int = 0
    labels_known: bool = False

    def __post_init__(self) -> None:
        for name in self.strategies:
            find_strategy(name)
        if not (1 <= self.rounds <= MOST_RUNS and 2 <= self.seeds <= MOST_RUNS):
            raise BadValueError(f"`rounds=` must be 1 to {MOST_RUNS}, `seeds=` 2 to {MOST_RUNS}")


def evaluate(table: SampleTable, asked: Experiment, workers: Workers) -> Evaluation:
    """Return the curves of the strategies and of random picks."""
    wanted = narrowed(table, asked.scope)
    groups = testable(table, labelled_rows(table, wanted, MOST_ROWS, asked.seed))
    codes, labels, sizes = np.unique(
        table.labels[groups.rows], return_inverse=True, return_counts=True
    )
    seeds = range(asked.seed, asked.seed + asked.seeds)
    tests = {seed: for_testing(groups.numbers, labels, seed) for seed in seeds}
    pool = min(int((~is_test).sum()) for is_test in tests.values())
    # With all of a pool picked, no strategy differs from another.
    usual = min(max(LEAST_BUDGET, BUDGET_PER_CLASS * len(codes)), max(1, pool // 2))
    budget = min(asked.budget or usual, pool)
    counts = sorted({-(-budget * step // asked.rounds) for step in range(1, asked.rounds + 1)})
    further = sorted({min(round(times * budget), pool) for times in FURTHER} - {budget})

    names = [*dict.fromkeys(name for name in asked.strategies if name != "random"), "random"]
    features, threads = table.features[groups.rows], workers.threads_each(len(names) * len(seeds))
    trials = [
        Trial(features, labels, is_test, name, steps, seed, asked.labels_known, threads)
        for name in reversed(names)  # the longest first
        for steps in [counts + further if name == "random" else counts]
        for seed, is_test in tests.items()
    ]
    running = workers.completed(simulate, trials, wants_gpu=True)
    results = sorted(track(running, "Measuring learning curves", len(trials)), key=lambda r: r.seed)
    return Evaluation(
        counts=counts,
        further=further,
        curves={name: np.array([r.curve for r in results if r.strategy == name]) for name in names},
        with_all_labels=np.array(
            [result.with_all_labels for result in results if result.with_all_labels]
        ),
        classes={table.classes[code]: int(size) for code, size in zip(codes, sizes, strict=True)},
        groups=int(groups.numbers.max()) + 1,
        test_groups=len(np.unique(groups.numbers[tests[asked.seed]])),
        noun=groups.noun,
        device=results[0].device,
        labels_known=asked.labels_known,
        only_picks=are_picks(table, groups.rows),
    )
