import json
from pathlib import Path

import pytest
from footage import number_in, write_video
from holding import hold_out
from torchvision.datasets import ImageFolder

from framesift import open_store
from framesift.formats.delimited import csv_bytes
from framesift.tasks.annotate.importing import import_labels, read_rows
from framesift.tasks.export.training_set import export_labelled
from framesift.tasks.ingest.ingest import ingest


@pytest.fixture
def label(filled, tmp_path):
    def give(**labels):
        rows = [(video.replace("_", "-"), name) for video, name in labels.items()]
        (tmp_path / "labels.csv").write_bytes(csv_bytes([("video", "label"), *rows]))
        import_labels(str(tmp_path / "labels.csv"), filled)

    return give


def contents(folder):
    found = ImageFolder(folder)
    return {Path(path).stem: found.classes[number] for path, number in found.samples}


def test_the_training_set_and_the_test_set_never_mix(filled, label, tmp_path):
    label(clip_0="wet", clip_1="dry", clip_2="dry")
    samples = open_store(filled).samples()
    assert export_labelled(filled, str(tmp_path / "train")).exported == 18
    hold_out(filled, samples[0].id)
    label(clip_2="ice")
    assert export_labelled(filled, str(tmp_path / "train")).test_set == 6
    with pytest.raises(ValueError, match="holds a training set"):
        export_labelled(filled, str(tmp_path / "train"), test_set=True)
    export_labelled(filled, str(tmp_path / "test"), test_set=True)
    now = [(sample.id, sample.label) for sample in open_store(filled).samples()]
    assert contents(tmp_path / "train") == dict(now[6:18])
    assert contents(tmp_path / "test") == dict(now[:6])
    assert number_in((tmp_path / f"train/ice/{samples[15].id}.jpg").read_bytes()) == 30


def test_no_label_leads_out_of_the_folder_or_becomes_a_formula(filled, label, tmp_path):
    names = ["../../up", str(tmp_path / "root").lower(), "..", '=1+"2"\n<b>']
    label(**{f"clip_{n}": name for n, name in enumerate(names)})
    result = export_labelled(filled, str(tmp_path / "a/b"))
    stills = set(tmp_path.rglob("*.jpg")) - set(Path(filled).rglob("*.jpg"))
    assert [still.parents[1] for still in stills] == [tmp_path / "a/b"] * 24
    assert len(ImageFolder(tmp_path / "a/b").classes) == 4
    assert {row.label for row in read_rows(result.manifest)} == set(names)
    assert "\"'=1+" in Path(result.manifest).read_text()


@pytest.mark.parametrize("name", ["manifest.csv", "wet/mine.jpg"])
def test_a_folder_with_someones_work_in_it_is_left_alone(filled, label, tmp_path, name):
    label(clip_0="wet")
    export_labelled(filled, str(tmp_path / "out"))
    (tmp_path / "out" / name).write_text("mine")
    with pytest.raises(ValueError, match=name):
        export_labelled(filled, str(tmp_path / "out"))
    assert (tmp_path / "out" / name).read_text() == "mine"


@pytest.mark.parametrize("format", ["coco", "yolo"])
def test_boxes_come_out_again_with_the_test_set_as_a_split(filled, tmp_path, format):
    a, b = (sample.id for sample in open_store(filled).samples()[:12:6])
    for sample, line in [(a, "0 .25 .5 .25 .5"), (b, "0 .5 .5 1 1")]:
        (tmp_path / f"{sample}.txt").write_text(line)
        (tmp_path / "classes.txt").write_text("car")
        assert import_labels(str(tmp_path / f"{sample}.txt"), filled).labelled == 1
    hold_out(filled, b)
    with pytest.raises(ValueError, match="--format coco"):
        export_labelled(filled, str(tmp_path / "out"))
    out = Path(export_labelled(filled, str(tmp_path / "out"), format).folder)
    assert {(p.parent.name, p.stem) for p in out.rglob("*.jpg")} == {("train", a), ("test", b)}
    if format == "coco":
        (box,) = json.loads((out / "annotations/instances_train.json").read_text())["annotations"]
        assert box["bbox"] == [24, 24, 48, 48]
    else:
        line = (out / f"labels/train/{a}.txt").read_text()
        assert line == "0 0.250000 0.500000 0.250000 0.500000\n"


def test_a_frame_whose_source_has_gone_moves_to_its_new_class(tmp_path, store, tiny):
    video = write_video(tmp_path / "in/a.mp4", 2)
    ingest([str(video)], store, embedder=tiny)
    for name in ("wet", "dry"):
        (tmp_path / "labels.csv").write_text(f"video,label\na,{name}")
        import_labels(str(tmp_path / "labels.csv"), store)
        result = export_labelled(store, str(tmp_path / "out"))
        video.unlink(missing_ok=True)
    assert [failure.source for failure in result.failed] == [str(video)]
    stills = sorted((tmp_path / "out").rglob("*.jpg"))
    assert [(s.parent.name, number_in(s.read_bytes())) for s in stills] == [("dry", 0), ("dry", 10)]
    assert not list(Path(store).rglob("*.jpg"))
