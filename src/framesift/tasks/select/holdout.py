"""Set a random test set aside. A score on frames that a selector picked would be biased."""

import numpy as np

from framesift.errors import BadValueError
from framesift.storage.journal import Journal
from framesift.storage.table import SampleTable
from framesift.tasks.select.candidates import narrowed
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.request import Budget, Request
from framesift.tasks.select.rounds import Choice, Selected, record_round
from framesift.tasks.select.splits import grouped

HOLDOUT, TESTING = "holdout", "testing"  # a test set's strategy and mode
ENOUGH_VIDEOS = 10  # with fewer, whole ones would cost the pool too much and vary too little
SHARE = 0.2  # of the pool: more groups make a better test, and this is where that stops
MOST = 0.5


def hold_out(journal: Journal, count: int, request: Request, dry_run: bool) -> Selected:
    """Record a round of `count` samples to label, whose videos or blocks leave the pool."""

    def choose(table: SampleTable, kept: list[Pick]) -> Choice:
        """Draw all anew after a conflict: a sample with replacements would not be random."""
        rows = np.flatnonzero(narrowed(table, request.scope))
        rng = np.random.default_rng(request.seed)
        groups = grouped(table, rows, len(np.unique(table.sources[rows])) < ENOUGH_VIDEOS)
        snapshot = table.snapshot
        targets = {*snapshot.labelled_targets, *map(snapshot.target_of, snapshot.selections)}
        taken = [row for name in targets for row in table.for_target(name).taken()]
        is_open = ~np.isin(groups.rows, taken)
        sizes = np.bincount(groups.numbers, is_open)
        # Groups that hold earlier picks come last, since training would lose those labels.
        order = np.lexsort((rng.random(len(sizes)), np.bincount(groups.numbers, ~is_open) > 0))
        held = sizes[order].cumsum()
        is_wide = (held >= SHARE * sizes.sum()) | (np.arange(len(held)) + 1 >= count)
        last = np.flatnonzero((held >= count) & is_wide)[:1]
        if not len(last) or last[0] == len(held) - 1 or count > MOST * len(rows):
            raise BadValueError(
                f"`holdout=` {count} would leave too little of the {len(rows):,} frames in the "
                "pool: ask for fewer, or ingest more"
            )
        inside = np.flatnonzero(np.isin(groups.numbers, order[: last[0] + 1]) & is_open)
        drawn = rng.choice(inside, count, replace=False)
        firsts = drawn[np.unique(groups.numbers[drawn], return_index=True)[1]]
        picks = [pick_at(table, row, 0, "at random, for testing") for row in groups.rows[drawn]]
        stretches = tuple(groups.stretch(table, position) for position in firsts)
        return Choice(picks, TESTING, len(rows), held=stretches)

    plain = Request(Budget(count), HOLDOUT, request.seed, request.target)
    return record_round(journal, plain, choose, dry_run=dry_run)
