from fractions import Fraction
from io import BytesIO
from math import ceil

import av
import numpy as np
import pytest
from footage import HEIGHT, KINDS, WIDTH, number_in, write_video
from PIL import Image

from framesift.errors import SourceError
from framesift.media import sparse
from framesift.media.pictures import Converter
from framesift.media.probe import probe
from framesift.media.video import Video


def opened(path):
    file = BytesIO(path.read_bytes())
    return Video(file, probe(file).seekable)


def seen(frames):
    return [(frame.time, number_in(Converter().square(frame, 96))) for frame in frames]


@pytest.mark.parametrize("name", KINDS)
def test_sampling_in_one_pass_in_pieces_and_by_time_finds_the_same_frames(tmp_path, name):
    video = opened(write_video(tmp_path / name, 14, **KINDS[name]))
    expected = [(second, 10 * second) for second in range(14)]
    assert seen(video.sample(Fraction(1))) == expected
    pieces = [seen(video.sample(Fraction(1), *span)) for span in [(9, None), (0, 4), (4, 9)]]
    assert pieces == [expected[9:], expected[:4], expected[4:9]]
    stills = [
        Converter().jpeg(rest.peek()) for rest in video.from_each(map(Fraction, (0, 7, 8, 13)))
    ]
    assert list(map(number_in, stills)) == [0, 70, 80, 130]
    assert Image.open(BytesIO(stills[0])).size == (WIDTH, HEIGHT)


@pytest.mark.parametrize("rate", [Fraction(1), Fraction(3), Fraction(2, 5)])
def test_a_sample_is_the_first_frame_at_or_after_each_tick(tmp_path, rate):
    fps = Fraction(30000, 1001)
    frames = seen(opened(write_video(tmp_path / "ntsc.mp4", 5, fps)).sample(rate))
    numbers = [n for tick in range(20) if (n := ceil(tick / rate * fps)) < 150]
    assert frames == [(number / fps, number) for number in numbers]


def test_a_rate_above_the_videos_takes_each_frame_once(tmp_path):
    frames = seen(opened(write_video(tmp_path / "slow.mp4", 2, 3)).sample(Fraction(10)))
    assert [number for _, number in frames] == list(range(6))


def test_time_goes_on_when_the_clock_restarts_and_the_size_changes(tmp_path):
    first = write_video(tmp_path / "a.ts", 3).read_bytes()
    second = write_video(tmp_path / "b.ts", numbers=range(30, 60), clock=-3, scale=0.5).read_bytes()
    (tmp_path / "joined.ts").write_bytes(first + second)
    frames = seen(opened(tmp_path / "joined.ts").sample(Fraction(1)))
    assert frames == [(second, 10 * second) for second in range(6)]


def test_frames_on_both_sides_of_damage_are_kept(tmp_path):
    data = bytearray(write_video(tmp_path / "a.ts", 12).read_bytes())
    middle = len(data) // 376 * 188
    data[middle : middle + 1880] = bytes(1880)
    (tmp_path / "a.ts").write_bytes(data)
    frames = seen(opened(tmp_path / "a.ts").sample(Fraction(1)))
    assert frames[:3] + frames[-2:] == [(second, 10 * second) for second in (0, 1, 2, 10, 11)]


def test_a_still_has_the_shape_that_a_player_shows(tmp_path):
    video = opened(write_video(tmp_path / "wide.mp4", 1, pixel_aspect=Fraction(3, 2)))
    assert Image.open(BytesIO(Converter().jpeg(next(video.frames())))).size == (288, HEIGHT)


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", {}), ("a.mov", {"movflags": "faststart"}), ("a.mkv", {}), ("a.avi", {})],
)
def test_a_file_that_is_cut_short_is_not_taken_for_a_short_video(tmp_path, name, options):
    data = write_video(tmp_path / name, 20, options=options).read_bytes()
    with pytest.raises(SourceError, match="cut short"):
        probe(BytesIO(data[: len(data) * 3 // 4]))


def test_a_playlist_in_disguise_opens_no_other_file(tmp_path, monkeypatch):
    write_video(tmp_path / "private.mp4")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SourceError):
        probe(BytesIO(b"ffconcat version 1.0\nfile private.mp4\n"))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("rate", [Fraction(2, 7), Fraction(3)])
def test_skipping_packets_changes_no_frame_and_no_pixel(tmp_path, name, rate):
    file = BytesIO(write_video(tmp_path / name, 14, **KINDS[name]).read_bytes())
    whole = list(Video(file).sample(rate))
    for threads in (1, 2):
        video = Video(file, probe(file).seekable, threads)
        frames = [*video.sample(rate, 0, 2), *video.sample(rate, 2)]
        assert [frame.time for frame in frames] == [frame.time for frame in whole]
        for frame, expected in zip(frames, whole, strict=True):
            assert np.array_equal(
                *(at.picture.to_ndarray(format="rgb24") for at in (frame, expected))
            )


def test_what_no_sample_needs_is_not_decoded(tmp_path, monkeypatch):
    video = opened(
        write_video(tmp_path / "a.mp4", 12, 25, encoding={"g": "25", "sc_threshold": "0"})
    )
    sent, decode = [], sparse.decode
    monkeypatch.setattr(sparse, "decode", lambda *args: sent.append(args[1]) or decode(*args))
    assert [number for _, number in seen(video.sample(Fraction(1)))] == list(range(0, 300, 25))
    assert len(list(filter(None, sent))) == 12


def test_where_a_wanted_frame_is_lost_the_next_one_is_taken(tmp_path):
    path = write_video(tmp_path / "a.mp4", 4, encoding={"bf": "0", "g": "5"})
    with av.open(path) as container:
        packet = list(container.demux())[20]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    times = [frame.time for frame in Video(BytesIO(data), True).sample(Fraction(1))]
    assert times == [frame.time for frame in Video(BytesIO(data)).sample(Fraction(1))]
    assert times[:2] + times[3:] == [0, 1, 3]
    assert 2 < times[2] < 3
