"""Split frames with boxes into training and testing."""

from dataclasses import dataclass

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.storage.table import SampleTable
from framesift.tasks.predict.box_heads import training_frames
from framesift.tasks.select.holdout import ENOUGH_VIDEOS
from framesift.tasks.select.splits import Groups, for_testing, grouped
from framesift.tasks.train.assessment import Fold, Folds, holdout_fold
from framesift.tasks.train.box_training import require_boxes
from framesift.tasks.train.labelled import are_picks


@dataclass(frozen=True)
class BoxGroups:
    groups: Groups
    rarest: np.ndarray  # each frame's rarest class, from 1, or 0 if it has no box

    def for_testing(self, seed: int) -> np.ndarray:
        """Return whether each frame is for testing. Both sides get boxes."""
        numbers = self.groups.numbers
        is_test = for_testing(numbers, self.rarest, seed)
        for side in (True, False):
            if not self.rarest[is_test == side].any():
                is_test[numbers == numbers[self.rarest > 0][0]] = side
        return is_test


def box_groups(table: SampleTable, rows: np.ndarray) -> BoxGroups:
    """Videos stay whole if there are enough, and are else cut into blocks of time."""
    groups = grouped(table, rows, len(np.unique(table.sources[rows])) < ENOUGH_VIDEOS)
    counts = table.class_counts()
    ranks = {name: rank for rank, name in enumerate(sorted(counts, key=counts.__getitem__), 1)}
    each = (table.boxes[row] for row in groups.rows.tolist())
    rarest = np.array([min((ranks[name] for name, _ in own), default=0) for own in each], np.int64)
    if len(np.unique(groups.numbers[rarest > 0])) < 2:
        raise TooFewLabelsError(
            f"boxes are in fewer than two {groups.noun or 'videos'}, and a test must not share one"
        )
    return BoxGroups(groups, rarest)


def frames_in_use(table: SampleTable, seed: int) -> np.ndarray:
    """Return the labelled rows that training or its test may read."""
    labelled = np.array(list(table.boxes), np.int64)
    return np.union1d(training_frames(table, seed), labelled[table.held_out()[labelled]])


def box_fold(table: SampleTable, seed: int) -> Folds:
    """Test on the test set or, if that has no box, on a share of the other labelled frames."""
    require_boxes(table)
    rows = training_frames(table, seed)
    holdout = holdout_fold(table, rows, np.array(list(table.boxes), np.int64))
    if holdout and any(table.boxes[row] for row in holdout.each[0].test.tolist()):
        return holdout
    found = box_groups(table, rows)
    groups, is_test = found.groups, found.for_testing(seed)
    fold = Fold(groups.rows[~is_test], groups.rows[is_test], groups.numbers[is_test])
    return Folds("picks" if are_picks(table, groups.rows) else "labels", groups.noun, [fold])
