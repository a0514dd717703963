import tracemalloc
from itertools import pairwise

import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift import StreamSampler
from framesift.selectors.stream_covariance import updated_factor

seeds = st.integers(0, 2**32 - 1)
HOUR = 3600
KINDS = [
    {**horizon, **manner}
    for horizon in ({"length": 200}, {"per": 70})
    for manner in ({}, {"steady": False}, {"centre": True})
]


def drifting(count, dim=12, seed=0, noise=1):
    rng = np.random.default_rng(seed)
    return literal.unit_rows(
        rng.normal(size=(count, dim)).cumsum(0) / 20 + noise * rng.normal(size=(count, dim))
    )


@given(seeds, st.integers(0, 25))
def test_unsteady_it_is_algorithm_1(seed, budget):
    rows = drifting(150, seed=seed)
    single, blocks = (StreamSampler(12, budget, length=150, seed=seed, steady=False) for _ in "ab")
    expected = literal.stream(rows, budget, seed)
    assert blocks.replay(rows).tolist() == expected
    assert [t for t, row in enumerate(rows) if single.offer(row)] == expected


@pytest.mark.parametrize("kind", KINDS)
@given(seeds, st.lists(st.integers(0, 200), max_size=6))
def test_decisions_do_not_depend_on_the_blocks(kind, seed, cuts):
    rows, times = drifting(200, seed=seed), np.arange(200.0)
    single, blocks = (StreamSampler(12, 10, seed=seed, **kind) for _ in range(2))
    expected = [t for t in range(200) if single.offer(rows[t], times[t])]
    spans = pairwise([0, *sorted(cuts), 200])
    assert [a + p for a, b in spans for p in blocks.replay(rows[a:b], times[a:b])] == expected


@pytest.mark.parametrize("kind", KINDS)
def test_a_restored_sampler_goes_on_as_the_saved_one_would(kind, tmp_path):
    rows, times = drifting(200), np.arange(200.0)
    sampler, picks = StreamSampler(12, 10, **kind), []
    for start, stop in pairwise([0, 0, 1, 77, 130, 200]):
        picks += (start + sampler.replay(rows[start:stop], times[start:stop])).tolist()
        sampler.save(tmp_path / "state")
        sampler = StreamSampler.load(tmp_path / "state")
    assert picks == StreamSampler(12, 10, **kind).replay(rows, times).tolist()


def test_a_damaged_state_is_refused(tmp_path):
    StreamSampler(3, 5, length=9).save(state := tmp_path / "state")
    for data in (state.read_bytes()[:-40], b"", b"text"):
        state.write_bytes(data)
        with pytest.raises(ValueError, match="not a sampler"):
            StreamSampler.load(state)


def test_recalled_picks_count_against_the_rate_and_are_not_taken_again():
    rows, times = drifting(400), np.arange(400.0)
    before = StreamSampler(12, 8, per=100).replay(rows[:150], times[:150])
    sampler = StreamSampler(12, 8, per=100, seed=1)
    sampler.recall(rows[before], times[before])
    later = np.vstack([rows[before].repeat(10, axis=0), rows[150:]])
    after = sampler.replay(later, 150 + np.arange(len(later)))
    assert after.min() >= 10 * len(before)
    sampler = StreamSampler(12, 8, per=100)
    sampler.recall(rows[:8], 149 * np.ones(8))
    assert times[150 + sampler.replay(rows[150:], times[150:])[0]] >= 249


