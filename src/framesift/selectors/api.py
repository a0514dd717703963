"""`select`: check the call, and hand one round to a strategy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.checks import as_count, as_integers, as_labels, as_matrix, require_finite
from framesift.selectors.dpp import dpp
from framesift.selectors.pool import FanOut, Pool
from framesift.selectors.random import random
from framesift.selectors.rd_dpp import rd_dpp
from framesift.selectors.rd_dpp_diversity import rd_dpp_diversity
from framesift.selectors.round import DIVERSITY, MODES, Round, Selection

Strategy = Callable[[Round], Selection]

STRATEGIES: dict[str, Strategy] = {
    "auto": rd_dpp,
    "rd-dpp": rd_dpp,
    "rd-dpp-diversity": rd_dpp_diversity,
    "dpp": dpp,
    "random": random,
}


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
    eligible: Any = None,
    fan_out: FanOut = map,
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
        eligible: one bool a row. Only these rows are picked.
        fan_out: runs each pass over the pool's blocks. It is called like the built-in `map`.
    """
    run = find_strategy(strategy)
    features = as_matrix(features, "features")
    count = features.shape[0]
    if mode not in (None, *MODES):
        raise BadValueError(f"mode must be the last round's mode or None, not {mode!r}")
    chosen = _as_chosen(chosen, count)
    is_open = np.ones(count, bool) if eligible is None else np.array(eligible)
    if is_open.shape != (count,) or is_open.dtype != bool:
        raise BadValueError(f"eligible must hold one bool for each of the {count} rows")
    is_open[chosen] = False
    budget = min(as_count(budget, "budget"), int(is_open.sum()))
    labels = as_labels(labels, count, "labels")
    probabilities = _as_probabilities(probabilities, count)
    rng = np.random.default_rng(as_count(seed, "seed"))
    if not budget:
        return Selection(np.empty(0, np.int64), np.empty(0), mode or DIVERSITY)
    pool = Pool.of(features, fan_out)
    if fan_out is map:
        pool = pool.gathered()
    return run(Round(pool, budget, chosen, is_open, labels, probabilities, mode, rng))


def find_strategy(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise BadValueError(f"there is no strategy {name!r}: use {', '.join(STRATEGIES)}")
    return STRATEGIES[name]


def _as_chosen(values: Any, count: int) -> np.ndarray:
    chosen = as_integers([] if values is None else values, "chosen")
    outside = chosen[(chosen < 0) | (chosen >= count)]
    if len(outside):
        raise BadValueError(f"chosen holds row {outside[0]}, but features has {count} rows")
    return chosen[np.sort(np.unique(chosen, return_index=True)[1])]


def _as_probabilities(values: Any, count: int) -> np.ndarray | None:
    if values is None:
        return None
    probabilities = np.asarray(as_matrix(values, "probabilities"), np.float32)
    if len(probabilities) != count:
        raise BadValueError(f"probabilities has {len(probabilities)} rows, features has {count}")
    require_finite(probabilities, "probabilities")
    if probabilities.min(initial=0) < 0 or probabilities.max(initial=0) > 1.001:
        raise BadValueError("probabilities must lie between 0 and 1: apply softmax to logits")
    return probabilities if probabilities.shape[1] > 1 else None  # one class: nothing to doubt
