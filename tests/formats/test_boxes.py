"""Boxes as tools write them, read from files, folders and zips."""

import json
import shutil
from io import BytesIO

import pytest
import yaml
from PIL import ExifTags, Image

from framesift.errors import BadValueError
from framesift.formats import coco, cvat, label_studio, yolo
from framesift.formats.stills import Still
from framesift.tasks.annotate.label_files import read_rows

CAR = ("car", (0.1, 0.1, 0.2, 0.2))
LINE, DOTA = "0 .2 .2 .2 .2", "64 36 192 36 192 108 64 108"
REFUSAL = r"`detect\(predictions=\.\.\.\)`"


@pytest.fixture
def read(tmp_path):
    """Write files into a folder, and read that, or its zip, or one of the files."""

    def read(files, given=""):
        for name, content in files.items():
            (path := tmp_path / "export" / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        if given == "zip":
            return read_rows(shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export"))
        return read_rows(str(tmp_path / "export" / given))

    return read


def jpeg(size=(640, 360), orientation=1):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.new("RGB", size).save(data := BytesIO(), "JPEG", exif=exif)
    return data.getvalue()


def boxes_by_name(rows):
    return {row.video.rpartition("/")[2]: row.boxes for row in rows if not row.fault}


def coco_file(*annotations, categories=((1, "car"),)):
    car = {"image_id": 0, "category_id": 1, "bbox": [64, 36, 128, 72]}
    return {
        "images": [{"id": 0, "file_name": "a", "width": 640, "height": 360}],
        "annotations": [car | fields for fields in annotations],
        "categories": [{"id": id, "name": name} for id, name in categories],
    }


def cvat_file(meta="", **sources):
    box = '<box label="car" xtl="64" ytl="36" xbr="192" ybr="108" {}/>'
    images = (
        f'<image name="{name}" width="640" height="360">'
        + "".join(box.format(source and f'source="{source}"') for source in shapes)
        + "</image>"
        for name, shapes in sources.items()
    )
    return f"<annotations>{meta}{''.join(images)}</annotations>"


@pytest.mark.parametrize("given", ["", "zip", "a.json"])
@pytest.mark.parametrize(
    "content",
    [
        coco_file({"score": 0.4}),
        coco_file({}, {"score": 1}, {"score": "0.99"}),
        coco_file({"score": 0}),
        coco_file({"score": 1})["annotations"],
    ],
)
def test_coco_with_a_models_scores_is_refused_whole(read, content, given):
    with pytest.raises(BadValueError, match=rf"a\.json.*{REFUSAL}"):
        read({"a.json": content}, given)


@pytest.mark.parametrize("score", [None, 1, 1.0, "1"])
def test_a_null_score_or_a_constant_one_is_ground_truth(read, score):
    assert boxes_by_name(read({"a.json": coco_file({"score": score}, {})})) == {"a": (CAR, CAR)}


@pytest.mark.parametrize("given", ["", "zip", "labels/b.txt"])
@pytest.mark.parametrize(
    "line",
    [
        f"{LINE} .43",
        f"{LINE} .43 17",
        "7 .2 .2 .2 .2 .43",
        "0 .1 .1 .3 .1 .3 .3 .1 .3 .43",
        "0 .1 .1 .3 .1 .3 .3 4.3e-1",
        f"{DOTA} car 0.43",
    ],
)
def test_yolo_with_a_confidence_on_any_line_is_refused_whole(read, line, given):
    files = {"classes.txt": "car", "labels/a.txt": "", "labels/b.txt": f"{LINE}\n0 .5\n{line}"}
    with pytest.raises(BadValueError, match=rf"b\.txt.*{REFUSAL}"):
        read(files, given)


def test_a_coco_outline_is_a_box_and_a_box_with_no_size_is_nothing(read):
    outline = {"bbox": None, "segmentation": [[64, 36, 192, 36, 192, 108]]}
    (row,) = read({"a.json": coco_file(outline, {"bbox": [0, 0, 0, 0], "segmentation": []})})
    assert (row.label, row.boxes, row.box_classes) == ("", (CAR,), ("car",))


def test_keypoints_and_a_constant_one_are_no_confidence(read):
    assert boxes_by_name(read({"a.txt": f"{LINE} 1.0", "classes.txt": "car"})) == {"a": (CAR,)}
    pose = {"data.yaml": "names: [car]\nkpt_shape: [1, 3]"}
    assert boxes_by_name(read(pose | {"a.txt": f"{LINE} .2 .2 2"})) == {"a": (CAR,)}
    with pytest.raises(BadValueError, match=REFUSAL):
        read({"a.txt": f"{LINE} .2 .2 .9 .43"})


@pytest.mark.parametrize(
    ("sources", "unchecked"),
    [
        (["auto"], True),
        (["file", "auto", ""], True),
        (["auto", "manual"], False),
        (["auto", "semi-auto"], False),
        (["manual", "semi-auto", "file", "consensus", ""], False),
    ],
)
def test_a_models_cvat_shapes_are_a_guess_until_a_person_works_on_their_image(
    read, sources, unchecked
):
    (row,) = read({"a.xml": cvat_file(a=sources)})
    assert (row.boxes, row.unchecked) == ((CAR,) * len(sources), unchecked)


def test_where_a_model_drew_in_cvat_a_blank_image_says_nothing(read):
    assert boxes_by_name(read({"a.xml": cvat_file(a=["auto"], b=[])})) == {"a": (CAR,)}
    mixed = read({"a.xml": cvat_file(a=["auto"], b=[], c=["manual"])})
    assert boxes_by_name(mixed) == {"a": (CAR,), "c": (CAR,)}


@pytest.mark.parametrize("is_flat", [False, True])
def test_label_studio_boxes_that_were_copied_from_a_prediction_are_unchecked(read, is_flat):
    car = {"x": 10, "y": 10, "width": 20, "height": 20, "rectanglelabels": ["car"]}
    point = {"x": 10, "y": 10, "width": 1, "keypointlabels": ["wheel"]}

    def task(name, shapes, lead_time):
        if is_flat:
            return {"image": name, "annotation_id": 1, "lead_time": lead_time, "label": shapes}
        result = [{"from_name": "label", "value": shape} for shape in shapes]
        annotation = {"result": result, "parent_prediction": 4, "lead_time": lead_time}
        return {"data": {"image": name}, "annotations": [annotation]}

    def found(*tasks):
        return [(row.video, row.boxes, row.unchecked) for row in read({"a.json": tasks})]

    copied = task("a", [car], None), task("b", [], None)
    assert found(*copied) == [("a", (CAR,), True)]
    submitted = task("c", [car], 2.5), task("d", [], 2.5), task("e", [point], 2.5)
    assert found(*copied, *submitted)[1:] == [("c", (CAR,), False), ("d", (), False)]


@pytest.mark.parametrize("given", ["", "zip"])
@pytest.mark.parametrize(
    ("folder", "text", "image"),
    [
        ("labelTxt", f"{DOTA} car 0\n", jpeg()),
        ("labelTxt", f"imagesource:camera\r\ngsd:null\r\n{DOTA} Car", jpeg()),
        ("labels", f"{DOTA} car 2", jpeg((360, 640), orientation=6)),
    ],
    ids=["plain", "with a header", "turned by EXIF"],
)
def test_dota_text_is_in_pixels_of_its_image(read, folder, text, image, given):
    files = {"train/images/a.jpg": image, f"train/{folder}/a.txt": text}
    files |= {"valid/images/a.jpg": jpeg((64, 36)), "data.yaml": "names: [bus, car]"}
    (row,) = read(files, given)
    assert (row.boxes, row.box_classes) == ((CAR,), ("bus", "car"))


@pytest.mark.parametrize(
    "files",
    [
        {"labels/b.txt": "car at the gate"},
        {"labels/b.txt": b"\x81\x8d\x00\xd8\x90"},
        {"labels/b.txt": bytes(40)},
        {"labels/b.TXT": "0 64 36 128 72"},
        {"labels/b.jpg.txt": "0,.2,.2,.2,.2"},
        {"images/b.txt": "car .2 .2 .2 .2"},
        {"boxes/B.txt": "car .2 .2 .2 .2"},
        {"Annotations/b.xml": "<annotation/>"},
        {"labelTxt/b.txt": f"{DOTA} car 0"},  # and its image is damaged
    ],
    ids=lambda files: next(iter(files)),
)
def test_an_image_whose_boxes_cannot_be_read_is_not_empty(read, files):
    images = {f"images/{name}.jpg": b"" for name in "abc"}
    rows = read(images | files | {"labels/a.txt": LINE, "classes.txt": "car"})
    assert boxes_by_name(rows) == {"a": (CAR,), "c": ()}


def test_images_of_a_subset_with_no_readable_text_file_are_not_empty(read):
    files = {f"{subset}/images/{subset}-2.jpg": b"" for subset in ("train", "valid", "test")}
    files |= {"train/labels/a.txt": LINE, "valid/labels/b.txt": "0 64 36 128 72"}
    assert boxes_by_name(read(files | {"classes.txt": "car"})) == {"a": (CAR,), "train-2": ()}


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        ({"classes.txt": "Car\nvan\nbus\ntram\n"}, ("car", "van", "bus", "tram")),
        ({"data.yaml": "names: {2: bus, 0: car}"}, ("car", "1", "bus")),
        ({"data.yaml": "names: [car, Car, bus]"}, ("car", "1", "bus")),
        ({}, ("0", "1", "2")),
    ],
)
def test_yolo_classes_keep_their_numbers(read, names, classes):
    first, second = read(names | {"labels/a.txt": "2 .2 .2 .2 .2", "labels/b.txt": ""})
    assert (first.boxes[0][0], first.box_classes) == (classes[2], classes)
    assert first.box_classes is second.box_classes


