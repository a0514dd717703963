"""Candidate scores in closed form, against a determinant per candidate.

python benchmarks/candidate_scores.py [CANDIDATES]
"""

import sys

import numpy as np
from harness import best_seconds

import framesift

DIM, CHOSEN, CLASSES, EPS2 = 512, 1_000, 10, 0.5
BASELINE_CANDIDATES = 200


def rate(rows):
    """R(Z), from the smaller of ZZᵀ and ZᵀZ."""
    gram = rows @ rows.T if len(rows) < DIM else rows.T @ rows
    matrix = np.eye(len(gram)) + DIM / (len(rows) * EPS2) * gram
    return np.linalg.slogdet(matrix)[1] / (2 * np.log(2))


def by_determinants(chosen, chosen_labels, candidates, labels):
    """Eq. 12. The rates of the classes that a candidate leaves alone are computed once."""
    members = [chosen[chosen_labels == label] for label in range(CLASSES)]
    terms = np.array([len(rows) * rate(rows) for rows in members])
    scores = []
    for row, label in zip(candidates, labels, strict=True):
        grown = np.vstack([members[label], row])
        within = terms.sum() - terms[label] + len(grown) * rate(grown)
        scores.append(rate(np.vstack([chosen, row])) - within / (CHOSEN + 1))
    return np.array(scores)


def main(count=100_000):
    rng = np.random.default_rng(0)
    labels = rng.integers(CLASSES, size=CHOSEN + count)
    rows = rng.normal(size=(len(labels), DIM)) + rng.normal(size=(CLASSES, DIM))[labels]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    known = rows[:CHOSEN], labels[:CHOSEN]
    few = slice(CHOSEN, CHOSEN + min(count, BASELINE_CANDIDATES))
    slow, expected = best_seconds(by_determinants, *known, rows[few], labels[few])
    slow /= len(expected)
    print(f"a determinant per candidate: {slow * 1e6:8.1f} µs")
    for dtype in ("float32", "float64"):
        candidates = rows[CHOSEN:].astype(dtype)
        fast, scores = best_seconds(framesift.candidate_scores, *known, candidates, labels[CHOSEN:])
        fast /= count
        error = np.abs(scores[:BASELINE_CANDIDATES] - expected).max()
        print(
            f"candidate_scores, {dtype}:   {fast * 1e6:8.2f} µs, "
            f"{slow / fast:,.0f} times faster, largest error {error:.0e} bits"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
