import shutil
import time
from io import BytesIO
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from footage import aged, write_video

from framesift import Store, open_store
from framesift.media.pictures import Converter
from framesift.media.video import Video
from framesift.models.embedder import Embedder, load_embedder
from framesift.models.names import timm_name
from framesift.tasks.ingest import pieces, settling


@pytest.fixture
def inbox(tmp_path):
    return tmp_path / "in[box]"


@pytest.fixture
def take(inbox, store, tiny):
    return lambda **options: Store(store, create=True).ingest(inbox, embedder=tiny, **options)


@pytest.fixture
def embedded(monkeypatch, tiny):
    """The size of each batch that reaches the network."""
    load_embedder(timm_name(tiny))
    sizes, embed = [], Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda *a: sizes.append(len(a[1])) or embed(*a))
    return sizes


def status(store):
    return open_store(store).status()


def listing(store):
    return [(Path(sample.source).name, sample.time) for sample in open_store(store).samples()]


def test_a_second_ingest_embeds_nothing(clips, tiny, any_store, embedded):
    first = Store(any_store, create=True).ingest(clips, embedder=tiny)
    assert (first.added, first.samples, sum(embedded)) == (8, 48, 48)
    second = open_store(any_store).ingest(clips)
    assert (second.added, second.skipped, second.samples, sum(embedded)) == (0, 8, 0, 48)


def test_each_row_is_the_embedding_of_its_own_frame(inbox, store, take, tiny, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 4)
    for scene, name in enumerate(["a.mp4", "b.ts", "c.h264"]):
        write_video(inbox / name, 13, scene=scene)
    take()
    network, opened = load_embedder(timm_name(tiny)), open_store(store)
    frames = [
        Converter().square(frame, network.side)
        for path in sorted(inbox.iterdir())
        for frame in list(Video(BytesIO(path.read_bytes())).frames())[::10]
    ]
    expected, stored = network(np.stack(frames)), np.asarray(opened.features(), np.float32)
    nearest = np.linalg.norm(stored[:, None] - expected, axis=2).argmin(axis=1)
    assert nearest.tolist() == list(range(39))
    assert [sample.time for sample in opened.samples()] == list(range(13)) * 3
    assert len({part.piece for part in opened.snapshot.parts_of(None)}) == 9


def test_another_rate_adds_only_the_missing_frames(inbox, store, take, embedded):
    write_video(inbox / "a.mp4", 3)
    take()
    assert take(fps=2).samples == 3
    assert sum(embedded) == 6
    assert listing(store) == [("a.mp4", half / 2) for half in range(6)]


def test_a_copy_adds_nothing_and_a_renamed_file_goes_by_its_new_name(inbox, store, take):
    original = write_video(inbox / "a.mp4", 1)
    take()
    aged(shutil.copy(original, inbox / "b.mp4"))
    assert (take().added, listing(store)) == (0, [("a.mp4", 0)])
    original.unlink()
    assert (take().added, listing(store)) == (0, [("b.mp4", 0)])


def test_one_name_in_two_folders_is_two_sources(inbox, take):
    write_video(inbox / "north/0800.mp4", scene=1)
    write_video(inbox / "south/0800.mp4", scene=2)
    assert take().added == 2


@pytest.mark.parametrize("name", ["live.ts", "live.mkv"])
def test_a_recording_that_grew_keeps_its_ids(inbox, store, take, embedded, name):
    whole = write_video(
        inbox / name, 12, options={"live": "1"} if "mkv" in name else {}
    ).read_bytes()
    (inbox / name).write_bytes(whole[: len(whole) // 2])
    aged(inbox / name)
    take()
    before = open_store(store).samples()
    (inbox / name).write_bytes(whole)
    aged(inbox / name)
    take()
    assert 0 < len(before) < 12
    assert open_store(store).samples()[: len(before)] == before
    assert listing(store) == [(name, second) for second in range(12)]
    assert (status(store).sources, sum(embedded)) == (1, 12)


def test_a_file_that_was_overwritten_is_a_new_source(inbox, store, take):
    for scene in (1, 2):
        write_video(inbox / "ring.ts", scene=scene)
        take()
    assert (status(store).sources, status(store).samples) == (2, 12)


def test_bad_files_are_listed_and_clutter_is_passed_over(inbox, store, take):
    write_video(inbox / "Kreuzung Süd [cam 2].DAV", container="mpegts")
    write_video(inbox / "odd.rec", container="mpegts", scene=1)
    clutter = ["Thumbs.db", ".DS_Store", "._clip.mp4", "notes.txt", "README", "a.mp4.part", "a.nfo"]
    for name in [*clutter, "broken.mp4"]:
        (inbox / name).write_text("words " * 500)
        aged(inbox / name)
    (inbox / "empty.mp4").touch()
    (inbox / "loop").symlink_to(inbox)
    result = take()
    assert result.added == 2
    assert [Path(failure.source).name for failure in result.failed] == ["broken.mp4", "empty.mp4"]
    assert take().failed == status(store).failed == result.failed
    write_video(inbox / "broken.mp4", scene=2)
    (inbox / "empty.mp4").unlink()
    assert (take().added, status(store).failed) == (1, [])


def test_a_dead_link_is_listed(inbox, take):
    write_video(inbox / "a.mp4")
    (inbox / "b.mp4").symlink_to(inbox / "unplugged.mp4")
    result = take()
    assert (result.added, [f.reason for f in result.failed]) == (1, ["No such file or directory"])


def test_a_file_that_is_being_copied_is_waited_for(inbox, store, take, monkeypatch):
    monkeypatch.setattr(settling, "QUIET_SECONDS", 1)
    whole = write_video(inbox / "a.ts").read_bytes()

    def copy(file):
        with file:
            for piece in np.array_split(np.frombuffer(whole, np.uint8), 8):
                file.write(piece)
                time.sleep(0.2)

    copying = Thread(target=copy, args=[(inbox / "a.ts").open("wb", buffering=0)])
    copying.start()
    result = take()
    copying.join()
    assert (result.samples, result.failed) == (6, [])


def test_sources_on_s3_are_read_in_place(s3, clips, store, tiny):
    s3.put_file(str(clips / "clip-0.mp4"), "bucket/inbox/cam [1]/a.mp4")
    assert Store(store, create=True).ingest("s3://bucket/inbox", embedder=tiny).samples == 6
    assert open_store(store).samples()[0].source == "s3://bucket/inbox/cam [1]/a.mp4"


def test_a_mistyped_embedder_does_not_bind_the_store(clips, store, tiny):
    with pytest.raises(ValueError, match="no embedder"):
        Store(store, create=True).ingest(clips, embedder="resnet19")
    assert Store(store, create=True).ingest(clips, embedder=tiny).added == 8


def test_other_weights_under_the_same_name_are_refused(inbox, store, take, tiny, monkeypatch):
    write_video(inbox / "a.mp4")
    take()
    write_video(inbox / "b.mp4", scene=1)
    monkeypatch.setattr(load_embedder(timm_name(tiny)), "weights", "retrained")
    with pytest.raises(ValueError, match=r"retrained.*cannot be mixed"):
        take()
    assert status(store).samples == 6
