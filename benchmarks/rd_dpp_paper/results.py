"""The scores of all runs as Markdown tables of means and standard errors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.stats import sem


class Score(NamedTuple):
    title: str
    row: str  # such as a strategy
    column: int | str  # such as a budget
    value: float


def markdown(scores: Iterable[Score]) -> Iterator[str]:
    """Beside a row "random", a last column has each run's gain over it, as a mean over columns."""
    tables = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for title, row, column, value in scores:
        tables[title][row][column].append(value)
    for title, rows in tables.items():
        if random := rows.get("random"):
            baseline = np.mean(list(random.values()), axis=0)
            for cells in rows.values():
                cells["Over random"] = np.mean(list(cells.values()), axis=0) - baseline
        heads = [title, *next(iter(rows.values()))]
        yield from ["", _line(heads), _line(["---"] * len(heads))]
        for row, cells in rows.items():
            yield _line([row, *map(_mean_and_error, cells.values())])


def _mean_and_error(runs: list[float]) -> str:
    return f"{np.mean(runs):.1f}" + (f" ± {sem(runs):.1f}" if len(runs) > 1 else "")


def _line(cells: list) -> str:
    return f"| {' | '.join(map(str, cells))} |"
