import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift import select_packets
from framesift.selectors.packet_scores import packet_scores
from framesift.selectors.packets import Packets
from framesift.selectors.pool import Pool

seeds = st.integers(0, 2**32 - 1)


def made(seed, dim, classes=3):
    rng = np.random.default_rng(seed)
    numbers = rng.permutation(np.r_[np.arange(15), rng.integers(15, size=60)])
    labels = rng.integers(classes, size=75) if classes else np.full(75, -1)
    return 2 + rng.normal(size=(75, dim)), numbers, labels


def equation_19(rows, numbers, labels):
    means = [
        np.concatenate(
            [
                rows[mask].mean(axis=0) if mask.any() else np.zeros(rows.shape[1])
                for mask in ((numbers == number) & (labels == c) for c in np.unique(labels))
            ]
        )
        for number in range(15)
    ]
    return means / np.linalg.norm(means, axis=1, keepdims=True)


def equation_12(rows, numbers, labels, chosen):
    sets = [np.r_[chosen, np.flatnonzero(numbers == number)] for number in range(15)]
    return np.array([literal.sdiv(rows[members], labels[members]) for members in sets])


@given(seeds, st.integers(2, 30), st.sampled_from([0, 4]), st.integers(0, 40))
def test_features_are_equation_19_and_scores_equation_12(seed, dim, classes, count):
    features, numbers, labels = made(seed, dim, classes)
    rows, packets = literal.unit_rows(features), Packets(Pool.of(features), numbers, labels)
    np.testing.assert_allclose(packets[:], equation_19(rows, numbers, labels), atol=1e-4)
    expected = equation_12(rows, numbers, labels, np.arange(count))
    scores = packet_scores(rows[:count], labels[:count], packets)
    np.testing.assert_allclose(scores, expected, atol=1e-4)


@given(seeds)
def test_rd_dpp_uses_equation_13_as_printed(seed):
    features, numbers, labels = made(seed, 10)
    rows = literal.unit_rows(features)
    quality = equation_12(rows, numbers, labels, np.flatnonzero(numbers < 2))
    joined = equation_19(rows, numbers, labels)
    expected = literal.greedy_map(
        np.outer(quality, quality) * (joined @ joined.T), 6, closed=[0, 1]
    )
    picked = select_packets(features, numbers, 6, strategy="rd-dpp", chosen=[0, 1], labels=labels)
    assert picked.indices.tolist() == expected


def test_packets_must_be_numbered_without_gaps():
    with pytest.raises(ValueError, match="numbered from 0"):
        select_packets(np.eye(3), [0, 2, 2], 1)
