"""Predicted boxes on their way through a labelling tool: only checked ones come back."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from framesift.errors import BadValueError
from framesift.formats import coco, cvat, label_studio, yolo
from framesift.formats.formats import read_bundle, read_file
from framesift.formats.stills import Still

CAR, BUS = ("car", (0.1, 0.1, 0.2, 0.2)), ("bus", (0.5, 0.5, 0.3, 0.3))
CLASSES = ["car", "bus", "van"]
# Label Studio 1.23.2 wrote this, less its dates and users. Each task but `blank` went in with CAR
# and BUS, and is named after what was then done to it.
EXPORT = Path(__file__).with_name("label_studio_boxes.json")


def still(name, *boxes):
    scores = (0.9, 0.8)[: len(boxes)]
    return Still(name, f"{name}.jpg", name, 0, (640, 360), boxes=boxes, scores=scores)


def label_studio_rows(*names):
    tasks = {Path(task["data"]["source"]).stem: task for task in json.loads(EXPORT.read_text())}
    names = names or list(tasks)
    rows = read_file(json.dumps([tasks[name] for name in names]).encode(), "export.json")
    return {names[row.line - 1]: row for row in rows}


def test_label_studio_gives_back_exactly_what_was_submitted():
    rows = label_studio_rows()
    assert {
        name: [(label, tuple(round(at, 2) for at in area)) for label, area in row.boxes]
        for name, row in rows.items()
        if not row.unchecked
    } == {
        "moved": [("car", (0.2, 0.3, 0.2, 0.2)), BUS],
        "deleted": [CAR],
        "drawn": [CAR, BUS, ("van", (0.1, 0.6, 0.2, 0.3))],
        "reclassed": [CAR, ("van", BUS[1])],
        "accepted": [CAR, BUS],
        "emptied": [],
        "blank": [],
    }
    assert [name for name, row in rows.items() if row.unchecked] == ["copied"]
    assert [name for name, row in rows.items() if row.as_guessed] == ["accepted"]


def test_a_task_that_was_emptied_counts_even_if_no_other_was_submitted():
    rows = label_studio_rows("unopened", "emptied", "skipped", "draft")
    assert {name: row.boxes for name, row in rows.items()} == {"emptied": ()}


def test_predictions_are_written_as_label_studio_keeps_them():
    stills = [still("a", CAR, BUS), still("b")]
    written = label_studio.project(stills, [], CLASSES, "", only_boxes=True)
    boxed, blank = json.loads(written["tasks.json"])
    (accepted,) = json.loads(EXPORT.read_text())[4]["annotations"]
    for ours, theirs in zip(boxed["predictions"][0]["result"], accepted["result"], strict=True):
        assert ours | {"image_rotation": 0, "origin": "prediction"} == theirs
    assert blank.keys() == {"data"}
    controls = [(tag.tag, tag.get("name")) for tag in ElementTree.fromstring(written["config.xml"])]
    assert controls == [("Image", "image"), ("RectangleLabels", "boxes")]


def uploaded(source):
    """Return a task of three images, whose shapes have the source that an upload gives them."""
    stills = [still("a", CAR, BUS), still("b", CAR), still("c")]
    xml = cvat.task(stills, [], CLASSES, only_boxes=True)["annotations.xml"]
    return ElementTree.fromstring(xml.replace(b'source="auto"', f'source="{source}"'.encode()))


def checked(root):
    rows = read_file(ElementTree.tostring(root), "annotations.xml")
    assert not any(row.label or row.fault or (row.unchecked and not row.boxes) for row in rows)
    return {row.video: row.boxes for row in rows if not row.unchecked}


def move(image):
    box = image.find("box")
    edited = "semi-auto" if box.get("source") == "auto" else "manual"
    box.attrib |= {"xtl": "0", "xbr": "128", "source": edited}


def draw(image):
    edges = {"xtl": "0", "ytl": "0", "xbr": "64", "ybr": "36"}
    ElementTree.SubElement(image, "box", edges, label="van", source="manual")


def reclass(image):
    image.find("box").set("label", "van")


def delete_one(image):
    image.remove(image.find("box"))


def delete_all(image):
    for box in image.findall("box"):
        image.remove(box)


def accept(image):
    image.find("tag/attribute[@name='status']").text = "checked"


@pytest.mark.parametrize("source", ["auto", "file"])
@pytest.mark.parametrize(
    ("work", "boxes"),
    [
        (move, (("car", (0, 0.1, 0.2, 0.2)), BUS)),
        (draw, (CAR, BUS, ("van", (0, 0, 0.1, 0.1)))),
        (reclass, (("van", CAR[1]), BUS)),
        (delete_one, (BUS,)),
        (delete_all, ()),
        (accept, (CAR, BUS)),
    ],
)
def test_any_work_on_a_cvat_image_checks_all_its_boxes_and_no_others(source, work, boxes):
    root = uploaded(source)
    assert checked(root) == {}
    work(root.find("image"))
    assert checked(root) == {"a.jpg": boxes}


def test_a_cvat_image_with_no_prediction_is_empty_once_it_is_accepted():
    accept((root := uploaded("file")).find("image[@name='c.jpg']"))
    assert checked(root) == {"c.jpg": ()}


def test_a_cvat_image_without_its_tag_is_empty_only_if_no_image_is_left_unchecked():
    first, *others = (root := uploaded("file")).findall("image")
    first[:] = []
    assert checked(root) == {}
    for image in others:
        accept(image)
    assert checked(root) == {"a.jpg": (), "b.jpg": (CAR,), "c.jpg": ()}


def test_renaming_a_label_of_a_whole_cvat_task_checks_nothing():
    renamed = ElementTree.tostring(uploaded("file"))
    renamed = renamed.replace(b">car<", b">auto<").replace(b'label="car"', b'label="auto"')
    assert checked(ElementTree.fromstring(renamed)) == {}


@pytest.mark.parametrize("writer", [coco, yolo])
def test_a_cvat_task_with_predictions_is_refused_in_a_format_that_hides_the_checks(writer):
    stills = [still("a", CAR)]
    labels = json.loads(cvat.task(stills, [], CLASSES, only_boxes=True)["labels.json"])
    files = writer.dataset({"train": stills}, [label["name"] for label in labels])
    with pytest.raises(BadValueError, match="export the task as 'CVAT for images"):
        read_bundle(files, files.get)
