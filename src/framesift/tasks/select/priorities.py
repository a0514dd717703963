"""Scores from a user's own model, as a weight for each sample."""

import numpy as np

from framesift.errors import BadValueError
from framesift.formats.label_table import SCORES, number
from framesift.formats.rows import LabelRow
from framesift.storage.catalogue import Catalogue
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.label_files import read_rows
from framesift.tasks.annotate.matching import Matcher, Unmatched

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
    subjects, unmatched = Matcher(table).all(row for row, _ in scored)
    if not subjects:
        raise BadValueError(f"no row of {file} fits the store: {unmatched[0].reason}")
    for at, subject in subjects.items():
        covered = table.covered_by(subject)
        scores[covered] = np.maximum(scores[covered], scored[at][1])
    return UNSCORED + (1 - UNSCORED) * scores / (scores.max(initial=0) or 1), unmatched