@given(seeds, st.sampled_from([1, 2, 5, 20, 60, 400]), st.sampled_from([0.3, 1]))
def test_it_spends_the_budget_all_along_the_stream_and_no_more(seed, budget, noise):
    rows = drifting(3300, 32, seed, noise)
    picks = StreamSampler(32, budget, length=3000, seed=seed).replay(rows)
    assert 0.95 * budget <= np.count_nonzero(picks < 3000) <= len(picks) <= budget
    assert np.bincount(picks // 1000, minlength=3)[:3].min() >= budget // 5


@pytest.mark.parametrize("length", [1, 2, 7, 30])
def test_a_budget_as_large_as_the_stream_takes_it_all(length):
    for budget in (length, 10 * length):
        rows = np.eye(30)[:length]
        assert len(StreamSampler(30, budget, length=length).replay(rows)) == length


@pytest.mark.parametrize("frozen", range(3))
@pytest.mark.parametrize("centre", [False, True])
@pytest.mark.parametrize(
    "horizon", [{"budget": 60, "length": 3 * HOUR}, {"budget": 20, "per": HOUR}]
)
def test_a_frozen_hour_gives_one_pick_and_leaves_the_others_their_share(frozen, centre, horizon):
    for seed in range(5):
        rows = drifting(3 * HOUR, 32, seed) + 0.3 * centre
        flicker = np.random.default_rng(seed).normal(0, 0.002 * (seed % 2), (HOUR, 32))
        rows[frozen * HOUR :][:HOUR] = rows[frozen * HOUR] + flicker
        sampler = StreamSampler(32, seed=seed, centre=centre, **horizon)
        picks = sampler.replay(rows, np.arange(3 * HOUR))
        by_hour = np.bincount(picks // HOUR, minlength=3)
        assert by_hour[frozen] == 1
        assert np.delete(by_hour, frozen).min() >= 15
        assert np.bincount(picks // 600).max() <= 15, "no rush after the frozen hour"


@given(seeds, st.integers(1, 40), st.booleans())
def test_no_stretch_of_time_gets_more_than_a_budget_that_recurs(seed, budget, steady):
    times = np.random.default_rng(seed).exponential(1, 2000).cumsum()
    sampler = StreamSampler(12, budget, per=200, seed=seed, steady=steady)
    picked = times[sampler.replay(drifting(2000, seed=seed), times)]
    assert (picked[budget:] - picked[:-budget]).min() >= 200
    assert len(picked) >= (0.8 if steady else 0.4) * budget * times[-1] / 200


def test_a_rare_item_is_taken_far_more_often_than_its_share():
    rng, caught = np.random.default_rng(0), 0
    for seed in range(10):
        rows = np.pad(drifting(3000, 8, seed), ((0, 0), (0, 10)))
        rare = rng.choice(np.arange(500, 3000), 10, replace=False)
        rows[rare] = np.eye(18)[8:]
        caught += np.isin(rare, StreamSampler(18, 60, length=3000, seed=seed).replay(rows)).sum()
    assert caught > 50, "uniform picks would catch 2"


def test_a_frozen_or_black_camera_gives_one_pick():
    for row in (drifting(9)[0], np.zeros(12)):
        for centre in (False, True):
            sampler = StreamSampler(12, 20, length=500, centre=centre)
            assert len(sampler.replay(np.tile(row, (500, 1)))) == 1


def test_memory_does_not_grow_with_the_stream():
    sampler, held = StreamSampler(16, 100, per=400), []
    tracemalloc.start()
    for start in range(0, 16_000, 1000):
        sampler.replay(drifting(1000, 16, start), start + np.arange(1000))
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < 1.1 * held[7]


def test_the_factor_stays_exact_over_many_updates():
    rows = drifting(5000, 24)
    factor = np.asfortranarray(0.1 * np.eye(24))
    for row in rows:
        factor = updated_factor(factor, row[None])
    np.testing.assert_allclose(factor.T @ factor, 0.01 * np.eye(24) + rows.T @ rows, atol=1e-9)


def test_a_wrong_call_says_what_is_wrong():
    with pytest.raises(ValueError, match="length"):
        StreamSampler(3, 5)
    with pytest.raises(ValueError, match="needs a time"):
        StreamSampler(3, 5, per=60).offer(np.ones(3))
    with pytest.raises(ValueError, match="backwards"):
        StreamSampler(3, 5, per=60).replay(np.eye(3), [0, 2, 1])
    with pytest.raises(ValueError, match="takes 3"):
        StreamSampler(3, 5, length=9).offer(np.ones(4))
    with pytest.raises(ValueError, match="NaN"):
        StreamSampler(3, 5, length=9).offer([1, np.nan, 0])
