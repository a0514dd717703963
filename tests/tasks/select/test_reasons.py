import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import made_up_store, scenes

from framesift import select
from framesift.errors import BadValueError
from framesift.selectors import near_copies
from framesift.selectors.strategies import STRATEGIES


@pytest.fixture
def copies(store):
    """80, 5 and 1 copies of three pictures, with a little noise."""
    rng = np.random.default_rng(0)
    videos = {
        f"/video/{count}.mp4": (rng.normal(size=32) + 0.03 * rng.normal(size=(count, 32)), None)
        for count in (80, 5, 1)
    }
    return made_up_store(store, videos)


@pytest.mark.parametrize("strategy", sorted(STRATEGIES.keys() - {"random", "margin", "entropy"}))
def test_a_near_copy_is_called_one_even_where_the_pool_holds_nothing_else(copies, strategy):
    reasons = [at.reason for at in copies.select(80, strategy=strategy, source="80.mp4").samples]
    assert reasons[1:] == ["nearly the same as an earlier pick"] * 79


def test_a_distinct_budget_takes_one_of_each_group_and_none_twice(copies, monkeypatch):
    picks = copies.select("Distinct", dry_run=True).samples
    assert [pick.reason for pick in picks] == [
        "one of 80 near-copies",
        "one of 5 near-copies",
        "a near-copy of no other pick",
    ]
    copies.select(1, source="5.mp4")
    assert {at.source for at in copies.select("distinct", dry_run=True).samples} == {
        "/video/80.mp4",
        "/video/1.mp4",
    }
    monkeypatch.setattr(near_copies, "MOST_GROUPS", 1)
    with pytest.raises(BadValueError, match="give `budget=` as a count"):
        copies.select("distinct")


@given(st.integers(0, 999), st.integers(1, 40), st.integers(0, 5))
def test_repeats_are_those_of_the_literal_rule(seed, count, known):
    rows = 1 + np.random.default_rng(seed).normal(0, 0.3, (known + count, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(near_copies, "BLOCK_ROWS", 7)
        found = near_copies.repeats(rows[known:], rows[:known])
    assert found.tolist() == [
        any(
            np.square(row - other).sum() <= near_copies.NEAR_COPY * row @ row for other in rows[:at]
        )
        for at, row in enumerate(rows)
        if at >= known
    ]


def test_the_frames_that_picks_stand_for_add_up_to_the_pool():
    rng, sizes = np.random.default_rng(0), [300, 150, 50]
    rows = (5 * np.eye(3, 16)).repeat(sizes, axis=0) + rng.normal(0, 0.2, (500, 16))
    counts = [int(re.search(r"\d+", reason)[0]) for reason in select(rows, 3).reasons]
    assert sorted(counts, reverse=True) == sizes


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_priority_is_named_where_it_steered_a_pick(store, tmp_path, strategy):
    opened = made_up_store(store, scenes(0, 10, 3))
    (tmp_path / "scores.csv").write_text("video,score\n003.mp4,1\n")
    picks = opened.select(12, strategy=strategy, priority=tmp_path / "scores.csv").samples
    named = {pick.source for pick in picks if pick.reason.count("your priority") == 1}
    assert named == {"/video/cam/003.mp4"}
