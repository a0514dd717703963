import sys

import pytest
from footage import aged

from framesift.api.inbox import list_inbox
from framesift.errors import FramesiftError


def names(files):
    return [file.url.rpartition("/")[2] for file in files]


def test_label_files_are_kept_apart_and_our_own_folders_left_out(tmp_path):
    for name in (
        "a.mp4",
        "b.CSV",
        "c.zip",
        "d.mp4.part",
        "out/round-1/manifest.csv",
        "outer/e.mp4",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("x")
        aged(tmp_path / name)
    arrivals = list_inbox(str(tmp_path), [str(tmp_path / "out"), str(tmp_path.parent), None])
    assert names(arrivals.sources) == ["a.mp4", "e.mp4"]
    assert names(arrivals.labels) == ["b.CSV", "c.zip"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who writes a file")
def test_a_file_waits_while_it_is_fresh_or_open(tmp_path):
    (tmp_path / "fresh.mp4").write_text("x")
    with (tmp_path / "stalled.mp4").open("wb"):
        aged(tmp_path / "stalled.mp4")
        assert list_inbox(str(tmp_path), []).sources == []
    assert names(list_inbox(str(tmp_path), []).sources) == ["stalled.mp4"]


def test_an_empty_prefix_is_an_empty_inbox_but_a_missing_bucket_is_an_error(s3):
    assert list_inbox("s3://bucket/nothing-yet", []).sources == []
    with pytest.raises(FramesiftError, match="no-such-bucket"):
        list_inbox("s3://no-such-bucket/inbox", [])
