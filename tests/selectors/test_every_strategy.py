"""What holds for every strategy in the table."""

import dask.array
import numpy as np
import pytest
import torch
import zarr
from hypothesis import given
from hypothesis import strategies as st

from framesift import Limits, select, select_packets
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
    assert len(picked.scores) == len(picked.reasons) == len(picked.indices)
    assert all(picked.reasons)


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
@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_a_bad_row_is_named(strategy, bad, dtype):
    features = blobs().astype(dtype)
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
        ({"limits": Limits(costs=[1, 0, 1])}, "costs must be above zero"),
        ({"limits": Limits(priority=[1, np.nan, 1])}, "row 1 of priority"),
        ({"limits": Limits(min_gap=2)}, "needs positions"),
        ({"mode": "fast"}, "mode must be"),
        ({"features": [1, 2, 3]}, "samples × dimensions"),
        ({"features": [["a"]]}, "real numbers"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(arguments, message):
    with pytest.raises(ValueError, match=message):
        select(**{"features": np.eye(3), "budget": 1} | arguments)


@every
@given(st.integers(0, 2**32 - 1), st.integers(0, 30), st.floats(0, 40))
def test_limits_hold_and_nothing_that_they_allow_is_left_unspent(strategy, seed, budget, allowance):
    rng = np.random.default_rng(seed)
    costs, groups, places = rng.uniform(1, 5, 60), rng.integers(6, size=60), rng.uniform(0, 99, 60)
    limits = Limits(None, rng.integers(3, size=60), costs, allowance, [(groups, 2)], places, 4)
    picks = select(blobs(60), budget, strategy=strategy, chosen=[0], limits=limits).indices

    def is_allowed(rows):
        return (
            costs[rows].sum() <= allowance
            and np.bincount(groups[rows]).max(initial=0) <= 2
            and (np.diff(np.sort(places[[0, *rows]])) >= 4).all()
        )

    assert is_allowed(picks)
    assert len(picks) == budget or not any(is_allowed(np.append(picks, row)) for row in range(60))


@every
def test_cheap_rows_and_rows_of_high_priority_come_first(strategy):
    favoured = np.arange(700) % 2 == 0
    for limits in (
        Limits(priority=np.where(favoured, 1, 0.001)),
        Limits(costs=np.where(favoured, 1, 1000), allowance=20_000),
    ):
        picks = select(blobs(), 12, strategy=strategy, limits=limits).indices
        assert favoured[picks].mean() > 0.9


@every
def test_an_empty_pool_and_a_budget_of_zero_give_nothing(strategy):
    assert len(select(np.empty((0, 4)), 3, strategy=strategy).indices) == 0
    assert len(select([], 3, strategy=strategy).indices) == 0
    assert len(select(blobs(), 0, strategy=strategy).indices) == 0


@every
@pytest.mark.parametrize(
    "features", [np.zeros((9, 4)), np.vstack([np.eye(4), -np.eye(4), [[0] * 4]])]
)
def test_zero_rows_give_no_nan(strategy, features):
    picked = select(features, 99, strategy=strategy)
    assert sorted(picked.indices) == list(range(9))
    assert np.isfinite(picked.scores).all()


@every
def test_one_class_labelled_so_far_works(strategy):
    known = {"labels": np.where(np.arange(700) < 5, 2, -1), "probabilities": np.ones((700, 1))}
    picks = select(blobs(), 10, strategy=strategy, chosen=range(5), **known).indices
    assert len(set(picks) - set(range(5))) == 10


geometric = pytest.mark.parametrize(
    "strategy", ["auto", "rd-dpp", "rd-dpp-diversity", "rate-gain", "dpp", "k-center"]
)


def clusters(count, dim, noise):
    rng = np.random.default_rng(7)
    members = np.r_[np.arange(count).repeat(10), rng.integers(2, size=600)]
    return members, rng.normal(size=(count, dim))[members] + noise(rng, (len(members), dim))


@geometric
def test_a_budget_above_the_dimension_is_spent_and_still_spread_out(strategy):
    members, features = clusters(20, 6, lambda rng, shape: 0.02 * rng.normal(size=shape))
    picks = select(features, 40, strategy=strategy).indices
    assert len(set(picks)) == 40
    assert len(set(members[picks])) >= 17


@geometric
@pytest.mark.parametrize("form", ["times 1,000", "integers", "float16", "heavy tails"])
def test_other_forms_of_the_values_give_as_good_a_selection(strategy, form):
    members, features = clusters(10, 32, lambda rng, shape: 0.1 * rng.normal(size=shape))
    tails = 0.1 * np.random.default_rng(0).standard_t(2, features.shape)
    changed = {
        "times 1,000": 1000 * features,
        "integers": (25 * features + 128).astype(np.uint8),
        "float16": (1000 * features).astype(np.float16),
        "heavy tails": features + tails,
    }
    found = set(members[select(changed[form], 20, strategy=strategy).indices])
    assert len(found) >= (10 if strategy == "auto" else 9), "the others chase outliers by design"


@every
@given(st.integers(0, 2**32 - 1), st.integers(0, 14))
def test_packets_are_distinct_new_and_as_many_as_can_be(strategy, seed, budget):
    rng = np.random.default_rng(seed)
    packets = rng.permutation(np.r_[np.arange(12), rng.integers(12, size=38)])
    known = {"labels": rng.integers(-1, 3, 50), "probabilities": rng.dirichlet([1] * 3, 50)}
    picks = select_packets(
        blobs(50), packets, budget, strategy=strategy, chosen=[3], **known
    ).indices
    assert len(set(picks) - {3}) == len(picks) == min(budget, 11)
