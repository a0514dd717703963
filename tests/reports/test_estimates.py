import numpy as np
import pytest

from framesift.reports.estimates import jackknifed, share_of


def test_with_a_sample_to_a_group_the_interval_is_wilsons():
    share = share_of(np.arange(100) < 81, np.arange(100))
    assert (share.low, share.percent, share.high) == pytest.approx((72.2, 81, 87.5), abs=0.1)


def test_copies_within_a_group_add_no_certainty():
    is_right = np.arange(20) < 15
    once = share_of(is_right, np.arange(20))
    copied = share_of(is_right.repeat(50), np.arange(20).repeat(50))
    assert (copied.low, copied.high) == pytest.approx((once.low, once.high))


def test_the_intervals_hold_the_truth_about_95_times_in_100():
    rng, groups, covered = np.random.default_rng(0), np.arange(30).repeat(10), 0
    for _ in range(400):
        first, _ = rng.random((2, 300)) < rng.beta(2, 0.5, (2, 30))[:, groups]
        share = share_of(first, groups)
        covered += share.low < 80 < share.high
    assert 365 <= covered <= 395


def test_the_jackknife_of_a_mean_is_students_interval():
    values = np.random.default_rng(0).normal(50, 5, 8)
    without = np.array([np.delete(values, at).mean() for at in range(8)])
    expected = 2.365 * values.std(ddof=1) / np.sqrt(8)
    assert jackknifed(values.mean(), without).noise == pytest.approx(expected, rel=1e-3)
    assert jackknifed(100, np.full(8, 100), least=20).noise == 20
