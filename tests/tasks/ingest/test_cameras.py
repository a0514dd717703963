from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from footage import HEIGHT, WIDTH, number_in, write_video
from sources import stills_of

from framesift import Store, open_store
from framesift.errors import SourceError
from framesift.storage.records import Rule, Source
from framesift.tasks.ingest import sampling
from framesift.tasks.ingest.camera_file import read_cameras
from framesift.tasks.ingest.crops import crop_within
from framesift.tasks.ingest.name_times import time_from_name

BELOW_THE_CLOCK = "0,0.5,1,0.5"  # the frame's number is drawn above it
HALF = (0, 0.5, 1, 0.5)


@pytest.fixture
def take(tmp_path, store, tiny):
    def take(name="in", fps=1, **setup):
        return Store(store, create=True).ingest(tmp_path / name, fps=fps, embedder=tiny, **setup)

    return take


def sources(store):
    snapshot = open_store(store).snapshot
    found = snapshot[Source].find()
    urls = snapshot.names_of(source.id for source in found)
    return {Path(urls[source.id]).name: source for source in found}


def distinct(store):
    return len(np.unique(np.asarray(open_store(store).table().features), axis=0))


def test_a_crop_hides_a_burnt_in_clock_and_stills_stay_whole(tmp_path, store, take):
    write_video(tmp_path / "in/a.mp4", sideways=True, encoding={"crf": "10"})
    take(fps=2)
    before = open_store(store).samples()
    assert distinct(store) == 12
    take(crop=BELOW_THE_CLOCK)
    assert (open_store(store).samples(), distinct(store)) == (before, 1)
    assert list(map(number_in, stills_of(store)[0])) == list(range(0, 60, 5))
    assert (take(crop="none").samples, distinct(store)) == (0, 12)


def test_a_plain_ingest_keeps_a_cameras_settings_and_gives_them_to_new_files(tmp_path, store, take):
    write_video(tmp_path / "in/a.mp4", 1)
    take(camera="north", crop=f"0,{HEIGHT // 2},{WIDTH},{HEIGHT // 2}")
    write_video(tmp_path / "in/day 2/b.mp4", 1, scene=1)
    write_video(tmp_path / "elsewhere/c.mp4", 1, scene=2)
    write_video(tmp_path / "other/d.mp4", 1, scene=3)
    take(), take("elsewhere", camera="north"), take("other")
    settings = [(at.camera, at.crop) for _, at in sorted(sources(store).items())]
    assert settings == [("north", HALF)] * 3 + [(None, None)]


def test_a_file_speaks_for_its_own_folder_only(tmp_path, store, take):
    for scene, name in enumerate(["a.mp4", "b.mp4", "below/c.mp4"]):
        write_video(tmp_path / "in" / name, 1, scene=scene)
    take("in/a.mp4", crop=BELOW_THE_CLOCK), take()
    settings = [(at.camera, at.crop) for _, at in sorted(sources(store).items())]
    assert settings == [(None, HALF), (None, HALF), (None, None)]


def test_samples_stay_in_sight_if_cropping_them_fails(tmp_path, store, take, monkeypatch):
    write_video(tmp_path / "in/a.mp4")
    take()

    def fail(*_):
        raise SourceError("it is bad")

    monkeypatch.setattr(sampling, "video_of", fail)
    assert take(crop=BELOW_THE_CLOCK).failed
    assert len(open_store(store).samples()) == 6


def test_source_fps_times_raw_streams_and_their_stills(tmp_path, store, take):
    write_video(tmp_path / "in/a.h264", 4)
    write_video(tmp_path / "in/b.mp4", 2, scene=1)
    take()
    take(source_fps=5)
    take()
    assert [at.time for at in open_store(store).samples()] == [*range(8), 0, 1]
    assert list(map(number_in, stills_of(store)[0])) == [*range(0, 40, 5), 0, 10]
    open_store(store).select(10)
    assert "picks and labels" in take(source_fps=20).failed[0].reason
    assert sources(store)["a.h264"].source_fps == "5"


