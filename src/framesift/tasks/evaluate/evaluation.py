"""Measure learning curves: strategies × splits of the labelled samples, a job each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from framesift.errors import BadValueError
from framesift.execution.progress import track
from framesift.execution.workers import Workers
from framesift.reports.evaluation import Evaluation
from framesift.selectors.strategies import find_strategy
from framesift.storage.table import SampleTable
from framesift.tasks.evaluate.simulation import Simulated, Trial, simulate
from framesift.tasks.select.candidates import in_scope
from framesift.tasks.select.request import Scope
from framesift.tasks.select.splits import Groups, for_testing
from framesift.tasks.train.labelled import labelled_rows, learnable, testable

MOST_ROWS = 7000  # of more labelled samples, a random share is used
LEAST_BUDGET, BUDGET_PER_CLASS = 100, 10
MOST_RUNS = 100  # of rounds, and of seeds


@dataclass(frozen=True)
class Experiment:
    """None stands for what is usual for the target."""

    scope: Scope = Scope()
    strategies: tuple[str, ...] | None = ("auto",)  # besides random
    budget: int | None = None
    rounds: int | None = None
    seeds: int | None = None
    seed: int = 0
    labels_known: bool = False

    def __post_init__(self) -> None:
        for name in self.strategies or ():
            find_strategy(name)
        limits = (1, self.rounds), (2, self.seeds)
        if not all(count is None or least <= count <= MOST_RUNS for least, count in limits):
            raise BadValueError(f"`rounds=` must be 1 to {MOST_RUNS}, `seeds=` 2 to {MOST_RUNS}")


@dataclass(frozen=True)
class Design:
    """The sizes of an experiment."""

    strategies: tuple[str, ...]
    rounds: int
    seeds: int
    further: tuple[float, ...]  # random picks go on to these multiples of the budget

    def but(self, asked: Experiment) -> "Design":
        names = self.strategies if asked.strategies is None else asked.strategies
        return Design(names, asked.rounds or self.rounds, asked.seeds or self.seeds, self.further)

    @property
    def names(self) -> list[str]:
        return [*dict.fromkeys(name for name in self.strategies if name != "random"), "random"]

    def steps(self, asked: int | None, usual: int, pool: int) -> tuple[list[int], list[int]]:
        """Return the labels in all after each round, and after those that only random runs."""
        # With all of a pool picked, no strategy differs from another.
        budget = min(asked or min(usual, max(1, pool // 2)), pool)
        counts = sorted({-(-budget * step // self.rounds) for step in range(1, self.rounds + 1)})
        return counts, sorted(
            {min(round(times * budget), pool) for times in self.further} - {budget}
        )


USUAL = Design(("auto", "rd-dpp"), rounds=10, seeds=6, further=(1.3, 1.7, 2.2, 3, 4, 5))


def evaluate(table: SampleTable, asked: Experiment, workers: Workers) -> Evaluation:
    """Return the curves of the strategies and of random picks."""
    wanted = in_scope(table, asked.scope) & learnable(table)
    groups = testable(table, labelled_rows(table, wanted, MOST_ROWS, asked.seed))
    labels = table.labels[groups.rows]
    usual = max(LEAST_BUDGET, BUDGET_PER_CLASS * len(np.unique(labels)))
    return simulated(table, groups, labels, asked, USUAL.but(asked), usual, workers)


def simulated(
    table: SampleTable,
    groups: Groups,
    truth: np.ndarray,
    asked: Experiment,
    design: Design,
    usual: int,
    workers: Workers,
) -> Evaluation:
    """`truth` has the table's code for each grouped row, and `usual` is the default budget."""
    codes, labels, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    names = design.names
    seeds = range(asked.seed, asked.seed + design.seeds)
    tests = {seed: for_testing(groups.numbers, labels, seed) for seed in seeds}
    pool = min(int((~is_test).sum()) for is_test in tests.values())
    counts, further = design.steps(asked.budget, usual, pool)
    features, threads = table.features[groups.rows], workers.threads_each(len(names) * len(seeds))
    trials = [
        Trial(features, labels, is_test, name, steps, seed, asked.labels_known, threads)
        for name in reversed(names)  # the longest first
        for steps in [counts + further if name == "random" else counts]
        for seed, is_test in tests.items()
    ]
    running = workers.completed(simulate, trials, wants_gpu=True)
    results = list(track(running, "Measuring learning curves", len(trials)))
    return Evaluation(
        counts=counts,
        further=further,
        classes={table.classes[code]: int(size) for code, size in zip(codes, sizes, strict=True)},
        labels_known=asked.labels_known,
        **curve_fields(results, names, groups, tests[asked.seed]),
    )


def curve_fields(
    results: list[Simulated],
    names: list[str],
    groups: Groups,
    is_test: np.ndarray,
) -> dict[str, Any]:
    """Return what the curves of classes and of boxes have alike. `is_test` is of one split."""
    results = sorted(results, key=lambda result: result.seed)
    return {
        "curves": {at: np.array([r.curve for r in results if r.strategy == at]) for at in names},
        "with_all_labels": np.array([r.with_all_labels for r in results if r.with_all_labels]),
        "groups": int(groups.numbers.max()) + 1,
        "test_groups": len(np.unique(groups.numbers[is_test])),
        "noun": groups.noun,
        "device": results[0].device,
    }
