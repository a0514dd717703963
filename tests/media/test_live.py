import time
from fractions import Fraction
from itertools import islice

import pytest
from camera import FPS, live_camera
from footage import number_in

from framesift.media import live
from framesift.media.pictures import Converter
from framesift.media.secrets import without_secrets


def test_a_slow_reader_gets_recent_whole_frames_and_skips_the_rest(monkeypatch):
    monkeypatch.setattr(live, "LATE_SECONDS", 0.3)
    monkeypatch.setattr(live, "FAR_BEHIND_SECONDS", 0.6)
    with live_camera() as camera:
        connection = live.Connection(f"http://127.0.0.1:{camera.server_port}/", False)
        seen = []
        for frame, *_ in islice(connection.sample(Fraction(FPS)), 5):
            seen.append((number_in(Converter().full_size(frame)), frame.time))
            time.sleep(1)
    (first, start), (last, end) = seen[0], seen[-1]
    assert last - first >= 2 * FPS, "with none skipped, it would be the fifth frame"
    assert last - first == (end - start) * FPS


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://admin:hunter2@10.0.0.5:554/ch1", "rtsp://10.0.0.5:554/ch1"),
        ("rtsp://admin:h@nt/er#2?@cam/ch1?channel=2", "rtsp://cam/ch1?channel=2"),
        ("rtsp://admin:mypass=2@cam/ch1", "rtsp://cam/ch1"),
        ("http://cam/v.cgi?usr=a&PWD=h@nt&er&rate=0", "http://cam/v.cgi?usr=***&PWD=***&rate=0"),
        ("rtsp://cam/user=a_password=b_channel=1", "rtsp://cam/user=***_password=***_channel=1"),
        ("https://cam/live.m3u8?access_token=abc", "https://cam/live.m3u8?access_token=***"),
        ("srt://cam:9000?passphrase=abc&mode=caller", "srt://cam:9000?passphrase=***&mode=caller"),
        ("/video/a@b/key=1.mp4", "/video/a@b/key=1.mp4"),
    ],
)
def test_a_url_is_shown_with_no_secret(url, shown):
    assert without_secrets(url) == shown
