"""Scores from a user's own model, as a weight for each sample."""

import numpy as np

from framesift.errors import BadValueError
from framesift.labelling.label_table import SCORES, LabelRow, number
from framesift.storage.catalogue import Catalogue
from framesift.storage.table import SampleTable
from framesift.tasks.label_matching import Matcher, Unmatched
from framesift.tasks.labels import read_rows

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
    file: str, catalogue: Catalogue, table: SampleTable
) -> tuple[np.ndarray, list[Unmatched]]:
    """A sample with several scores, such as one for each detection, takes the highest."""
    scored, scores = read_scores(file), np.zeros(len(table))
    subjects, unmatched = Matcher(catalogue, table).all([row for row, _ in scored])
    if not subjects:
        raise BadValueError(f"no row of {file} fits the store: {unmatched[0].reason}")
    for row, score in scored:
        if row.line in subjects:
            covered = table.covered_by(subjects[row.line])
            scores[covered] = np.maximum(scores[covered], score)
    return UNSCORED + (1 - UNSCORED) * scores / (scores.max(initial=0) or 1), unmatched
