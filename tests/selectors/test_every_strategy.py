"""What holds for every strategy in the table."""

import dask.array
import numpy as np
import pytest
import torch
import zarr
from hypothesis import given
from hypothesis import strategies as st

from framesift import Limits, select
from framesift.selectors import pool
from framesift.selectors.strategies import STRATEGIES

every = pytest.mark.parametrize("strategy", STRATEGIES)
spreading = pytest.mark.parametrize("strategy", sorted(set(STRATEGIES) - {"random"}))


def blobs(count=700, dim=16, seed=0):
    rng = np.random.default_rng(seed)
    return (4 + rng.normal(size=(count, dim))).astype(np.float32)


@every
@given(st.integers(0, 2**32 - 1), st.integers(0, 40), st.integers(1, 9), st.integers(0, 50))
def test_picks_are_distinct_new_and_as_many_as_can_be(strategy, seed, count, dim, budget):
    rng = np.random.default_rng(seed)
    features = rng.integers(-1, 2, (count, dim))  # with copies, ties and zero rows
    chosen = rng.permutation(count)[: rng.integers(count + 1)]
    known = {"labels": rng.integers(-1, 3, count), "probabilities": rng.dirichlet([1] * 3, count)}
    picked = select(features, budget, strategy=strategy, chosen=chosen, **known)
    left = set(range(count)) - set(chosen)
    assert len(set(picked.indices)) == len(picked.indices) == min(budget, len(left))
    assert set(picked.indices) <= left
    assert np.isfinite(picked.scores).all()
    assert picked.scores.shape == picked.indices.shape


@every
def test_the_kind_of_array_and_its_chunks_change_nothing(strategy, monkeypatch):
    features = blobs()
    expected = select(features, 25, strategy=strategy, seed=3).indices.tolist()
    kinds = [
        zarr.create_array({}, data=features, chunks=(33, 5)),
        dask.array.from_array(features, chunks=(301, 16)),
        torch.tensor(features, requires_grad=True),
        features,
    ]
    for limit in (pool.GATHER_BYTES, 0):
        monkeypatch.setattr(pool, "GATHER_BYTES", limit)
        for array in kinds:
            assert select(array, 25, strategy=strategy, seed=3).indices.tolist() == expected


@every
def test_scale_changes_nothing_and_the_input_is_left_alone(strategy):
    features = blobs()
    expected = select(features, 12, strategy=strategy).indices.tolist()
    for scale in (2.0**10, 2.0**-70, 2.0**100):
        assert select(features * scale, 12, strategy=strategy).indices.tolist() == expected
    np.testing.assert_array_equal(features, blobs())


@every
def test_only_eligible_rows_are_picked(strategy):
    eligible = np.arange(700) % 50 == 0
    picks = select(blobs(), 20, strategy=strategy, limits=Limits(eligible)).indices
    assert sorted(picks) == list(range(0, 700, 50))


@every
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_row_is_named(strategy, bad):
    features = blobs()
    features[613, 2] = bad
    with pytest.raises(ValueError, match="row 613 of features"):
        select(features, 5, strategy=strategy)


@spreading
@pytest.mark.parametrize("noise", [0, 1e-3])
@pytest.mark.parametrize("dim", [6, 64])
def test_no_second_copy_while_a_distinct_sample_is_left(strategy, noise, dim):
    rng = np.random.default_rng(4)
    original = rng.permutation(np.r_[np.arange(40), rng.integers(5, size=900)])
    features = blobs(40, dim)[original] + noise * rng.normal(size=(940, dim))
    first = select(features, 15, strategy=strategy).indices
    second = select(features, 25, strategy=strategy, chosen=first).indices
    assert sorted(original[np.r_[first, second]]) == list(range(40))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": -1}, "budget must be a whole number"),
        ({"budget": 2.5}, "budget must be a whole number"),
        ({"strategy": "best"}, "no strategy 'best'"),
        ({"chosen": [9]}, "chosen holds row 9"),
        ({"chosen": [True, False, True]}, "chosen must be a flat list of integers"),
        ({"labels": [0, 1]}, "labels has 2 entries for 3 rows"),
        ({"probabilities": np.full((3, 2), 4.0)}, "softmax"),
        ({"mode": "fast"}, "mode must be"),
        ({"features": [1, 2, 3]}, "samples × dimensions"),
        ({"features": [["a"]]}, "real numbers"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(arguments, message):
    with pytest.raises(ValueError, match=message):
        select(**{"features": np.eye(3), "budget": 1} | arguments)
