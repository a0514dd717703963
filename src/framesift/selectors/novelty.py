"""Find, in one pass over the whole pool, the rows that are far from every pick.

A row is novel if it is several times as far from its nearest pick as that pick's other rows
are. The measure is local, so a small change at a quiet camera counts as much as a large
one at a busy camera.
"""

import numpy as np

from framesift.selectors.geometry import (
    PICKS_AT_ONCE,
    best_rows,
    nearest_distances,
    squared_distances,
    squared_norms,
)
from framesift.selectors.ledger import Ledger
from framesift.selectors.pool import Block, Pool

NOVEL = 2.5  # times the usual squared distance
LEAST_USUAL = 2e-3  # as a share of the squared distance between two rows of the pool
LEAST_CELL = 8  # sampled rows: of fewer, a pick's usual distance is not known
ALIKE = 0.5  # rows nearer to each other than this share of their distance to a pick are one group
APART = 0.6  # ordinary rows must be at least this share as far from a group as the picks are
GROUPS_PER_BLOCK, GROUPS = 64, 1000


def novel_groups(pool: Pool, ledger: Ledger, sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return an open row of each group of novel rows, and the group's size. Most novel first.

    A group that ordinary rows come close to is only the edge of a common scene, and is left out.
    """
    picks, rows = pool.block_of(ledger.chosen).centred(), pool.block_of(sample).centred()
    floor = LEAST_USUAL * 2 * np.median(squared_norms(rows))
    if not (floor and len(picks)):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    cells, distances = _nearest(rows, picks)
    usual = np.full(len(picks), max(floor, np.median(distances)))
    for cell in np.flatnonzero(np.bincount(cells) >= LEAST_CELL):
        usual[cell] = max(floor, np.median(distances[cells == cell]))
    ordinary = rows[distances <= NOVEL * usual[cells]]

    found = pool.per_row(score_novelty, ledger.open, picks=picks, usual=usual)
    _, sizes, ratios, _ = found.T
    found = found[best_rows(ratios * (1 + np.log(sizes)), 4 * GROUPS)]
    indices, sizes, ratios, distances = found.T
    indices = indices.astype(np.int64)
    novel = pool.block_of(indices).centred()
    leaders, totals = _grouped(novel, distances, sizes, GROUPS)
    gaps = nearest_distances(novel[leaders], ordinary)
    apart = gaps > distances[leaders] * np.maximum(NOVEL / ratios[leaders], APART)
    leaders, totals = leaders[apart], totals[apart]
    order = best_rows(ratios[leaders] * np.log1p(totals) * ledger.worth[indices[leaders]], GROUPS)
    return indices[leaders][order], totals[order].astype(np.int64)


def score_novelty(
    block: Block, is_open: np.ndarray, picks: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """Return for each group its leader's row, its size, its novelty and its distance."""
    rows = block.centred()
    cells, distances = _nearest(rows, picks)
    ratios = distances / usual[cells]
    far = np.flatnonzero(is_open & (ratios > NOVEL))
    far = far[np.argsort(-ratios[far], kind="stable")]
    leaders, sizes = _grouped(rows[far], distances[far], np.ones(len(far)), GROUPS_PER_BLOCK)
    far = far[leaders]
    return np.column_stack([block.start + far, sizes, ratios[far], distances[far]])


def _nearest(rows: np.ndarray, picks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `nearest_distances`, with which pick is nearest, which the greedy passes do not need."""
    cells, nearest = np.zeros(len(rows), np.int64), np.full(len(rows), np.inf)
    for start in range(0, len(picks), PICKS_AT_ONCE):
        distances = squared_distances(rows, picks[start : start + PICKS_AT_ONCE])
        best = distances.argmin(axis=1)
        least = distances[np.arange(len(rows)), best]
        cells, nearest = np.where(least < nearest, start + best, cells), np.minimum(least, nearest)
    return cells, nearest


def _grouped(
    rows: np.ndarray, distances: np.ndarray, sizes: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """In order, let each row that is in no group lead one. Return the leaders and their sizes."""
    lengths, free = squared_norms(rows), np.ones(len(rows), bool)
    leaders: list[int] = []
    totals = []
    while free.any() and len(leaders) < most:
        leader = int(free.argmax())
        apart = lengths + lengths[leader] - 2 * (rows @ rows[leader])
        members = free & (apart < ALIKE * np.minimum(distances, distances[leader]))
        members[leader] = True
        leaders.append(leader)
        totals.append(sizes[members].sum())
        free &= ~members
    return np.array(leaders, np.int64), np.array(totals, np.float64)
