"""The class that RD-DPP takes each sample to have."""

import numpy as np


def known_classes(
    labels: np.ndarray, probabilities: np.ndarray | None, candidates: np.ndarray
) -> np.ndarray:
    """Return each sample's label, or else the model's prediction.

    Scores with and without a class do not compare. So while one of the `candidates` has neither,
    or only one class is known, all get −1, and the score is the plain rate gain of Eq. 10.
    """
    if probabilities is not None:
        labels = np.where(labels >= 0, labels, probabilities.argmax(axis=1))
    known = labels[labels >= 0]
    if (labels[candidates] < 0).any() or not len(known) or known.min() == known.max():
        return np.full(len(labels), -1)
    return labels
