"""Each row's uncertainty, from a model's probabilities or from the labels alone."""

import numpy as np

from framesift.selectors.margin import margin_uncertainty
from framesift.selectors.pool import Block
from framesift.selectors.round import Round

MOST_LABELS = 10_000
RIDGE = 0.3
SHARPNESS = 6  # scales a ridge fit of one-hot targets to about the logits of a logistic head


def uncertainty_of(now: Round) -> np.ndarray | None:
    """Return one minus the margin, or None with fewer than two classes or no unlabelled row."""
    if now.probabilities is not None:
        return margin_uncertainty(now.probabilities)
    known = np.flatnonzero(now.labels >= 0)
    classes = np.unique(now.labels[known])
    if len(classes) < 2 or (now.labels[now.ledger.open] >= 0).all():
        return None
    known = now.rng.permutation(known)[:MOST_LABELS]
    rows = np.column_stack([now.pool.take(known), np.ones(len(known))])
    targets = now.labels[known, None] == classes
    weights = np.linalg.solve(rows.T @ rows + RIDGE * np.eye(rows.shape[1]), rows.T @ targets)
    return now.pool.per_row(score_uncertainty, weights=(SHARPNESS * weights).astype(np.float32))


def score_uncertainty(block: Block, weights: np.ndarray) -> np.ndarray:
    logits = block.rows() @ weights[:-1] + weights[-1]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return margin_uncertainty(odds / odds.sum(axis=1, keepdims=True))
