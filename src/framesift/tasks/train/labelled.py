"""The labelled samples that training and evaluation may use."""

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.media.junk_causes import Junk
from framesift.selectors.round import RANDOM
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.select.candidates import usable
from framesift.tasks.select.holdout import TESTING
from framesift.tasks.select.splits import Groups, grouped

MOST_LABELS, MOST_CLASSES = 20_000, 1000
POOL_ROWS = 6000  # unlabelled samples fill a head's training pool up to this


def labelled_rows(table: SampleTable, wanted: np.ndarray, most: int, seed: int) -> np.ndarray:
    """Return those that are `wanted`, in order. Of more than `most`, return a random share."""
    rows = np.flatnonzero((table.labels >= 0) & wanted)
    if len(rows) <= most:
        return rows
    # Labels given one by one cost the most, so they are kept before those of whole videos.
    order = np.random.default_rng(seed).random(len(table))
    order[table.annotated_by_id] -= 1
    return np.sort(rows[np.argsort(order[rows], kind="stable")[:most]])


def learnable(table: SampleTable) -> np.ndarray:
    """Return whether each sample is outside the test set, and no junk unless a label means it.

    A label for a whole video means its black frames too, but not one that is torn.
    """
    is_meant = (table.labels >= 0) & (table.junk != Junk.TORN)
    is_meant[table.annotated_by_id] = True
    return (is_meant | usable(table, keep_junk=False)) & ~table.held_out()


def training_rows(table: SampleTable, seed: int) -> np.ndarray:
    """Return labelled rows and some unlabelled ones, in order. None is of the test set."""
    wanted = learnable(table)
    rows = labelled_rows(table, wanted, MOST_LABELS, seed)
    others = np.flatnonzero(wanted & (table.labels < 0))
    count = min(len(others), max(0, POOL_ROWS - len(rows)))
    return np.union1d(rows, np.random.default_rng(seed).choice(others, count, replace=False))


def testing_rows(table: SampleTable) -> np.ndarray:
    """Return the picks of the test sets, in order."""
    picks = [row for round_ in table.rounds if round_.held for row in table.picked(round_)]
    return np.unique(picks).astype(np.int64)


def require_labels(table: SampleTable, rows: np.ndarray) -> None:
    """Say why nothing can be learned from these rows, if so."""
    count = len(np.setdiff1d(table.labels[rows], [-1]))
    if count == 1:
        raise TooFewLabelsError("the labels name only one class")
    if count > MOST_CLASSES:
        raise TooFewLabelsError(
            f"the labels name {count:,} classes, and the limit is {MOST_CLASSES:,}"
        )
    if count:
        return
    if (table.labels[table.held_out()] >= 0).any():
        raise TooFewLabelsError("only the test set has labels")
    labelled = table.snapshot.labelled_targets
    if labelled == [BOXES] or table.target.name == BOXES:
        raise TooFewLabelsError("the labels are boxes, not classes")
    if labelled and table.target.name not in labelled:
        raise TooFewLabelsError(f"the target {table.target.name!r} has no label yet")
    raise TooFewLabelsError("none of these frames has a label yet")


def testable(table: SampleTable, rows: np.ndarray) -> Groups:
    """Group rows so that some groups can test what the others teach.

    Videos stay whole, unless all labels are in one, which is then cut into blocks of time.
    """
    require_labels(table, rows)
    labelled = rows[table.labels[rows] >= 0]
    groups = grouped(table, rows, cut_videos=not np.ptp(table.sources[labelled]))
    labels = table.labels[groups.rows]
    pairs = np.unique([labels[labels >= 0], groups.numbers[labels >= 0]], axis=1)
    classes = len(np.unique(pairs[0]))
    if classes < 2 or pairs.shape[1] == classes:
        raise TooFewLabelsError(
            f"no class is in more than one of the {groups.noun}, and a test must not share one"
        )
    return groups


def selectors_picks(table: SampleTable) -> np.ndarray:
    """Return the rows that were picked other than at random, oldest first."""
    rounds = [round_ for round_ in table.rounds if round_.mode not in (RANDOM, TESTING)]
    return table.rows_with(
        sample for round_ in rounds for sample in table.snapshot.picked[round_.id]
    )


def are_picks(table: SampleTable, rows: np.ndarray) -> bool:
    """Whether most of these rows have a label only because a selector picked them."""
    labelled = len(table.boxes) if table.target.name == BOXES else (table.labels >= 0).sum()
    return bool(np.isin(rows, selectors_picks(table)).mean() > 0.5 and labelled < len(table))
