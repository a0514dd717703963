"""Near-copies, judged on raw embeddings.

Centring would not do: in a pool of nothing but copies, it blows their noise up to a real change.
"""

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.geometry import nearest_distances, squared_distances, squared_norms
from framesift.selectors.ledger import Ledger
from framesift.selectors.pool import Pool

# A squared distance, as a share of the row's squared length. One picture with other noise or a
# pixel's shift is at about 0.03, and the same road with other vehicles at 0.06 or more.
NEAR_COPY = 0.04
BLOCK_ROWS = 1024
MOST_GROUPS = 20_000


def repeats(rows: np.ndarray, earlier: np.ndarray) -> np.ndarray:
    """Return whether each row is a near-copy of one before it, or of an `earlier` one."""
    nearest = nearest_distances(rows, earlier)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        within = squared_distances(block, block)
        within[np.triu_indices(len(block))] = np.inf
        before = np.minimum(within.min(axis=1), nearest_distances(block, rows[:start]))
        nearest[start : start + BLOCK_ROWS] = np.minimum(nearest[start:][:BLOCK_ROWS], before)
    return nearest <= NEAR_COPY * squared_norms(rows)


def one_of_each(pool: Pool, ledger: Ledger) -> None:
    """Take the first row of each group of near-copies that has no pick yet, largest group first.

    A row joins the nearest group whose first row it is a near-copy of. Priority orders the rows.
    """
    order = np.flatnonzero(ledger.open)
    order = order[np.argsort(-ledger.priority[order], kind="stable")]
    known, leaders = len(ledger.chosen), list(ledger.chosen)
    points, groups = raw_rows(pool, ledger.chosen), []
    for start in range(0, len(order), BLOCK_ROWS):
        rows = raw_rows(pool, indices := order[start : start + BLOCK_ROWS])
        reach = NEAR_COPY * squared_norms(rows)
        nearest, new = nearest_distances(rows, points), []
        while (is_free := nearest > reach).any():
            new.append(first := int(is_free.argmax()))
            np.minimum(nearest, squared_norms(rows - rows[first]), out=nearest)
        leaders += indices[new].tolist()
        if len(leaders) - known > MOST_GROUPS:
            raise BadValueError(
                f"over {MOST_GROUPS:,} frames are distinct: give `budget=` as a count, or narrow "
                "the pool with `source=` or `since=`"
            )
        points = np.vstack([points, rows[new]])
        groups.append(squared_distances(rows, points).argmin(axis=1))
    sizes = np.bincount(np.concatenate([np.arange(0), *groups]), minlength=len(leaders))
    for group in known + np.argsort(-sizes[known:], kind="stable"):
        if ledger.open[leaders[group]] and not ledger.done:
            size = sizes[group]
            reason = f"one of {size:,} near-copies" if size > 1 else "a near-copy of no other pick"
            ledger.take(leaders[group], size, reason)


def raw_rows(pool: Pool, indices: np.ndarray) -> np.ndarray:
    return pool.block_of(indices).raw.astype(np.float32)
