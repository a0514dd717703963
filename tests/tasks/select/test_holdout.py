import numpy as np
import pytest
from command import result_of
from stores import made_up_store, scenes

from framesift import open_store
from framesift.errors import BadValueError
from framesift.tasks.train.assessment import make_folds
from framesift.tasks.train.labelled import training_rows


def test_a_test_sets_videos_are_never_offered_or_trained_on(store):
    opened = made_up_store(store, scenes(0, 30, 6))
    result = result_of("select", "--holdout", 12, "--budget", 10, "--store", store)
    held = {sample["source"] for sample in result["holdout"]["samples"]}
    assert (result["selection"], len(result["holdout"]["samples"])) == ("round-2", 12)
    assert 2 <= len(held) <= 6

    later = opened.replay(20).samples + open_store(store).select("100%").samples
    offered = {sample["source"] for sample in result["samples"]} | {pick.source for pick in later}
    assert (len(offered), offered & held) == (30 - len(held), set())
    table = opened.refresh().table()
    assert not {table.sample(row).source for row in training_rows(table, 0)} & held
    folds = make_folds(table, 0)
    (fold,) = folds.each
    assert (folds.basis, len(fold.test), len(set(fold.groups))) == ("holdout", 12, len(held))

    opened.release("round-1")
    assert not opened.table().held_out().any()


def test_a_released_test_sets_labelled_frames_never_become_training_rows(store):
    opened = made_up_store(store, {at: (rows, None) for at, (rows, _) in scenes(0, 30, 6).items()})
    picks = opened.select(holdout=12).samples
    labelled = {pick.id: "bus" for pick in picks if pick.source == picks[0].source}
    opened.label(labelled | {pick.id: "car" for pick in opened.select(5).samples})
    for _ in range(2):
        released = opened.release("round-1")
        assert (released.released, released.kept) == (12 - len(labelled), len(labelled))
    table = opened.table()
    assert {table.sample(row).label for row in training_rows(table, 0)} == {"car", None}
    assert (opened.status().test_samples, opened.status().held_out) == (len(labelled), 6)


def test_in_one_long_video_the_pool_keeps_its_distance(store):
    made_up_store(store, scenes(0, 1, 2000))
    test = open_store(store).select(holdout=50).samples
    pool = open_store(store).select("100%", strategy="random").samples
    assert 1400 < len(pool) < 1700
    gaps = np.subtract.outer(*([pick.time for pick in picks] for picks in (test, pool)))
    assert np.abs(gaps).min() >= 19


def test_videos_with_picks_are_spared_and_too_large_a_test_set_is_refused(store):
    made_up_store(store, scenes(0, 20, 5))
    picked = {pick.source for pick in open_store(store).select(10).samples}
    assert not {pick.source for pick in open_store(store).select(holdout=10).samples} & picked
    with pytest.raises(BadValueError, match="too little"):
        open_store(store).select(holdout=60)


def test_a_test_set_has_every_class_of_the_pool_in_about_its_share(store):
    opened = made_up_store(store, scenes(0, 100, 4, classes=10, signal=2))
    for seed in range(5):
        picks = opened.select(holdout=40, seed=seed, dry_run=True).samples
        counts = np.bincount([int(pick.source[-5]) for pick in picks], minlength=10)
        assert np.abs(counts - 4).sum() <= 8, "whole videos at random are off by about 20"
