"""Set a random test set aside. A score on frames that a selector picked would be biased."""

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.strata import spread_sample
from framesift.storage.journal import Journal
from framesift.storage.table import SampleTable
from framesift.tasks.select.candidates import narrowed, usable
from framesift.tasks.select.picks import Pick, find_round, pick_at
from framesift.tasks.select.request import Budget, Request, Scope
from framesift.tasks.select.rounds import Choice, Selected, record_round
from framesift.tasks.select.splits import Groups, grouped

HOLDOUT, TESTING = "holdout", "testing"  # a test set's strategy and mode
REASON = "at random, for testing"
ENOUGH_VIDEOS = 10  # with fewer, whole ones would cost the pool too much and vary too little
SHARE = 0.2  # of the pool: more groups make a better test, and this is where that stops
MOST = 0.5
COMPARED = 20_000  # frames that are read, to spread the groups over the pool


def hold_out(journal: Journal, count: int, request: Request, dry_run: bool) -> Selected:
    """Record a round of `count` samples to label, whose videos or blocks leave the pool."""

    def choose(table: SampleTable, kept: list[Pick]) -> Choice:
        """Draw all anew after a conflict: a sample with replacements would not be random."""
        rows = np.flatnonzero(narrowed(table, request.scope))
        rng = np.random.default_rng(request.seed)
        groups = grouped(table, rows, len(np.unique(table.sources[rows])) < ENOUGH_VIDEOS)
        is_open = ~np.isin(groups.rows, _taken(table))
        held = _held_groups(table, groups, is_open, count, rng) if len(rows) else rows
        if not len(held) or count > MOST * len(rows):
            raise BadValueError(
                f"`holdout=` {count} would leave too little of the {len(rows):,} frames in the "
                "pool: ask for fewer, or ingest more"
            )
        inside = np.flatnonzero(np.isin(groups.numbers, held) & is_open)
        # Evenly spaced in time, so that each group has its share.
        drawn = inside[((np.arange(count) + rng.random()) * len(inside) / count).astype(int)]
        firsts = drawn[np.unique(groups.numbers[drawn], return_index=True)[1]]
        picks = [pick_at(table, row, 0, REASON) for row in groups.rows[rng.permutation(drawn)]]
        stretches = tuple(groups.stretch(table, position) for position in firsts)
        return Choice(picks, TESTING, len(rows), held=stretches)

    scope = Scope(keep_junk=request.scope.keep_junk)
    plain = Request(Budget(count), HOLDOUT, request.seed, request.target, scope)
    return record_round(journal, plain, choose, dry_run=dry_run)


def refill(journal: Journal, request: Request) -> Selected:
    """Add frames to a test set, at random from the videos or blocks that it holds."""

    def choose(table: SampleTable, kept: list[Pick]) -> Choice:
        is_open = np.zeros(len(table), bool)
        for stretch in find_round(table.snapshot, request.joins).held:
            is_open[table.rows_between(stretch.source, stretch.start, stretch.end)] = True
        is_open[_taken(table)] = False
        rows = np.flatnonzero(is_open & usable(table, request.scope.keep_junk))
        drawn = np.random.default_rng(request.seed).permutation(rows)[: request.budget.count]
        return Choice([pick_at(table, row, 0, REASON) for row in drawn], TESTING, len(rows))

    return record_round(journal, request, choose)


def _taken(table: SampleTable) -> list[int]:
    snapshot = table.snapshot
    targets = {*snapshot.labelled_targets, *map(snapshot.target_of, snapshot.selections)}
    return [row for name in targets for row in table.for_target(name).taken()]


def _held_groups(
    table: SampleTable, groups: Groups, is_open: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return none if `count` frames would take them all.

    Groups that hold earlier picks come last, since training would lose those labels.
    """
    sizes = np.bincount(groups.numbers, is_open)
    has_picks = np.bincount(groups.numbers, ~is_open) > 0
    order = np.lexsort((rng.random(len(sizes)), has_picks))
    wanted = min(count, int(np.ceil(max(SHARE * len(sizes), count / (sizes.mean() or 1)))))
    if wanted < len(free := order[: min(np.count_nonzero(~has_picks), max(COMPARED, wanted))]):
        spread = free[spread_sample(_looks(table, groups, free), wanted, rng)]
        order = np.r_[spread, order[~np.isin(order, spread)]]
    enough = max(wanted, int(sizes[order].cumsum().searchsorted(count)) + 1)
    return order[: enough if enough < len(order) else 0]


def _looks(table: SampleTable, groups: Groups, numbers: np.ndarray) -> np.ndarray:
    """Return the mean features of some groups, from a few evenly spaced frames of each."""
    by_group, sizes = np.argsort(groups.numbers, kind="stable"), np.bincount(groups.numbers)
    each = int(np.clip(COMPARED // len(numbers), 1, 8))
    offsets = (np.outer(sizes[numbers], np.arange(each) + 0.5) / each).astype(int)
    rows = groups.rows[by_group[(sizes.cumsum() - sizes)[numbers, None] + offsets]]
    return np.asarray(table.features[rows.ravel()], np.float32).reshape(*rows.shape, -1).mean(1)
