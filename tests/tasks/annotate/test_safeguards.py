"""No import erases, replaces or makes up a person's label unasked."""

import json

import made_up
import pytest
import yaml
from sources import write_image

from framesift import open_store
from framesift.errors import BadValueError

A, B, C, D = (made_up.sample(0, second) for second in range(4))
DRAWN = {0: (("van", (0.25, 0.25, 0.5, 0.5)),)}


@pytest.fixture
def opened(store):
    opened = made_up.filled(store, [0])
    opened.label({A: "light", B: "heavy"})
    return opened


def labels(opened, **options):
    return [sample.label for sample in opened.samples(**options)[:4]]


@pytest.fixture
def boxed(tmp_path, store, tiny):
    for scene, name in enumerate("ab"):
        write_image(tmp_path / f"in/{name}.png", scene=scene)
    opened = open_store(store, create=True)
    opened.ingest(tmp_path / "in", embedder=tiny)
    opened.label(yolo(tmp_path / "by-people", "car van bus", a="1 .5 .5 .5 .5"))
    return opened


def yolo(folder, names, **lines):
    folder.mkdir()
    (folder / "classes.txt").write_text(names.replace(" ", "\n"))
    for name, line in lines.items():
        (folder / f"{name}.txt").write_text(line)
    return folder


def test_a_models_boxes_are_no_labels(boxed, tmp_path):
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 192, "height": 96}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9], "score": 0.9}],
        "categories": [{"id": 1, "name": "car"}],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    text = yolo(tmp_path / "predicted", "car", a="0 .1 .1 .1 .1 .9", b="")
    for predictions in (tmp_path / "coco.json", text):
        with pytest.raises(BadValueError, match=r"detect\(predictions="):
            boxed.label(predictions, replace=True)
    assert boxed.table("boxes").boxes == DRAWN


def test_silence_erases_no_box_unless_that_is_asked(boxed, tmp_path):
    half_done = yolo(tmp_path / "half-done", "car van bus", a="", b="")
    (note,) = boxed.label(half_done).notes
    assert "keep their boxes" in note and "`replace=`" in note
    assert boxed.table("boxes").boxes == DRAWN | {1: ()}
    assert boxed.label(half_done, replace=True).notes == []
    assert boxed.table("boxes").boxes == {0: (), 1: ()}
    boxed.label(undo=True)
    assert boxed.table("boxes").boxes == DRAWN | {1: ()}


def test_class_numbers_stay(boxed, tmp_path):
    boxed.label(yolo(tmp_path / "later", "ambulance bus car", b="0 .5 .5 1 1\n2 .5 .5 .5 .5"))
    boxed.export(tmp_path / "out", labelled=True, format="yolo")
    names = yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"]
    assert names == dict(enumerate(["car", "van", "bus", "ambulance"]))
    numbers = [
        [line[0] for line in at.read_text().splitlines()] for at in tmp_path.glob("out/labels/*/*")
    ]
    assert sorted(numbers) == [["1"], ["3", "0"]]


def test_a_second_question_is_refused_until_it_has_a_target(opened, tmp_path):
    (tmp_path / "both.csv").write_text(f"id,label,weather\n{A},light,wet\n{C},heavy,dry\n")
    with pytest.raises(BadValueError, match=r"share no class .* `target=`"):
        opened.label(tmp_path / "both.csv", field="weather")
    assert opened.label(tmp_path / "both.csv", field="weather", target="Weather").labelled == 2
    assert labels(opened, target="classes") == ["light", "heavy", None, None]
    assert labels(opened, target="weather") == ["wet", None, "dry", None]
    assert opened.status().targets == {"classes": 2, "weather": 2}


def test_labels_do_not_go_to_the_last_rounds_target_if_they_have_anothers_classes(opened):
    opened.label({A: "wet"}, target="weather")
    opened.select(1, target="weather")
    with pytest.raises(BadValueError, match="some with 'classes': name their `target=`"):
        opened.label({D: "light"})


def test_folder_labels_stay_with_the_target_that_has_their_classes(tmp_path, store, tiny):
    first, opened = write_image(tmp_path / "in/bus/a.png"), open_store(store, create=True)
    opened.ingest(tmp_path / "in", embedder=tiny, folder_labels=True)
    opened.label({first: "wet"}, target="weather")
    write_image(tmp_path / "in/car/b.png", scene=1)
    opened.ingest(tmp_path / "in")
    opened.select(1, target="weather")
    opened.ingest(tmp_path / "in", folder_labels=True)
    assert opened.status().targets == {"classes": 2, "weather": 1}


def test_new_classes_may_go_to_new_frames_and_replace_old_ones_if_asked(opened):
    opened.label({C: "jam"})
    opened.label({A: "empty"}, replace=True)
    assert labels(opened) == ["empty", "heavy", "jam", None]
    assert list(opened.classes().classes) == ["heavy", "light", "jam", "empty"]


@pytest.mark.parametrize(
    ("name", "is_noted"), [("hevy", True), ("haevy", True), ("lights", True), ("jam", False)]
)
def test_a_class_that_is_one_letter_off_is_pointed_out(opened, name, is_noted):
    notes = opened.label({C: name}).notes
    assert [f"{name!r} is one letter off" in note for note in notes] == [True] * is_noted


def test_a_call_with_a_wrong_id_imports_nothing(opened):
    with pytest.raises(BadValueError, match="no sample has the id"):
        opened.label({C: "light", made_up.sample(9, 0): "light"})
    assert labels(opened) == ["light", "heavy", None, None]
