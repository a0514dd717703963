"""The simpler strategies against their definitions."""

from unittest.mock import patch

import literal
import numpy as np
import pytest

from framesift import select
from framesift.selectors import lazy_greedy
from framesift.selectors.coverage import coverage
from framesift.selectors.scaling import widened

rng = np.random.default_rng(0)
FEATURES = 3 + rng.normal(size=(150, 12))
ROWS = literal.unit_rows(FEATURES)
PROBABILITIES = rng.dirichlet(np.ones(4), 150)


def greedily(gain, budget):
    picks = [0, 1]
    for _ in range(budget):
        picks.append(max(set(range(150)) - set(picks), key=lambda row: gain(picks, row)))
    return picks[2:]


def final_rate(picks, row):
    rows = ROWS[[*picks, row]]
    return np.linalg.slogdet(np.eye(12) + 12 / (32 * 0.5) * rows.T @ rows)[1]


GAINS = {
    "rate-gain": final_rate,
    "k-center": lambda picks, row: np.linalg.norm(ROWS[picks] - ROWS[row], axis=1).min(),
    "entropy": lambda _, row: -PROBABILITIES[row] @ np.log(PROBABILITIES[row]),
    "margin": lambda _, row: -np.diff(np.sort(PROBABILITIES[row]))[-1],
}


@pytest.mark.parametrize("shortlist", [3, 2048])
@pytest.mark.parametrize("strategy", GAINS)
def test_picks_are_those_of_the_plain_greedy_loop(strategy, shortlist):
    with patch.object(lazy_greedy, "SHORTLIST", shortlist):
        picked = select(FEATURES, 30, strategy=strategy, chosen=[0, 1], probabilities=PROBABILITIES)
    assert picked.indices.tolist() == greedily(GAINS[strategy], 30)


def test_random_picks_are_uniform():
    picks = [select(np.eye(4), 1, strategy="random", seed=seed).indices[0] for seed in range(800)]
    assert np.abs(np.bincount(picks) - 200).max() < 45


def test_coverage_is_the_share_of_squared_distance_removed():
    distances = ((FEATURES[:, None] - FEATURES) ** 2).sum(axis=2)
    expected = [
        1 - distances[:, :stop].min(axis=1).mean() / distances.mean() for stop in range(6, 151)
    ]
    np.testing.assert_allclose(coverage(FEATURES, FEATURES[5:], FEATURES[:5]), expected, atol=1e-5)


def test_every_finite_float16_widens_to_itself():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    np.testing.assert_array_equal(widened(values), values.astype(np.float32))
