"""The rows whose predicted class has the highest entropy."""

import numpy as np

from framesift.selectors.by_uncertainty import by_uncertainty
from framesift.selectors.round import Round


def entropy(now: Round) -> str:
    return by_uncertainty(now, _bits, "among those that the model is least sure of")


def _bits(probabilities: np.ndarray) -> np.ndarray:
    return -np.vecdot(probabilities, np.log2(np.maximum(probabilities, 1e-30)))
