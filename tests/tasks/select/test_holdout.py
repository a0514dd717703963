import numpy as np
import pytest
from command import result_of
from stores import made_up_store, scenes

from framesift.errors import BadValueError
from framesift.execution.workers import Threads
from framesift.tasks.select.holdout import hold_out
from framesift.tasks.select.picks import release
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import select_samples
from framesift.tasks.stream.replay import replay
from framesift.tasks.train.assessment import make_folds
from framesift.tasks.train.labelled import training_rows


def test_a_test_sets_videos_are_never_offered_or_trained_on(store):
    opened = made_up_store(store, scenes(0, 30, 6))
    result = result_of("select", "--holdout", 12, "--budget", 10, "--store", store)
    held = {sample["source"] for sample in result["holdout"]["samples"]}
    assert (result["selection"], len(result["holdout"]["samples"])) == ("round-2", 12)
    assert 2 <= len(held) <= 6

    later = replay(store, "20", Threads()).samples + select_samples(store, Request("100%")).samples
    offered = {sample["source"] for sample in result["samples"]} | {pick.source for pick in later}
    assert (len(offered), offered & held) == (30 - len(held), set())
    table = opened.table()
    assert not {table.sample(row).source for row in training_rows(table, 0)} & held
    exam = make_folds(table, 0)
    (fold,) = exam.folds
    assert (exam.basis, len(fold.test), len(set(fold.groups))) == ("holdout", 12, len(held))

    release(store, "round-1")
    assert not opened.table().held_out().any()


def test_in_one_long_video_the_pool_keeps_its_distance(store):
    made_up_store(store, scenes(0, 1, 2000))
    test = hold_out(store, 50, Request("1")).samples
    pool = select_samples(store, Request("100%", "random")).samples
    assert 1400 < len(pool) < 1700
    gaps = np.subtract.outer(*([pick.time for pick in picks] for picks in (test, pool)))
    assert np.abs(gaps).min() >= 19


def test_videos_with_picks_are_spared_and_too_large_a_test_set_is_refused(store):
    made_up_store(store, scenes(0, 20, 5))
    picked = {pick.source for pick in select_samples(store, Request("10")).samples}
    assert not {pick.source for pick in hold_out(store, 10, Request("1")).samples} & picked
    with pytest.raises(BadValueError, match="too little"):
        hold_out(store, 60, Request("1"))
