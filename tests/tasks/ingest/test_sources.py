"""Each kind of video and image, from the file to the store and back to a still."""

import subprocess
import sys
from fractions import Fraction
from io import BytesIO
from pathlib import Path
from threading import Timer

import av
import numpy as np
import pytest
from footage import HEIGHT, KINDS, WIDTH, aged, number_in, picture, write_video
from PIL import Image
from sources import stills_of, write_image

from framesift import Store, open_store, select
from framesift.errors import SourceError
from framesift.execution.workers import Threads
from framesift.media.pictures import Converter, as_frame
from framesift.models.embedder import load_embedder
from framesift.models.names import timm_name
from framesift.storage.records import Annotation
from framesift.tasks.ingest import embedding, pieces, registration, sampling, settling
from framesift.tasks.ingest import ingest as ingest_module


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def take(inbox, store, tiny):
    return lambda **options: Store(store, create=True).ingest(inbox, embedder=tiny, **options)


def nearest(store, tiny, pictures):
    """Return, for each row of the store, the picture whose embedding is closest."""
    network = load_embedder(timm_name(tiny))
    expected = network(
        np.stack([Converter().square(as_frame(at), network.side) for at in pictures])
    )
    stored = np.asarray(open_store(store).features(), np.float32)
    return np.linalg.norm(stored[:, None] - expected, axis=2).argmin(axis=1).tolist()


def names(store):
    return [Path(sample.source).name for sample in open_store(store).samples()]


@pytest.mark.parametrize("name", [*KINDS, "size-change.ts", "damaged-middle.ts"])
def test_the_still_the_embedding_and_the_time_are_of_one_frame(
    inbox, store, take, tiny, monkeypatch, name
):
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 5)
    path = write_video(inbox / name, 14, **KINDS.get(name, {}))
    data = bytearray(path.read_bytes())
    if name == "size-change.ts":
        data = write_video(path, 7).read_bytes()
        data += write_video(path, numbers=range(70, 140), scale=0.5).read_bytes()
    if name == "damaged-middle.ts":  # of frames that no sample is built on
        data = bytearray(write_video(path, 14, encoding={"bf": "0", "g": "5"}).read_bytes())
        with av.open(path) as container:
            start, _, stop = [packet.pos for packet in container.demux()][61:64]
        data[start:stop] = bytes(stop - start)
    path.write_bytes(data)
    aged(path)
    assert take().failed == []
    assert [sample.time for sample in open_store(store).samples()] == list(range(14))
    stills, _ = stills_of(store)
    assert list(map(number_in, stills)) == list(range(0, 140, 10))
    assert Image.open(BytesIO(stills[0])).size == (WIDTH, HEIGHT)
    # Among the frames as they were decoded: the embedder is blind to less than a codec does.
    with av.open(path) as container:
        frames = [
            np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
            for frame in container.decode(video=0)
        ]
    shown = [number_in(frames[at]) for at in nearest(store, tiny, frames)]
    assert shown == list(range(0, 140, 10))


def test_a_long_stream_that_cannot_be_sought_is_written_in_segments(
    inbox, store, take, tiny, monkeypatch
):
    write_video(inbox / "a.h264", 20)
    Store(f"{store}-whole", create=True).ingest(inbox, embedder=tiny)
    monkeypatch.setattr(embedding, "SEGMENT_ROWS", 8)
    monkeypatch.setattr(embedding, "IN_MEMORY", 100)
    assert take().samples == 20
    opened = open_store(store)
    sizes = opened.snapshot.segments
    assert [sizes[part.segment] for part in opened.snapshot.parts_of(None)] == [8, 8, 4]
    assert np.array_equal(opened.table().features, open_store(f"{store}-whole").table().features)


