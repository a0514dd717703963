"""The scores of all runs as Markdown tables of means and standard errors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import sem


class Score(NamedTuple):
    title: str
    strategy: str
    budget: int
    value: float


def markdown(scores: Iterable[Score]) -> Iterator[str]:
    """The last column is each run's gain over its own random picks, as a mean over budgets."""
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for title, strategy, budget, value in scores:
        tables[title][strategy][budget].append(value)
    for title, rows in tables.items():
        budgets = next(iter(rows.values()))
        yield from ["", _row(title, *budgets, "Over random"), _row(*["---"] * (len(budgets) + 2))]
        values = {strategy: np.array(list(row.values())) for strategy, row in rows.items()}
        for strategy, runs in values.items():
            compared = "random" in values and strategy != "random"
            gain = mean_and_error((runs - values["random"]).mean(axis=0), "+") if compared else ""
            yield _row(strategy, *map(mean_and_error, runs), gain)


def mean_and_error(runs: np.ndarray, sign: str = "") -> str:
    return f"{np.mean(runs):{sign}.1f}" + (f" ± {sem(runs):.1f}" if len(runs) > 1 else "")


def _row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"
