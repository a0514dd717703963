import gc
import inspect
import shutil
from pathlib import Path

import pytest
from command import call
from junk import blurred, noisy, plain, scene, torn, with_vehicle, write_frames

from framesift import open_store
from framesift.media.video import Video
from framesift.selectors.strategies import STRATEGIES
from framesift.tasks.train.labelled import training_rows

TORN = {("road.mp4", 0), ("road.mp4", 2), ("road.mp4", 7)}
LASTING = {(name, second) for name in ("black.mp4", "blur.mp4") for second in range(3)}


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """On the road, a long lorry fills the sample at 5 s and no other, and lightning that at 4 s."""
    folder, road = tmp_path_factory.mktemp("videos"), scene()
    frames = [with_vehicle(road, 90 * (n - 50) + 40, 240) for n in range(71)]
    frames[0], frames[20] = torn(road), torn(road, slice(100, None))
    frames[40], frames[70] = (road + 30).clip(max=255), torn(road, slice(60, 70))
    write_frames(folder / "road.mp4", frames)
    write_frames(folder / "black.mp4", [noisy(plain(8), 2)] * 30)
    write_frames(folder / "blur.mp4", [blurred(scene(1), 7)] * 30)
    write_frames(folder / "slow.mp4", [scene(2), with_vehicle(scene(2), 0, 300), scene(2)], fps=1)
    return folder


@pytest.fixture(scope="module")
def ingested(videos, tiny, tmp_path_factory):
    open_store(url := tmp_path_factory.mktemp("junk") / "store", create=True).ingest(
        videos, embedder=tiny
    )
    return url


@pytest.fixture
def opened(ingested, store):
    return open_store(shutil.copytree(ingested, store))


def places(samples):
    return {(Path(sample.source).name, sample.time) for sample in samples}


def test_tears_are_junk_and_a_vehicle_in_one_sample_is_not(opened):
    table = opened.table()
    assert places(table.sample(row) for row in table.junk.nonzero()[0]) == TORN | LASTING
    assert opened.status().junk == {"black": 3, "blurred": 3, "torn": 3}
    assert (
        "Junk        9 (black 3, blurred 3, torn 3)" in call("status", "--store", opened.url).stdout
    )


def test_the_look_at_a_tear_leaves_no_decoder_for_the_garbage_collector(tmp_path, tiny, store):
    def readers():
        generators = filter(inspect.isgenerator, gc.get_objects())
        return sum(at.gi_code is Video._read.__code__ and at.gi_suspended for at in generators)

    video = write_frames(tmp_path / "torn.mp4", [torn(scene()), *[scene()] * 30])
    gc.collect()
    gc.disable()
    try:
        before = readers()
        open_store(store, create=True).ingest(video, embedder=tiny)
        assert readers() == before
    finally:
        gc.enable()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_no_strategy_picks_junk_unless_asked(opened, strategy):
    picked = opened.select(100, strategy=strategy, dry_run=True)
    assert (places(picked.samples), picked.junk) == (places(opened.samples()) - TORN - LASTING, 9)
    assert len(opened.select(100, strategy=strategy, keep_junk=True).samples) == 17


def test_replay_test_sets_and_packets_leave_it_out(opened):
    picks = opened.replay(17, dry_run=True).samples
    for seed in range(5):
        picks += opened.select(holdout=2, seed=seed, dry_run=True).samples
    assert len(picks) > 10
    assert not places(picks) & (TORN | LASTING)
    packets = places(opened.select(9, packet="5s").samples)
    assert packets == {("road.mp4", 0), ("road.mp4", 5), ("slow.mp4", 0)}


def test_a_label_for_a_whole_video_means_its_black_frames_but_not_its_torn_ones(opened):
    opened.label({"road.mp4": "working", "black.mp4": "dead"})
    table = opened.table()
    used = places(map(table.sample, training_rows(table, 0)))
    assert used == places(opened.samples()) - TORN - {at for at in LASTING if at[0] == "blur.mp4"}


def test_a_stream_passes_over_junk_in_a_file_and_in_a_pipe(videos, tiny, store, tmp_path):
    opened, told = open_store(store, create=True), []
    assert not opened.stream(videos / "black.mp4", 3, embedder=tiny, tell=told.append).samples
    assert told == ["Passing over junk frames: black"]
    picks = opened.stream(videos / "road.mp4", 8, steady=False).samples
    assert {5} <= {pick.time for pick in picks} <= {1, 3, 4, 5, 6}
    assert opened.stream(videos / "blur.mp4", 3, keep_junk=True).samples

    frames = [torn(scene(n // 10)) if n in (0, 20) else scene((n + 5) // 10) for n in range(40)]
    with write_frames(tmp_path / "live.ts", frames).open("rb") as pipe:
        live = call(
            "stream", "-", "--budget", "99/min", "--no-steady", "--store", store, stdin=pipe
        )
    assert "Passing over junk frames: torn" in live.stderr
    assert set() < {at.time for at in opened.refresh().samples() if at.source == "pipe:0"} <= {1, 3}


def test_nearly_all_first_frames_of_the_ucsd_clips_are_torn_and_no_later_one(ucsd, tiny, store):
    opened = open_store(store, create=True)
    opened.ingest(sorted(ucsd.iterdir())[::8], embedder=tiny)
    table = opened.table()
    assert (table.junk[table.times == 0] > 0).mean() > 0.95
    assert not table.junk[table.times > 0].any()