def test_a_huge_class_number_makes_no_huge_list(read):
    good, bad = read({"labels/a.txt": LINE, "labels/b.txt": "4000000000 .2 .2 .2 .2"})
    assert (good.box_classes, "no class 4000000000" in bad.fault) == (("0",), True)
    with pytest.raises(BadValueError, match=r"data\.yaml.*number"):
        read({"data.yaml": "names: {4000000000: car}"})


def test_coco_declares_its_categories_by_id_but_for_those_of_whole_images(read):
    categories = ("10", "bus"), (1, "Car"), (3, "wet"), (2, "van")
    content = coco_file({}, {"category_id": 3, "bbox": None}, categories=categories)
    assert [row.box_classes for row in read({"a.json": content})] == [(), ("car", "van", "bus")]


@pytest.mark.parametrize("level", ["task", "job", "project"])
def test_cvat_declares_the_labels_that_can_be_shapes(read, level):
    labels = (
        "<label><name>Van</name><type>polygon</type></label>"
        "<label><name>wet</name><type>tag</type></label>"
        "<label><name>wheel</name><type>points</type><parent>pose</parent></label>"
        "<label><name>car</name><type>any</type></label><label><name>bus</name></label>"
    )
    meta = f"<meta><{level}><labels>{labels}</labels></{level}></meta>"
    rows = read({"a.xml": cvat_file(meta, a=["manual"], b=[])})
    assert [row.box_classes for row in rows] == [("van", "car", "bus")] * 2


