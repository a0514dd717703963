"""`select` and `select_packets`: check the call, and hand one round to a strategy."""

from typing import Any

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.checks import (
    as_chosen,
    as_count,
    as_integers,
    as_labels,
    as_matrix,
    as_probabilities,
)
from framesift.selectors.classes import known_classes
from framesift.selectors.ledger import Ledger, Selection
from framesift.selectors.limits import Limits
from framesift.selectors.near_copies import one_of_each
from framesift.selectors.packets import Packets
from framesift.selectors.pool import FanOut, Pool
from framesift.selectors.round import DIVERSITY, MODES, Round
from framesift.selectors.strategies import find_strategy

LARGEST_PACKET = 4096  # samples: each costs a determinant of its size


def select(
    features: Any,
    budget: int,
    *,
    strategy: str = "auto",
    chosen: Any = None,
    labels: Any = None,
    probabilities: Any = None,
    mode: str | None = None,
    seed: int = 0,
    limits: Limits | None = None,
    fan_out: FanOut | None = None,
) -> Selection:
    """Pick up to `budget` distinct rows of `features`, best first.

    Args:
        features: raw embeddings, a row a sample: a NumPy, Zarr or Dask array, or a torch tensor.
        budget: how many to pick. A budget above what is left returns all that is left.
        strategy: a name in `STRATEGIES`.
        chosen: the rows picked before, oldest first. They are not picked again.
        labels: one integer a row, −1 where unknown.
        probabilities: the current model's rows × classes.
        mode: the last round's `.mode`, so that RD-DPP's switch holds.
        seed: the same seed gives the same picks.
        limits: costs, quotas, spacing and priorities.
        fan_out: runs each pass over the pool, and is called like the built-in `map`. By default
            a Dask array's passes run on Dask, and others in this process.
    """
    run, features = find_strategy(strategy), as_matrix(features, "features")
    count = features.shape[0]
    ledger, rng = open_round(count, budget, chosen, limits, mode, seed)
    labels = as_labels(labels, count, "labels")
    probabilities = as_probabilities(probabilities, count)
    if not ledger.done:
        mode = run(Round(_pool(features, fan_out), ledger, labels, probabilities, mode, rng))
    return ledger.selection(mode or DIVERSITY)


def select_packets(
    features: Any,
    packets: Any,
    budget: int,
    *,
    strategy: str = "auto",
    chosen: Any = None,
    labels: Any = None,
    probabilities: Any = None,
    mode: str | None = None,
    seed: int = 0,
    limits: Limits | None = None,
    fan_out: FanOut | None = None,
) -> Selection:
    """As `select`, for samples that are chosen together. `packets` numbers each row's, from 0.

    `budget`, `chosen`, `limits` and the result are in packets. `labels` and `probabilities`
    have a row for each sample.
    """
    run, features = find_strategy(strategy), as_matrix(features, "features")
    count = features.shape[0]
    numbers = as_integers(packets, "packets", count)
    names, sizes = np.unique(numbers, return_counts=True)
    if not np.array_equal(names, np.arange(len(names))):
        raise BadValueError("packets must be numbered from 0, with no number left out")
    if sizes.max(initial=0) > LARGEST_PACKET:
        raise BadValueError(f"a packet holds {sizes.max()} samples: the limit is {LARGEST_PACKET}")
    ledger, rng = open_round(len(names), budget, chosen, limits, mode, seed)
    labels = as_labels(labels, count, "labels")
    probabilities = as_probabilities(probabilities, count)
    if not ledger.done:
        classes = known_classes(labels, probabilities, ledger.open[numbers])
        rows = Packets(_pool(features, fan_out), numbers, classes)
        if probabilities is not None:
            sums = [np.bincount(numbers, column) for column in probabilities.T]
            probabilities = np.column_stack(sums) / sizes[:, None]
        unknown = np.full(len(names), -1)
        mode = run(Round(Pool(rows).gathered, ledger, unknown, probabilities, mode, rng, rows))
    return ledger.selection(mode or DIVERSITY)


def select_distinct(features: Any, budget: int, *, chosen: Any, limits: Limits) -> Selection:
    """As `select`: one row of each group of near-copies, unless one of the group is chosen."""
    ledger, _ = open_round(features.shape[0], budget, chosen, limits, None, 0)
    one_of_each(Pool(features), ledger)
    return ledger.selection(DIVERSITY)


def open_round(
    count: int, budget: int, chosen: Any, limits: Limits | None, mode: str | None, seed: int
) -> tuple[Ledger, np.random.Generator]:
    if mode not in (None, *MODES):
        raise BadValueError(f"mode must be the last round's mode or None, not {mode!r}")
    limits = (limits or Limits()).checked(count)
    ledger = Ledger(as_count(budget, "budget"), as_chosen(chosen, count), limits)
    return ledger, np.random.default_rng(as_count(seed, "seed"))


def _pool(features: Any, fan_out: FanOut | None) -> Pool:
    if fan_out is None and hasattr(features, "dask"):
        from framesift.selectors.dask_arrays import on_dask

        fan_out = on_dask
    return Pool.of(features, fan_out or map)
