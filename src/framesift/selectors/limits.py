"""Constraints on a selection, besides its budget."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.checks import as_column, as_count, as_integers, as_positive


@dataclass(frozen=True)
class Limits:
    """Each array has one entry a row.

    Attributes:
        eligible: only these rows are picked.
        priority: zero or more. A row's gain is multiplied by it.
        costs: above zero. Rows are picked by gain per cost, and cost at most `allowance` in all.
        quotas: pairs of group numbers, and the most picks that this round takes from one group.
        counted: rows that count against the quotas already.
        positions: no pick is nearer than `min_gap` to another, or to a row chosen before.
    """

    eligible: Any = None
    priority: Any = None
    costs: Any = None
    allowance: float = np.inf
    quotas: Sequence[tuple[Any, int]] = ()
    positions: Any = None
    min_gap: float = 0
    counted: Sequence[int] = ()

    def of(self, rows: np.ndarray) -> "Limits":
        """Return checked limits for some rows alone."""
        columns = ("eligible", "priority", "costs", "positions")
        own: dict[str, Any] = {
            name: values[rows] for name in columns if (values := getattr(self, name)) is not None
        }
        quotas = [(groups[rows], most) for groups, most in self.quotas]
        return replace(self, quotas=quotas, counted=(), **own)

    def checked(self, rows: int) -> "Limits":
        eligible = np.ones(rows, bool) if self.eligible is None else np.array(self.eligible)
        if eligible.shape != (rows,) or eligible.dtype != bool:
            raise BadValueError(f"eligible must hold one bool for each of the {rows} rows")
        priority, costs, positions = (
            None if (values := getattr(self, name)) is None else as_column(values, rows, name)
            for name in ("priority", "costs", "positions")
        )
        if priority is not None and (priority < 0).any():
            raise BadValueError("priority must not be below zero")
        if costs is not None and (costs <= 0).any():
            raise BadValueError("costs must be above zero")
        if not self.allowance >= 0 or (costs is None and self.allowance < np.inf):
            raise BadValueError("allowance must be zero or more, and needs costs")
        if self.min_gap and positions is None:
            raise BadValueError("min_gap needs positions")
        quotas = [
            (as_integers(groups, "a quota's groups", rows), as_count(most, "a quota", 1))
            for groups, most in self.quotas
        ]
        return replace(
            self,
            eligible=eligible,
            priority=priority,
            costs=costs,
            quotas=quotas,
            positions=positions,
            min_gap=self.min_gap and as_positive(self.min_gap, "min_gap"),
        )
