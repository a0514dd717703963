from collections import Counter

import numpy as np
from command import result_of
from stores import made_up_store, scenes

from framesift.execution.workers import Threads


def cameras(picks):
    return Counter(pick.source.split("/")[2] for pick in picks)


def test_cameras_share_a_count_and_a_later_round_takes_other_frames(store):
    videos = scenes(0, 20, 10, camera="a") | scenes(1, 20, 10, camera="b")
    opened = made_up_store(store, videos | scenes(2, 1, 3, camera="short"))
    trial = opened.replay(23, dry_run=True)
    first, second = opened.replay(23, scheduler=Threads(1)), opened.replay(10)
    assert (trial.selection, trial.samples) == (None, first.samples)
    assert cameras(first.samples) == {"a": 10, "b": 10, "short": 3}
    assert (second.selection, cameras(second.samples)) == ("round-2", {"a": 5, "b": 5})
    assert not {pick.id for pick in first.samples} & {pick.id for pick in second.samples}


def test_a_rate_holds_for_each_camera_across_its_files(store):
    made_up_store(store, scenes(0, 30, 10, camera="a") | scenes(1, 30, 10, camera="b"))
    samples = result_of("replay", "--budget", "4/min", "--store", store)["samples"]
    for camera in "ab":
        own = [s for s in samples if f"/{camera}/" in s["source"]]
        clock = np.array([10 * int(s["source"][-7:-4]) + s["time"] for s in own])
        assert len(own) >= 16
        assert (clock[4:] - clock[:-4]).min() >= 60
