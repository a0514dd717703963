"""Min-margin: the rows whose two likeliest classes are closest."""

import numpy as np

from framesift.selectors.by_uncertainty import by_uncertainty
from framesift.selectors.round import Round


def margin(now: Round) -> str:
    return by_uncertainty(now, margin_uncertainty, "among those that the model is least sure of")


def margin_uncertainty(probabilities: np.ndarray) -> np.ndarray:
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T.astype(np.float64)
    return (1 - (first - second)).clip(0)