@pytest.mark.parametrize("name", ["a.mp4", "a.h264"])
def test_an_unchanged_frame_takes_the_last_embedding_however_the_video_is_split(
    inbox, store, take, monkeypatch, name
):
    monkeypatch.setattr(pieces, "PIECE_SECONDS", 5)
    monkeypatch.setattr("footage.picture", lambda n, scene: picture(n >= 70, scene))
    write_video(inbox / name, 12, encoding={"crf": "10"})
    take()
    table = open_store(store).table()
    origins = (table.column("origin") // 10**6).tolist()
    assert origins == [0] * 5 + [5, 5, 7, 7, 7, 10, 10]
    features = np.asarray(table.features)
    assert np.array_equal(features, features[origins])
    assert not np.array_equal(features[6], features[7])


def test_files_that_hold_no_whole_video_are_listed_with_the_cause(inbox, take):
    data = write_video(inbox / "good.mp4").read_bytes()
    (inbox / "cut-short.mp4").write_bytes(data[: len(data) // 2])
    (inbox / "empty.mp4").touch()
    (inbox / "text.jpg").write_text("words")
    with av.open(inbox / "audio-only.mp4", "w") as output:
        stream = output.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        sound.rate = 8000
        output.mux([*stream.encode(sound), *stream.encode()])
    list(map(aged, inbox.iterdir()))
    result = take()
    causes = ["no video stream", "cut short", "empty", "not an image"]
    assert result.added == 1
    assert all(cause in at.reason for cause, at in zip(causes, result.failed, strict=True))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_copy_that_has_stalled_is_not_stored_as_a_short_video(inbox, take, monkeypatch):
    whole = write_video(inbox / "a.ts").read_bytes()
    file = (inbox / "a.ts").open("wb", buffering=0)
    file.write(whole[: len(whole) // 2])
    aged(inbox / "a.ts")
    monkeypatch.setattr(settling, "QUIET_SECONDS", 0.2)
    with monkeypatch.context() as impatient:
        impatient.setattr(settling, "PATIENCE_SECONDS", 0.2)
        assert [at.reason for at in take().failed] == ["it is still being written"]
    Timer(0.3, lambda: (file.write(whole[len(whole) // 2 :]), file.close())).start()
    assert take().samples == 6


@pytest.mark.parametrize(("module", "step"), [(registration, "probe"), (sampling, "video_of")])
def test_a_passing_fault_is_retried_and_a_bad_file_is_not(inbox, take, monkeypatch, module, step):
    monkeypatch.setattr(ingest_module, "RETRY_PAUSES", (0, 0, 0))
    faults, works = [OSError(5, "Input/output error")] * 2, getattr(module, step)

    def flaky(*args):
        if faults:
            raise faults.pop()
        return works(*args)

    monkeypatch.setattr(module, step, flaky)
    write_video(inbox / "a.mp4")
    assert (take().samples, faults) == (6, [])
    faults += [SourceError("it is bad")] * 2
    write_video(inbox / "b.mp4", scene=1)
    assert [at.reason for at in take().failed + take().failed] == ["it is bad"] * 2
    assert len(faults) == 1


class Crashing(Threads):
    """Reports a job as a cluster does where it keeps killing its worker."""

    def __init__(self, step):
        super().__init__(1)
        self.step, self.crashes = step, 0

    def completed(self, function, jobs, *, crashed):
        for job in jobs:
            if function.func is self.step and any("bad" in Path(at.file.url).name for at in job):
                self.crashes += 1
                yield crashed(job)
            else:
                yield function(job)


@pytest.mark.parametrize("step", [registration.probe_files, embedding.embed_pieces])
def test_a_file_that_crashes_its_worker_is_set_aside(inbox, take, step):
    for number, name in enumerate(["a", "b", "bad", "c", "d"]):
        write_image(inbox / f"{name}.png", number)
    first = take(scheduler=Crashing(step))
    assert (first.added, [Path(at.source).name for at in first.failed]) == (4, ["bad.png"])
    assert "crashed" in first.failed[0].reason
    assert (take(scheduler=(again := Crashing(step))).failed, again.crashes) == (first.failed, 0)


def test_images_share_segments_and_class_folders_label_them(inbox, store, take, tiny):
    for number in range(40):
        write_image(inbox / ("Bus", "car")[number // 20] / f"{number:02}.png", number, number)
    write_image(inbox / "loose.png", 40, 40)
    assert take(folder_labels=True, workers=1).added == 41
    opened = open_store(store)
    assert [at.label for at in opened.samples()] == ["bus"] * 20 + ["car"] * 20 + [None]
    assert {at.time for at in opened.samples()} == {0}
    assert len(opened.table().taken()) == 0
    assert len(opened.snapshot.segments) <= 5
    assert nearest(store, tiny, [picture(n, n) for n in range(41)]) == list(range(41))
    assert list(map(number_in, stills_of(store)[0])) == list(range(41))
    assert take(fps=5, folder_labels=True).samples == 0
    assert len(opened.refresh().snapshot[Annotation].find()) == 40


def test_one_image_in_two_classes_gets_neither(inbox, store, take):
    write_image(inbox / "bus/a.png"), write_image(inbox / "car/b.png")
    assert "different classes" in take(folder_labels=True).notes[0]
    assert [at.label for at in open_store(store).samples()] == [None]


def test_sixteen_bits_embed_like_eight(inbox, store, take):
    grey = picture(9)[..., 0]
    Image.fromarray(grey).save(inbox / "eight-bit.png")
    Image.fromarray(grey * np.uint16(257)).save(inbox / "sixteen-bit.png")
    list(map(aged, inbox.iterdir()))
    take()
    np.testing.assert_allclose(*np.asarray(open_store(store).features()), rtol=0.01)


def test_an_image_that_was_replaced_gives_no_still(inbox, store, take):
    write_image(inbox / "a.png")
    take()
    write_image(inbox / "a.png", 1)
    stills, failed = stills_of(store)
    assert (stills, failed[0].reason) == ([None], "it holds another image now")


def test_thumbnails_stores_and_exports_are_no_sources(inbox, tiny):
    write_video(inbox / "Clip.mp4", 1)
    extras = ["clip.jpg", "Clip.mp4.png", "clip-thumb.jpg", "folder.jpg", "Thumbnails/1.jpg"]
    for number, name in enumerate([*extras, "out/0123456789abcdef-00001000.jpg", "snapshot.jpg"]):
        write_image(inbox / name, number)
    store = str(inbox / "store")
    Store(store, create=True).ingest(inbox, embedder=tiny)
    write_image(inbox / "store/stills/any.jpg", 20)
    assert open_store(store).ingest(inbox).failed == []
    assert names(store) == ["Clip.mp4", "snapshot.jpg"]
    assert open_store(store).ingest([inbox / "out", inbox / "clip.jpg"]).added == 1
    assert open_store(store).ingest(inbox / "out").added == 1


def test_images_on_s3_are_read_in_place(s3, inbox, store, tiny):
    s3.put_file(str(write_image(inbox / "a.png", 7)), "bucket/photos/bus [1]/a.png")
    Store(store, create=True).ingest("s3://bucket/photos", embedder=tiny, folder_labels=True)
    assert [at.label for at in open_store(store).samples()] == ["bus [1]"]
    assert number_in(stills_of(store)[0][0]) == 7


REFUSING = """
import resource, sys
from framesift.tasks.ingest.discovery import discover
from framesift.tasks.ingest.registration import Unread, probe_files
import psutil
room = psutil.Process().memory_info().vms + 150 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (room, room))
for found in probe_files([Unread(file, None) for file in discover(sys.argv[1:])], frozenset()):
    print(found.result.failure)
"""


def test_a_frame_past_the_limit_is_refused_under_a_memory_cap(inbox):
    Image.new("1", (12_000, 12_000)).save(inbox / "a.png")
    Image.new("1", (20_000, 20_000)).save(inbox / "b.png")
    with av.open(inbox / "c.mov", "w") as output:
        stream = output.add_stream("png", 1, width=12_000, height=12_000, pix_fmt="monob")
        packet = av.Packet((inbox / "a.png").read_bytes())
        packet.stream, packet.pts, packet.dts, packet.time_base = stream, 0, 0, Fraction(1)
        output.mux(packet)
    command = [sys.executable, "-W", "ignore", "-c", REFUSING, inbox]
    reasons = subprocess.check_output(command, text=True).splitlines()
    assert ["past the limit" in reason for reason in reasons] == [True] * 3


def test_black_and_frozen_frames_do_not_swallow_the_budget(inbox, store, take, monkeypatch):
    black, frozen = np.zeros_like(picture(0)), picture(0, 99)
    drawn = [black] * 15 + [frozen] * 15 + [picture(n, n) for n in range(30)]
    monkeypatch.setattr("footage.picture", lambda number, scene: drawn[number])
    write_video(inbox / "a.mp4")
    take(fps=10)
    picks = select(np.asarray(open_store(store).features()), 12).indices
    assert (picks < 30).sum() <= 2


def test_a_forgotten_recording_stays_out_when_it_comes_back_longer(inbox, store, take):
    whole = write_video(inbox / "a.ts", 12).read_bytes()
    (inbox / "a.ts").write_bytes(whole[: len(whole) // 2])
    aged(inbox / "a.ts")
    (source,) = take().source_ids
    open_store(store).forget(source)
    (inbox / "b.ts").write_bytes(whole)
    aged(inbox / "b.ts")
    result = take()
    assert (result.samples, result.skipped, result.failed) == (0, 2, [])
