import literal
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift import candidate_scores, coding_rate
from framesift.selectors.coding_rate import semantic_diversity

seeds = st.integers(0, 2**32 - 1)


@given(seeds, st.integers(1, 30), st.integers(1, 30), st.sampled_from([0.1, 0.5, 2]))
def test_the_rate_is_equation_1(seed, count, dim, eps2):
    rows = np.random.default_rng(seed).normal(size=(count, dim))
    assert coding_rate(rows, eps2=eps2) == pytest.approx(literal.rate(rows, eps2))


def test_the_rate_is_in_bits():
    assert coding_rate([[1.0]], eps2=1 / 3) == pytest.approx(1)
    assert coding_rate(np.empty((0, 4))) == 0


def test_semantic_diversity_is_equation_11():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(40, 8)), rng.integers(3, size=40)
    assert semantic_diversity(rows, labels) == pytest.approx(literal.sdiv(rows, labels))


@given(seeds, st.integers(0, 60), st.integers(1, 24), st.sampled_from([0.05, 1, 30]))
def test_scores_are_equation_12(seed, count, dim, scale):
    rng = np.random.default_rng(seed)
    chosen, candidates = scale * rng.normal(size=(count, dim)), scale * rng.normal(size=(9, dim))
    args = chosen, rng.integers(-1, 3, size=count), candidates, rng.integers(-1, 5, size=9)
    expected = literal.scores(*args, eps2=0.3)
    np.testing.assert_allclose(candidate_scores(*args, eps2=0.3), expected, atol=2e-5)


@pytest.mark.parametrize("count", [20, 700], ids=["fewer rows than dimensions", "more"])
def test_scores_hold_for_an_unseen_class_and_for_copies_of_long_chosen_rows(count):
    rng = np.random.default_rng(1)
    chosen, labels = 3 + rng.normal(size=(count, 300)), rng.integers(2, size=count)
    candidates = np.vstack([chosen[:3], 3 + rng.normal(size=(3, 300))])
    args = chosen, labels, candidates, np.array([0, 1, 7, 0, 1, 7])
    np.testing.assert_allclose(candidate_scores(*args), literal.scores(*args), atol=2e-5)


def test_with_no_labels_the_score_is_the_rate_with_the_candidate():
    chosen, candidates = np.random.default_rng(2).normal(size=(2, 5, 7))
    expected = [literal.rate(np.vstack([chosen, row])) for row in candidates]
    np.testing.assert_allclose(candidate_scores(chosen, None, candidates, None), expected, 1e-6)


def test_a_bad_candidate_is_named_by_its_row():
    candidates = np.ones((9000, 3))
    candidates[8500, 1] = np.inf
    with pytest.raises(ValueError, match="row 8500 of candidates"):
        candidate_scores(np.eye(3), [0, 1, 1], candidates, np.zeros(9000, int))


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="3 columns, but candidates has 2"):
        candidate_scores(np.eye(3), [0, 1, 1], np.eye(2), [0, 0])
    with pytest.raises(ValueError, match="chosen_labels has 1 entries for 3 rows"):
        candidate_scores(np.eye(3), [0], np.eye(3), [0, 0, 0])
    with pytest.raises(ValueError, match="eps2"):
        coding_rate(np.eye(3), eps2=0)
