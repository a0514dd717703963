import json
import shutil
import tracemalloc
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest
from footage import aged, picture, write_video
from PIL import Image

from framesift import open_store
from framesift.storage.records import BOXES, Annotation
from framesift.tasks.annotate.importing import import_labels
from framesift.tasks.annotate.label_files import read_rows


@pytest.fixture
def label(tmp_path, store):
    def give(*lines):
        (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
        return open_store(store).label(tmp_path / "labels.csv", replace=True)

    return give


def first_clip(store):
    return [sample.label for sample in open_store(store).samples()[:6]]


def test_the_narrowest_label_wins_and_then_the_newest(filled, label):
    label("id,label", f"{open_store(filled).samples()[2].id},bus")
    label("video,label,start,end", "clip-0.mp4,car,1,0:04")
    assert label("video,label", "clip-0.mp4,wet").labelled == 6
    assert first_clip(filled) == ["wet", "car", "bus", "car", "wet", "wet"]
    label("video,label,time", "CLIP-0,dry,", "clip-0.mp4,van,5")
    assert first_clip(filled) == ["dry", "car", "bus", "car", "dry", "van"]
    open_store(filled).label(undo=True)
    assert first_clip(filled) == ["wet", "car", "bus", "car", "wet", "wet"]


def test_importing_a_file_again_adds_no_record(filled, label):
    for _ in range(2):
        assert label("video,label", "clip-0.mp4,wet").labelled == 6
    assert len(open_store(filled).snapshot[Annotation].find()) == 1


def test_rows_that_fit_nothing_or_contradict_are_reported_and_the_rest_kept(filled, label):
    result = label(
        "id,video,label,start,end",
        "1,clip-0.mp4,wet",
        "0123456789abcdef-00000000,clip-0.mp4,car",
        ",clip-9.mp4,wet",
        ",clip-1.mp4,wet",
        ",clip-1.mp4,dry",
        ",clip-2.mp4,car,0,3",
        ",clip-2.mp4,bus,2,5",
        ",clip-3.mp4,car,soon,3",
        ",clip-3.mp4,car,4,3",
        ",clip-3.mp4,car,60,70",
    )
    assert [row.row for row in result.unmatched] == list(range(3, 12))
    assert [sample.label for sample in open_store(filled).samples()] == ["wet"] * 6 + [None] * 42


def test_a_name_that_fits_two_sources_needs_its_folder(tmp_path, store, tiny, label):
    north = write_video(tmp_path / "in/north/0800.mp4", 1, scene=1)
    write_video(tmp_path / "in/south/0800.mp4", 1, scene=2)
    aged(shutil.copy(north, tmp_path / "in/second-name.mp4"))
    open_store(store, create=True).ingest(tmp_path / "in", embedder=tiny)
    result = label("video,label", "0800.mp4,a", r"south\0800.mp4,b", "second-name.mp4,c")
    assert [(row.row, "fits 2 sources" in row.reason) for row in result.unmatched] == [(2, True)]
    assert [sample.label for sample in open_store(store).samples()] == ["c", "b"]


def ids(store):
    return [sample.id for sample in open_store(store).samples()]


def test_a_spreadsheets_file_gives_what_the_clean_one_does(filled, tmp_path):
    text = (
        "\ufeffTraffic count\r\n\r\nVideo;Label\r\nclip-0.mp4; Heavy\r\nclip-1.mp4;light\r\n;\r\n"
    )
    (tmp_path / "saved.csv").write_bytes(text.encode())
    assert open_store(filled).label(tmp_path / "saved.csv").unmatched == []
    labels = [sample.label for sample in open_store(filled).samples()]
    assert labels == ["heavy"] * 6 + ["light"] * 6 + [None] * 36


def test_label_studio_is_matched_by_the_id_in_the_data_or_in_an_uploads_name(filled, label):
    def task(data, *choices, **fields):
        made = [{"result": [{"value": {"choices": [one]}}], **fields} for one in choices]
        return {"data": data, "annotations": made}

    def upload(name):
        return {"image": f"/data/upload/1/0a1b2c3d-{name}"}

    a, b, c, d = ids(filled)[:4]
    tasks = [
        task(upload(f"{b}.jpg"), "Bus"),
        task(upload("renamed.jpg") | {"sample_id": a}, "car"),
        task(upload(f"{c}.jpg"), "car", was_cancelled=True),
        task(upload(f"{d}.jpg"), "car", "bus"),
        task(upload("0123456789abcdef-00000000.jpg"), "car"),
        task({"video": "/data/upload/1/0a1b2c3d-clip-7.mp4"}, "wet"),
    ]
    result = label(json.dumps(tasks))
    assert first_clip(filled) == ["car", "bus", None, None, None, None]
    assert (result.labelled, [row.row for row in result.unmatched]) == (8, [4, 4, 5])
    assert result.unmatched[2].reason == "task 5: no sample has the id 0123456789abcdef-00000000"


def test_cvats_zip_is_matched_by_name_and_never_by_position(filled, tmp_path):
    a, b, c = ids(filled)[:3]
    names = [(f"job/{c}.jpg", "bus"), (f"{a}.jpg", "car"), ("frame_000001", "van")]
    images = "".join(
        f'<image id="{n}" name="{name}"><tag label="{tag}" source="manual"/></image>'
        for n, (name, tag) in enumerate(names)
    )
    with ZipFile(tmp_path / "job.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("annotations.xml", f"<annotations>{images}</annotations>")
        archive.writestr("__MACOSX/._annotations.xml", b"\0\x81")
        archive.writestr(f"../../{b}.jpg", b"")
    result = open_store(filled).label(tmp_path / "job.zip")
    assert first_clip(filled) == ["car", None, "bus", None, None, None]
    assert [row.row for row in result.unmatched] == [3]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["job.zip", "store"]


@pytest.mark.parametrize("given", ["yolo", "yolo/data.yaml", "yolo.zip", "coco.json"])
def test_frames_with_boxes_leave_the_pool_and_keep_them(filled, tmp_path, given):
    a, b = ids(filled)[:2]
    (tmp_path / "yolo/labels").mkdir(parents=True)
    (tmp_path / "yolo/data.yaml").write_text("names: [bus, Car]")
    (tmp_path / f"yolo/labels/{a}.txt").write_text("1 0.25 0.4 0.3 0.4\n")
    (tmp_path / f"yolo/labels/{b}.txt").write_text("")
    shutil.make_archive(tmp_path / "yolo", "zip", tmp_path, "yolo")
    size = {"width": 200, "height": 100}
    coco = {
        "images": [{"id": n, "file_name": f"{id}.jpg"} | size for n, id in enumerate([b, a])],
        "annotations": [{"image_id": 1, "category_id": 5, "bbox": [20, 20, 60, 40]}],
        "categories": [{"id": 5, "name": "Car"}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    result = open_store(filled).label(tmp_path / given)
    assert (result.labelled, result.boxes, result.unmatched) == (2, 1, [])
    assert open_store(filled).table(BOXES).boxes == {0: (("car", (0.1, 0.2, 0.3, 0.4)),), 1: ()}
    offered = {pick.id for pick in open_store(filled).select(99, strategy="random").samples}
    assert offered == set(ids(filled)[2:])


def test_with_only_new_a_file_that_comes_again_undoes_no_correction(filled, label, tmp_path):
    label("video,label", "clip-0.mp4,dry")
    (tmp_path / "old.csv").write_text("video,label\nclip-0.mp4,wet\nclip-1.mp4,wet")
    import_labels(
        open_store(filled).journal, read_rows(str(tmp_path / "old.csv")), "", only_new=True
    )
    assert [sample.label for sample in open_store(filled).samples()[:12:6]] == ["dry", "wet"]


@pytest.mark.parametrize(
    ("method", "claimed", "message"),
    [(ZIP_DEFLATED, 2**31, "256 MiB"), (ZIP_DEFLATED, 9, "damaged"), (ZIP_BZIP2, 9, "compression")],
)
def test_a_zip_that_unpacks_to_far_more_is_refused_in_little_memory(
    tmp_path, method, claimed, message
):
    with ZipFile(tmp_path / "job.zip", "w", method) as archive:
        archive.writestr("annotations.xml", bytes(2**24))
        archive.filelist[0].file_size = claimed
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            read_rows(str(tmp_path / "job.zip"))
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


def test_images_are_matched_by_their_file_names_and_leave_the_pool(tmp_path, store, tiny, label):
    (tmp_path / "in").mkdir()
    for scene, name in enumerate(["a.png", "b c.png", "d.png"]):
        Image.fromarray(picture(0, scene)).save(tmp_path / "in" / name)
        aged(tmp_path / "in" / name)
    open_store(store, create=True).ingest(tmp_path / "in", embedder=tiny)
    label("image,label", "A.PNG,wet")
    box = {"x": 10, "y": 20, "width": 30, "height": 40, "rectanglelabels": ["car"]}
    label(json.dumps([{"image": "/data/upload/1/0a1b2c3d-b_c.png", "label": [box]}]))
    assert first_clip(store) == ["wet", None, None]
    assert list(open_store(store).table(BOXES).boxes) == [1]
    picks = open_store(store).select(3, target="classes").samples
    assert sorted(pick.id for pick in picks) == sorted(ids(store)[1:])
