"""Make a selection whose export fits in so many bytes.

Picks go by gain per estimated byte, and a little past the budget. They are then encoded, and
kept in order while their true sizes fit.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from framesift.formats.manifest import manifest
from framesift.selectors.limits import Limits
from framesift.tasks.select.picks import Pick

PILOT = 4  # items that are encoded first, to scale the estimates
OVERSHOOT = 1.15
TRIES = 3


def within_bytes(
    allowance: int,
    earlier: list[Pick],
    estimates: np.ndarray,
    limits: Limits,
    pick: Callable[[Limits], dict[int, Pick]],
    describe: Callable[[int], Pick],
    measure: Callable[[list[Pick]], dict[str, int]],
) -> list[Pick]:
    """`pick` runs the selector, and `describe` names one item.

    The `earlier` picks of the round have spent some of the allowance.
    `measure` gives sizes by id, and leaves out a pick whose source is gone.
    """
    offered = np.flatnonzero(limits.eligible)
    if not len(offered):
        return []
    pilot = offered[np.linspace(0, len(offered) - 1, PILOT).astype(int)].tolist()
    picks = {item: describe(item) for item in pilot}
    header = len(manifest([picks[pilot[0]]]).splitlines(keepends=True)[0])
    if earlier:
        allowance -= sum(measure(earlier).values()) + len(manifest(earlier)) - header
    measured: dict[int, float] = {}

    def measure_new(some: dict[int, Pick]) -> None:
        fresh = {item: picked for item, picked in some.items() if item not in measured}
        sizes = measure(list(fresh.values()))
        measured.update({item: sizes.get(picked.id, np.inf) for item, picked in fresh.items()})

    def costs() -> np.ndarray:
        known = [item for item, size in measured.items() if size < np.inf]
        scale = sum(measured[item] for item in known) / estimates[known].sum() if known else 1
        scaled = np.maximum(estimates * scale, 1)
        scaled[list(measured)] = np.minimum(list(measured.values()), 2 * allowance)
        return scaled

    measure_new(picks)
    kept: list[Pick] = []
    for _ in range(TRIES):
        expected = costs()
        eligible = limits.eligible & (expected <= allowance)
        picks = pick(
            replace(limits, eligible=eligible, costs=expected, allowance=OVERSHOOT * allowance)
        )
        measure_new(picks)
        kept, left = [], float(allowance - header)
        for item, picked in picks.items():
            size = measured[item] + len(manifest([picked])) - header
            if size <= left:
                kept.append(picked)
                left -= size
        if left < 0.1 * allowance or all(measured[item] == expected[item] for item in picks):
            break
    return kept
