from itertools import pairwise

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift import StreamSampler
from framesift.selectors.running_centre import RunningCentre

seeds = st.integers(0, 2**32 - 1)


def drifting(count, dim=12, seed=0):
    rng = np.random.default_rng(seed)
    return literal.unit_rows(
        rng.normal(size=(count, dim)).cumsum(0) / 20 + rng.normal(size=(count, dim))
    )


@given(seeds, st.integers(0, 25))
def test_unsteady_it_is_algorithm_1(seed, budget):
    rows = drifting(150, seed=seed)
    sampler = StreamSampler(12, budget, length=150, seed=seed, steady=False)
    assert sampler.replay(rows).tolist() == literal.stream(rows, budget, seed)


@pytest.mark.parametrize("horizon", [{"length": 200}, {"per": 70}])
@given(seeds, st.lists(st.integers(0, 200), max_size=6))
def test_decisions_do_not_depend_on_the_blocks(horizon, seed, cuts):
    rows, times = drifting(200, seed=seed), np.arange(200.0)
    single, blocks = (StreamSampler(12, 10, seed=seed, **horizon) for _ in range(2))
    expected = [t for t in range(200) if single.offer(rows[t], times[t])]
    spans = pairwise([0, *sorted(cuts), 200])
    assert [a + p for a, b in spans for p in blocks.replay(rows[a:b], times[a:b])] == expected


def test_it_spends_most_of_the_budget_all_along_the_stream_and_no_more():
    picks = StreamSampler(12, 60, length=3000).replay(drifting(3500))
    assert 57 <= len(picks) <= 60
    assert np.bincount(picks // 1000)[:3].min() >= 15


def test_no_stretch_of_time_gets_more_than_a_budget_that_recurs():
    picks = StreamSampler(12, 8, per=100).replay(drifting(2000), np.arange(2000))
    assert len(picks) > 100
    assert (picks[8:] - picks[:-8]).min() >= 100


def test_a_frozen_camera_gives_one_pick():
    assert len(StreamSampler(12, 20, length=500).replay(np.tile(drifting(9)[0], (500, 1)))) == 1


def test_the_running_centre_uses_only_the_past():
    raw, centre = 5 + drifting(50), RunningCentre(12)
    rows = np.vstack([centre(raw[:20]), centre(raw[20:])])
    assert not rows[0].any()
    np.testing.assert_allclose(rows[30], literal.unit_rows(raw[:31])[30])


def test_a_wrong_call_says_what_is_wrong():
    with pytest.raises(ValueError, match="length"):
        StreamSampler(3, 5)
    with pytest.raises(ValueError, match="needs a time"):
        StreamSampler(3, 5, per=60).offer(np.ones(3))
    with pytest.raises(ValueError, match="takes 3"):
        StreamSampler(3, 5, length=9).offer(np.ones(4))
    with pytest.raises(ValueError, match="NaN"):
        StreamSampler(3, 5, length=9).offer([1, np.nan, 0])
