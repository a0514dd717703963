"""Scores from a user's own model, as a weight for each sample."""

from collections.abc import Sequence

import numpy as np

from framesift.errors import BadValueError
from framesift.formats.label_table import SCORES, number
from framesift.formats.rows import LabelRow
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.label_files import read_rows
from framesift.tasks.annotate.matching import Matcher, Unmatched
from framesift.tasks.annotate.recording import covered_rows

UNSCORED = 0.02  # the weight of a score of zero, or of none, where the highest has 1


def read_scores(file: str) -> list[tuple[LabelRow, float]]:
    scored = []
    for row in read_rows(file, SCORES):
        try:
            scored.append((row, number(row.label)))
        except BadValueError as error:
            raise BadValueError(f"line {row.line} of {file}: {error}") from None
    return scored


def priorities(
    scored: Sequence[tuple[LabelRow, float]], table: SampleTable
) -> tuple[np.ndarray, list[Unmatched]]:
    """A sample with several scores, such as one for each detection, takes the highest."""
    subjects, unmatched = Matcher(table.snapshot, [row for row, _ in scored]).subjects()
    if not subjects:
        raise BadValueError(f"no row of the priority file fits the store: {unmatched[0].reason}")
    (rows, lengths), scores = covered_rows(table, subjects.values()), np.zeros(len(table))
    np.maximum.at(scores, rows, np.repeat([scored[at][1] for at in subjects], lengths))
    return UNSCORED + (1 - UNSCORED) * scores / (scores.max(initial=0) or 1), unmatched
