"""The labelled samples that training and evaluation may use."""

import numpy as np

from framesift.storage.table import SampleTable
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
    order[table.labelled_by_id] -= 1
    return np.sort(rows[np.argsort(order[rows], kind="stable")[:most]])


def training_rows(table: SampleTable, seed: int) -> np.ndarray:
    """Return labelled rows and some unlabelled ones, in order. None is of the test set."""
    usable = ~table.held_out()
    rows, others = (
        labelled_rows(table, usable, MOST_LABELS, seed),
        np.flatnonzero(usable & (table.labels < 0)),
    )
    count = min(len(others), max(0, POOL_ROWS - len(rows)))
    return np.union1d(rows, np.random.default_rng(seed).choice(others, count, replace=False))


def lack_of_labels(table: SampleTable, rows: np.ndarray) -> str | None:
    """Return why nothing can be learned from these rows, if so."""
    classes = np.setdiff1d(table.labels[rows], [-1])
    if len(classes) == 1:
        return "the labels name only one class"
    if len(classes) > MOST_CLASSES:
        return f"the labels name {len(classes):,} classes, and the limit is {MOST_CLASSES:,}"
    if len(classes):
        return None
    if (table.labels[table.held_out()] >= 0).any():
        return "only the test set has labels"
    if table.catalogue.boxes:
        return "the labels are boxes, not classes"
    return "none of these frames has a label yet"


def testable(table: SampleTable, rows: np.ndarray) -> Groups | str:
    """Group rows so that some groups can test what the others teach, or say why not.

    Videos stay whole, unless all labels are in one, which is then cut into blocks of time.
    """
    if lack := lack_of_labels(table, rows):
        return lack
    labelled = rows[table.labels[rows] >= 0]
    groups = grouped(table, rows, cut_videos=not np.ptp(table.sources[labelled]))
    labels = table.labels[groups.rows]
    pairs = np.unique([labels[labels >= 0], groups.numbers[labels >= 0]], axis=1)
    classes = len(np.unique(pairs[0]))
    if classes < 2 or pairs.shape[1] == classes:
        return f"no class is in more than one of the {groups.noun}, and a test must not share one"
    return groups


def selectors_picks(table: SampleTable) -> np.ndarray:
    """Return the rows that were picked other than at random, oldest first."""
    rounds = [r for r in table.catalogue.selections if r.mode != "random" and not r.held]
    return table.rows_with(sample for round_ in rounds for sample in round_.samples)


def are_picks(table: SampleTable, rows: np.ndarray) -> bool:
    """Whether most of these rows have a label only because a selector picked them."""
    return bool(np.isin(rows, selectors_picks(table)).mean() > 0.5 and (table.labels < 0).any())