def test_a_file_of_cameras_sets_each_and_options_win(tmp_path, store, take):
    for scene, name in enumerate(["North/20260531-0800Z.mp4", "gate_1.h264", "other.mp4"]):
        write_video(tmp_path / "in" / name, 1, scene=scene)
    (file := tmp_path / "cameras.toml").write_text("""
        [north]
        crop = [0, 0.5, 1, 0.5]
        time-from-name = "%Y%m%d-%H%M%z"
        [cameras.gate]
        source = "gate_*"
        source_fps = 2
    """)
    assert take(cameras=str(file)).samples == 1 + 5 + 1
    north, gate, other = (at for _, at in sorted(sources(store).items()))
    assert (north.camera, north.crop) == ("north", HALF)
    assert north.started == datetime(2026, 5, 31, 8, tzinfo=UTC)
    assert (gate.camera, gate.crop, other.camera) == ("gate", None, None)
    take(cameras=file, crop="none")
    assert sources(store)["20260531-0800Z.mp4"].crop is None


def test_a_file_that_a_setting_does_not_fit_is_listed_until_it_does(tmp_path, store, take):
    write_video(tmp_path / "in/a.mp4", 1)
    assert "does not fit its frame" in take(crop="0,0,1280,720").failed[0].reason
    assert "does not fit %H%M" in take(time_from_name="%H%M").failed[0].reason
    assert open_store(store).samples() == []
    assert take().samples == 1


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("%Y%m%d_%H%M%S", "cam12_20260531_080000_2.mp4", datetime(2026, 5, 31, 8)),
        ("%Y%m%d%H", "cctv052x2004080516x01638.avi", datetime(2004, 8, 5, 16)),
        ("%Y-%m-%d/*/%H.%M", "2026-05-31/dav/08.15.00.dav", datetime(2026, 5, 31, 8, 15)),
        ("%d %b %y %I%p", "31 may 26 8pm.mp4", datetime(2026, 5, 31, 20)),
        ("%H.%M.%S", "Süd [cam 2] 08.00.00.DAV", datetime(2026, 6, 1, 8)),
        ("%H.%M.%S", "23.59.00.DAV", datetime(2026, 5, 31, 23, 59)),
        ("%s", "a-1780214400500.ts", datetime(2026, 5, 31, 8, 0, 0, 500_000, UTC)),
        ("%Y%m%d", "20261399.mp4", None),
    ],
)
def test_a_time_is_found_anywhere_in_a_name(pattern, name, expected):
    found = time_from_name(pattern, f"/video/{name}", datetime(2026, 6, 1, 9).astimezone())
    assert found == (expected and expected.astimezone())


@pytest.mark.parametrize("text", ["0, 0.5, 1, .5", "0% 50% 100% 50%", "0,360,1280,360"])
def test_a_crop_is_in_shares_percent_or_pixels(text):
    assert crop_within(text, (1280, 720)) == HALF


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[a]\ncorp = 'none'", "no setting 'corp'"),
        ("crop = 'none'", "below a camera's name"),
        ("[a]\ncrop = [0.5, 0.5, 1, 1]", "is no crop"),
        ("[a]\ncrop = '640:360:0:0'", "is no crop"),
        ("[a]\ntime-from-name = '%m%d'", "no pattern"),
        ("[a]\nsource-fps = 0", "must be between"),
        ("[a]\nsource = 'C:\\video\n", "not valid TOML"),
    ],
)
def test_a_fault_in_the_file_of_cameras_is_named(tmp_path, text, cause):
    (tmp_path / "a.toml").write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_cameras(str(tmp_path / "a.toml"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_of_cameras_from_notepad_is_read(tmp_path, encoding):
    (tmp_path / "a.toml").write_bytes('["Süd"]\r\nSource-FPS = "12.5"\r\n'.encode(encoding))
    assert read_cameras(str(tmp_path / "a.toml")) == [Rule("Süd", "Süd", source_fps=12.5)]
