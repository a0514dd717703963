"""Min-margin: the rows whose two likeliest classes are closest."""

import numpy as np

from framesift.errors import BadValueError
from framesift.selectors.round import UNCERTAINTY, Round, Selection, best_rows


def margin(now: Round) -> Selection:
    if now.probabilities is None:
        raise BadValueError("the strategy 'margin' needs a model's probabilities: label first")
    second, first = np.partition(now.probabilities, -2, axis=1)[:, -2:].T
    doubt = 1 - (first - second)
    picks = best_rows(np.where(now.open, doubt, -np.inf), now.budget)
    return Selection(picks, doubt[picks].astype(np.float64), UNCERTAINTY)
