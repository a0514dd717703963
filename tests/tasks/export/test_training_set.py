import json
from pathlib import Path

import pytest
import yaml
from footage import number_in, write_video
from holding import hold_out
from made_up import annotate
from torchvision.datasets import ImageFolder

from framesift import open_store
from framesift.formats.delimited import csv_bytes
from framesift.tasks.annotate.label_files import read_rows


@pytest.fixture
def label(filled, tmp_path):
    def give(**labels):
        rows = [(video.replace("_", "-"), name) for video, name in labels.items()]
        (tmp_path / "labels.csv").write_bytes(csv_bytes([("video", "label"), *rows]))
        open_store(filled).label(tmp_path / "labels.csv", replace=True)

    return give


def contents(folder):
    found = ImageFolder(folder)
    return {Path(path).stem: found.classes[number] for path, number in found.samples}


def test_the_training_set_and_the_test_set_never_mix(filled, label, tmp_path):
    label(clip_0="wet", clip_1="dry", clip_2="dry")
    samples = open_store(filled).samples()
    assert open_store(filled).export(tmp_path / "train", labelled=True).exported == 18
    hold_out(filled, samples[0].id)
    label(clip_2="ice")
    assert open_store(filled).export(tmp_path / "train", labelled=True).test_set == 6
    with pytest.raises(ValueError, match="holds a training set"):
        open_store(filled).export(tmp_path / "train", labelled=True, test_set=True)
    open_store(filled).export(tmp_path / "test", labelled=True, test_set=True)
    now = [(sample.id, sample.label) for sample in open_store(filled).samples()]
    assert contents(tmp_path / "train") == dict(now[6:18])
    assert contents(tmp_path / "test") == dict(now[:6])
    assert number_in((tmp_path / f"train/ice/{samples[15].id}.jpg").read_bytes()) == 30


def test_no_label_leads_out_of_the_folder_or_becomes_a_formula(filled, label, tmp_path):
    names = ["../../up", str(tmp_path / "root").lower(), "..", '=1+"2"\n<b>']
    label(**{f"clip_{n}": name for n, name in enumerate(names)})
    result = open_store(filled).export(tmp_path / "a/b", labelled=True)
    stills = set(tmp_path.rglob("*.jpg")) - set(Path(filled).rglob("*.jpg"))
    assert [still.parents[1] for still in stills] == [tmp_path / "a/b"] * 24
    assert len(ImageFolder(tmp_path / "a/b").classes) == 4
    assert {row.label for row in read_rows(result.manifest)} == set(names)
    assert "\"'=1+" in Path(result.manifest).read_text()


@pytest.mark.parametrize("name", ["manifest.csv", "wet/mine.jpg"])
def test_a_folder_with_someones_work_in_it_is_left_alone(filled, label, tmp_path, name):
    label(clip_0="wet")
    open_store(filled).export(tmp_path / "out", labelled=True)
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(ValueError, match=name):
        open_store(filled).export(tmp_path / "out", labelled=True)
    assert (tmp_path / "out" / name).read_text() == "mine"


def test_a_still_that_someone_edited_is_never_overwritten(filled, label, tmp_path):
    label(clip_0="wet")
    open_store(filled).export(tmp_path / "out", labelled=True)
    still = next((tmp_path / "out/wet").iterdir())
    still.write_bytes(edited := still.read_bytes()[:-9] + b"retouched")
    label(clip_0="dry")
    with pytest.raises(ValueError, match=still.name):
        open_store(filled).export(tmp_path / "out", labelled=True)
    assert still.read_bytes() == edited


def test_another_stores_export_is_left_alone(filled, label, clips, tiny, tmp_path):
    label(clip_0="wet")
    open_store(filled).export(tmp_path / "out", labelled=True)
    before, other = contents(tmp_path / "out"), open_store(tmp_path / "other", create=True)
    other.ingest(clips / "clip-1.mp4", embedder=tiny)
    other.label({"clip-1.mp4": "dry"})
    with pytest.raises(ValueError, match="another store"):
        other.export(tmp_path / "out", labelled=True)
    assert contents(tmp_path / "out") == before


def test_a_set_that_ultralytics_has_trained_on_can_be_brought_up_to_date(filled, tmp_path):
    store, file = open_store(filled), tmp_path / "boxes.csv"
    file.write_text("video,time,class,xmin,ymin,xmax,ymax\nclip-0.mp4,0,car,2,2,20,20\n")
    store.label(file)
    store.export(tmp_path / "set", labelled=True, format="yolo")
    (cache := tmp_path / "set/labels/train.cache").write_bytes(b"pickled")
    assert store.export(tmp_path / "set", labelled=True, format="yolo").exported == 1
    assert not cache.exists()


def test_yolos_validation_split_shares_no_video_with_training_or_testing(filled, tmp_path):
    opened = open_store(filled)
    samples = opened.samples()
    annotate(opened, {sample.id: (("car", (0, 0, 0.5, 0.5)),) for sample in samples}, "boxes")
    hold_out(filled, samples[0].id)
    result = opened.refresh().export(tmp_path / "out", labelled=True, format="yolo")
    splits = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
    videos = [
        {still.name[:16] for still in (tmp_path / "out" / splits[name]).iterdir()}
        for name in ("train", "val", "test")
    ]
    assert (list(map(len, videos)), len(set().union(*videos))) == ([6, 1, 1], 8)
    assert result.validation == 6


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_boxes_come_out_again_with_the_test_set_as_a_split(filled, tmp_path, format):
    a, b = (sample.id for sample in open_store(filled).samples()[:12:6])
    for sample, line in [(a, "0 .25 .5 .25 .5"), (b, "0 .5 .5 1 1")]:
        (tmp_path / f"{sample}.txt").write_text(line)
        (tmp_path / "classes.txt").write_text("car")
        assert open_store(filled).label(tmp_path / f"{sample}.txt").labelled == 1
    hold_out(filled, b)
    with pytest.raises(ValueError, match='format="coco"'):
        open_store(filled).export(tmp_path / "out", labelled=True)
    out = Path(open_store(filled).export(tmp_path / "out", labelled=True, format=format).folder)
    assert {(p.parent.name, p.stem) for p in out.rglob("*.jpg")} == {("train", a), ("test", b)}
    if format == "coco":
        (box,) = json.loads((out / "annotations/instances_train.json").read_text())["annotations"]
        assert box["bbox"] == [24, 24, 48, 48]
    else:
        line = (out / f"labels/train/{a}.txt").read_text()
        assert line == "0 0.250000 0.500000 0.250000 0.500000\n"


def test_a_frame_whose_source_has_gone_moves_to_its_new_class(tmp_path, store, tiny):
    video = write_video(tmp_path / "in/a.mp4", 2)
    open_store(store, create=True).ingest(video, embedder=tiny)
    for name in ("wet", "dry"):
        (tmp_path / "labels.csv").write_text(f"video,label\na,{name}")
        open_store(store).label(tmp_path / "labels.csv", replace=True)
        result = open_store(store).export(tmp_path / "out", labelled=True)
        video.unlink(missing_ok=True)
    assert [failure.source for failure in result.failed] == [str(video)]
    stills = sorted((tmp_path / "out").rglob("*.jpg"))
    assert [(s.parent.name, number_in(s.read_bytes())) for s in stills] == [("dry", 0), ("dry", 10)]
    assert not list(Path(store).rglob("*.jpg"))
