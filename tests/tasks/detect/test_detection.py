"""`detect` with a real ONNX detector, on real video."""

import av
import numpy as np
import pytest
from command import call, result_of
from detectors import write_bright_detector, write_constant_detector
from footage import aged
from PIL import Image

from framesift import open_store
from framesift.errors import BadValueError, DamageError, StorageError
from framesift.storage.objects import Objects
from framesift.tasks.detect import detection

SIDE = 128


def write_lights(path, cells):
    """A frame a second, with one red cell of the 8 × 8 in each, or with None nothing."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 1, {"crf": "10"}, width=SIDE, height=SIDE)
        for cell in cells:
            grid = np.full((8, 8, 3), 90, np.uint8)
            if cell is not None:
                grid[divmod(cell, 8)] = 255, 0, 0
            frame = av.VideoFrame.from_ndarray(grid.repeat(16, 0).repeat(16, 1), "rgb24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return aged(path)


def cells_by_second(store):
    objects = Objects(store.refresh().table())
    return [
        None if objects.found_in[row] < 0 else (objects.boxes[found, :2] @ [8, 64]).round().tolist()
        for row in range(len(objects.samples))
        for found in objects.of(np.array([row]))[:1]
    ]


@pytest.fixture
def bright(tmp_path):
    return write_bright_detector(tmp_path / "bright.onnx")


@pytest.fixture
def lights(tmp_path, tiny, any_store):
    store = open_store(any_store, create=True)
    write_lights(tmp_path / "a.mp4", [9, 9, 9, None, None, 30])
    write_lights(tmp_path / "b.mp4", [63, 0])
    store.ingest([tmp_path / "a.mp4", tmp_path / "b.mp4"], embedder=tiny)
    return store


on_disk = pytest.mark.parametrize("any_store", ["disk"], indirect=True)
CELLS = [[9], [9], [9], [], [], [30], [63], [0]]


def test_boxes_land_on_their_objects_and_an_unchanged_frame_is_not_detected_again(lights, bright):
    done = lights.detect(detector=bright)
    assert (done.frames, done.objects, done.unchanged, done.failed) == (5, 4, 3, [])
    assert cells_by_second(lights) == CELLS
    again = lights.detect()
    assert (again.detector, again.frames, again.skipped) == (str(bright), 0, 8)


@on_disk
def test_filters_narrow_it_and_the_command_goes_on_with_the_stores_detector(lights, bright):
    assert lights.detect(detector=bright, source="b.mp4").frames == 2
    assert cells_by_second(lights) == [None] * 6 + CELLS[6:]
    done = result_of("detect", "--store", lights.url)
    assert (done["frames"], done["objects"]) == (3, 2)
    assert (lights.refresh().status().detected, lights.status().objects) == (5, 4)


@on_disk
def test_a_detector_that_was_trained_again_replaces_its_objects(lights, bright):
    lights.detect(detector=bright)
    assert lights.detect(detector=bright).frames == 0
    found = np.zeros((5, 20))
    found[:, 0] = 12, 4, 8, 8, 0.9
    write_constant_detector(bright, found, task="detect", names={0: "Cone"})
    assert lights.detect(detector=bright).frames == 5
    assert cells_by_second(lights) == [[1]] * 8
    assert {segment.classes for segment in lights.snapshot.object_segments} == {("cone",)}


@on_disk
def test_a_file_that_is_gone_fails_alone_and_its_saved_stills_still_serve(lights, bright, tmp_path):
    lights.select(2, source="b.mp4")
    lights.export(tmp_path / "picks")
    (tmp_path / "a.mp4").unlink()
    (tmp_path / "b.mp4").unlink()
    (failure,) = lights.detect(detector=bright).failed
    assert failure.source.endswith("a.mp4") and "gone" in failure.reason
    assert cells_by_second(lights) == [None] * 6 + CELLS[6:]


@on_disk
def test_objects_outside_a_cameras_crop_do_not_count(lights, bright, tmp_path):
    lights.detect(detector=bright)
    lights.ingest(tmp_path / "b.mp4", crop="0,0.5,1,0.5")
    assert cells_by_second(lights) == [*CELLS[:7], []]


def test_objects_do_not_move_to_other_frames_when_a_raw_stream_gets_another_rate(
    tmp_path, store, tiny, bright
):
    store = open_store(store, create=True)
    store.ingest(raw := write_lights(tmp_path / "raw.h264", [1, 2, 3, 4]), embedder=tiny)
    store.detect(detector=bright)
    store.ingest(raw, source_fps=2)
    assert cells_by_second(store) == [None, None]
    store.detect()
    assert cells_by_second(store) == [[1], [3]]


def test_forget_takes_a_sources_objects_out_of_every_file(lights, bright, tmp_path):
    lights.detect(detector=bright)
    objects = Objects(lights.table())
    rows = [row.tobytes() for row in np.asarray(objects.features)]
    lights.forget(tmp_path / "a.mp4")
    files = b"".join(lights.folder.read(at.name) for at in lights.folder.entries("objects"))
    assert [row in files for row in rows] == [False, False, True, True]
    assert cells_by_second(lights) == CELLS[6:]
    assert lights.check().problems == []


@on_disk
def test_objects_of_a_source_that_was_forgotten_meanwhile_are_not_stored(
    lights, bright, tmp_path, monkeypatch
):
    def find_then_forget(*args, find=detection.find_objects, **options):
        found = find(*args, **options)
        open_store(lights.url).forget(tmp_path / "a.mp4")
        return found

    monkeypatch.setattr(detection, "find_objects", find_then_forget)
    with pytest.raises(StorageError, match="forgotten"):
        lights.detect(detector=bright)
    assert list(lights.folder.entries("objects")) == []


@on_disk
def test_compact_merges_object_segments_and_keeps_each_frames_newest(lights, bright, tmp_path):
    lights.detect(detector=bright, source="a.mp4")
    file = tmp_path / "mine.csv"
    file.write_text("video,time,class,score,xmin,ymin,xmax,ymax\na.mp4,5,bus,0.9,32,0,48,16\n")
    lights.detect(predictions=file)
    lights.detect()
    wanted = [*CELLS[:5], [2], *CELLS[6:]]
    assert (cells_by_second(lights), len(lights.snapshot.object_segments)) == (wanted, 3)
    lights.compact(grace=0)
    assert (cells_by_second(lights), len(lights.snapshot.object_segments)) == (wanted, 2)
    assert len({at.name.split("/")[1] for at in lights.folder.entries("objects")}) == 2


@on_disk
def test_damaged_objects_are_named_and_after_a_repair_found_again(lights, bright, tmp_path):
    lights.detect(detector=bright)
    (chunk,) = (tmp_path / "store").glob("objects/*/features/c/0/0")
    chunk.write_bytes(b"\1" + chunk.read_bytes()[1:])
    with pytest.raises(DamageError, match="checksum"):
        lights.select(2, target="boxes")
    (problem,) = lights.check().problems
    assert "detect" in problem.remedy
    assert lights.check(repair=True).problems == []
    lights.detect(detector=bright)
    assert cells_by_second(lights) == CELLS


@on_disk
def test_wrong_calls_get_one_line(lights, bright, tmp_path):
    file = tmp_path / "other.csv"
    file.write_text("video,time,class,score,xmin,ymin,xmax,ymax\nz.mp4,5,bus,0.9,32,0,48,16\n")
    done = call("detect", "--predictions", file, "--store", lights.url)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert "no source is called 'z.mp4'" in done.stderr
    with pytest.raises(BadValueError, match="not both"):
        lights.detect(detector=bright, predictions=file)
    with pytest.raises(BadValueError, match="no video or image"):
        open_store(tmp_path / "empty", create=True).detect()


def test_a_round_detects_on_a_shortlist_once_and_the_next_round_on_another(
    tmp_path, tiny, store, bright
):
    rng, store = np.random.default_rng(0), open_store(store, create=True)
    write_lights(tmp_path / "long.mp4", (rng.integers(1, 64, 330).cumsum() % 64).tolist())
    Image.linear_gradient("L").resize((8, 8)).save(tmp_path / "first.png")
    store.ingest([tmp_path / "long.mp4", aged(tmp_path / "first.png")], embedder=tiny)
    store.detect(detector=bright, source="first.png")

    trial = store.select(12, target="boxes", dry_run=True)
    assert store.refresh().status().detected == 120
    assert store.select(12, target="boxes").samples == trial.samples
    assert store.status().detected == 120
    assert {pick.reason for pick in trial.samples} == {"a likely red, of which none is labelled"}
    store.select(12, target="boxes")
    assert store.status().detected == 240
    store.select(3, target="boxes", strategy="random")
    assert store.status().detected <= 243


@on_disk
def test_one_of_the_frames_that_repeat_is_picked_and_frames_with_no_object_come_last(
    lights, bright
):
    lights.detect(detector=bright)
    picks = lights.select(8, target="boxes", keep_junk=True).samples  # with no light, it is black
    firsts = {(pick.source[-5:], pick.time) for pick in picks[:4]}
    assert firsts == {("a.mp4", 0), ("a.mp4", 5), ("b.mp4", 0), ("b.mp4", 1)}
    assert len({pick.id for pick in picks}) == 8
    assert all(pick.reason.startswith("no new object") for pick in picks[4:])


def test_a_pool_with_no_object_is_picked_by_whole_frames(filled, tmp_path):
    store = open_store(filled)
    blind = write_constant_detector(tmp_path / "blind.onnx", np.zeros((5, 20)), names={0: "cone"})
    assert store.detect(detector=blind).objects == 0
    with pytest.raises(BadValueError, match="no object was found"):
        store.select("50boxes", target="boxes")
    picks = store.select(5, target="boxes").samples
    assert [pick.reason.partition(";")[0] for pick in picks] == ["no new object"] * 5
    assert store.export(tmp_path / "out", format="label-studio", classes="cone").guessed == 0
