import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from framesift.selectors.strata import spread_sample

KINDS = np.repeat([0, 1, 2], [70, 20, 10])
ROWS = 8 * np.eye(3, 6)[KINDS] + np.random.default_rng(0).normal(size=(100, 6))


def test_every_row_is_as_likely_and_every_kind_gets_its_share():
    draws = np.array([spread_sample(ROWS, 10, np.random.default_rng(seed)) for seed in range(400)])
    assert np.bincount(draws.ravel(), minlength=100).std() < 1.2 * np.sqrt(400 * 0.1 * 0.9)
    assert (KINDS[draws] == 2).any(axis=1).mean() > 0.9, "of plain random draws, a third miss it"


@given(st.integers(1, 30), st.integers(0, 30), st.integers(1, 4))
def test_rows_are_distinct_even_among_copies(count, more, kinds):
    rows = np.eye(4)[np.arange(count + more) % kinds]
    assert len(set(spread_sample(rows, count, np.random.default_rng(0)))) == count
