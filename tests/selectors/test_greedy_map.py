from unittest.mock import patch

import literal
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from framesift import select
from framesift.selectors import greedy_map, lazy_greedy
from framesift.selectors.rd_dpp_diversity import QUALITY_FLOOR

seeds = st.integers(0, 2**32 - 1)
shortlists = st.sampled_from([1, 7, 2048])


def features_of(seed, count=120, dim=24):
    rng = np.random.default_rng(seed)
    return 5 + rng.normal(size=(count, dim)) * rng.uniform(0.3, 2, dim)


@given(seeds, shortlists, st.integers(0, 5))
def test_dpp_picks_what_the_dense_algorithm_picks(seed, shortlist, before):
    features, chosen = features_of(seed), list(range(50, 50 + before))
    rows = literal.unit_rows(features)
    with patch.object(lazy_greedy, "SHORTLIST", shortlist):
        picks = select(features, 15, strategy="dpp", chosen=chosen).indices
    assert picks.tolist() == literal.greedy_map(rows @ rows.T, 15, given=chosen)


def test_a_pool_past_the_shortlist_gives_the_dense_picks_and_gains():
    features = features_of(0, 5000, 48)
    rows = literal.unit_rows(features)
    picked = select(features, 30, strategy="dpp")
    assert picked.indices.tolist() == literal.greedy_map(rows @ rows.T, 30)
    volume = np.linalg.slogdet(rows[picked.indices] @ rows[picked.indices].T)[1]
    np.testing.assert_allclose(np.log(picked.scores).sum(), volume, atol=1e-4)


@given(seeds, shortlists)
def test_rd_dpp_picks_what_the_dense_kernel_of_equation_13_gives(seed, shortlist):
    features, labels = features_of(seed), np.random.default_rng(seed).integers(3, size=120)
    rows, chosen = literal.unit_rows(features), np.arange(10)
    scores = literal.scores(rows[chosen], labels[chosen], rows, labels)
    quality = np.interp(scores, [scores[10:].min(), scores[10:].max()], [QUALITY_FLOOR, 1])
    kernel = np.outer(quality, quality) * (rows @ rows.T)
    with patch.object(lazy_greedy, "SHORTLIST", shortlist):
        picked = select(features, 12, strategy="rd-dpp-diversity", chosen=chosen, labels=labels)
    assert picked.indices.tolist() == literal.greedy_map(kernel, 12, closed=chosen)


@given(seeds, shortlists)
def test_past_the_rank_it_maximises_the_determinant_with_a_ridge(seed, shortlist):
    features = features_of(seed, 60, 8)
    rows = literal.unit_rows(features)
    with patch.object(lazy_greedy, "SHORTLIST", shortlist):
        picks = select(features, 30, strategy="dpp").indices.tolist()
    kernel = np.eye(60) + rows @ rows.T / greedy_map.RIDGE
    assert picks[8:] == literal.greedy_map(kernel, 22, given=picks[:8])