@pytest.mark.parametrize("writer", [coco, yolo])
def test_a_data_set_numbers_the_classes_as_given(read, writer):
    still = Still("a", "images/train/a.jpg", "a.jpg", 0, (640, 360), boxes=(CAR,))
    (row,) = read(writer.dataset({"train": [still]}, ["van", "car", "bus"]))
    assert (row.boxes, row.box_classes) == ((CAR,), ("van", "car", "bus"))


def test_coco_numbers_from_one_and_yolo_never_validates_on_the_test_set():
    written = coco.dataset({"train": []}, ["van"])["annotations/instances_train.json"]
    assert json.loads(written)["categories"] == [{"id": 1, "name": "van"}]
    usual = {"train": "images/train", "val": "images/val", "names": {0: "van"}}
    for subsets, more in ({"train": []}, {}), ({"train": [], "test": []}, {"test": "images/test"}):
        assert yaml.safe_load(yolo.dataset(subsets, ["van"])["data.yaml"]) == usual | more


def test_the_tools_offer_classes_in_the_order_given():
    classes = ["wet", "dry"], ["van", "car"]
    labels = json.loads(cvat.task([], *classes)["labels.json"])
    assert [label["name"] for label in labels] == ["van", "car", "wet", "dry", "new class"]
    config = label_studio.project([], *classes, "")["config.xml"]
    assert config.index(b"wet") < config.index(b"dry") < config.index(b"van") < config.index(b"car")
