import csv
import json
from io import StringIO

import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift.formats import coco, cvat, formats, label_studio, yolo
from framesift.formats.class_folders import class_folder
from framesift.formats.formats import read_bundle, read_file
from framesift.formats.rows import class_name
from framesift.formats.stills import Still

CAR = ("car", (0.1, 0.2, 0.3, 0.4))
RECTANGLE = {"x": 10, "y": 20, "width": 30, "height": 40, "rotation": 0, "rectanglelabels": ["Car"]}
NAMES = st.text("<>&=$\"'\n,;:#-[{/\\.ü1no ", min_size=1).map(class_name).filter(bool)


def read(content, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return read_file(text.encode(), "export", **options)


def bundle(files):
    return read_bundle(files, lambda name: files[name])


def annotation(*values, control="traffic", **fields):
    results = [{"from_name": control, "to_name": "image", "value": value} for value in values]
    return {"result": results, "was_cancelled": False, "lead_time": 2.5} | fields


def task(name, *annotations, **data):
    return {"id": 7, "data": {"image": name} | data, "annotations": list(annotations)}


def flat(name, **cells):
    return {"image": name, "id": 7, "annotator": 1, "annotation_id": 3, "lead_time": 2.5} | cells


def as_csv(records):
    keys = sorted({key for record in records for key in record})
    writer = csv.DictWriter(text := StringIO(), keys, quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    for record in records:
        cells = record.items()
        writer.writerow({k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in cells})
    return text.getvalue()


def said(rows):
    return [(row.video, row.label if row.boxes is None else row.boxes) for row in rows]


def test_label_studio_gives_what_people_submitted_and_nothing_else():
    heavy, light = {"choices": ["Heavy"]}, {"choices": ["light"]}
    rows = read(
        [
            task("a", annotation(light, was_cancelled=True), annotation(heavy)),
            task("b") | {"predictions": [annotation(heavy)], "drafts": [annotation(heavy)]},
            task("c", annotation(heavy), annotation(light, ground_truth=True)),
            task("d", annotation({"text": ["blurred"]}, control="notes")),
            task("e", annotation()),
            task("/data/local-files/?d=S%C3%BCd/f.jpg", annotation(light)),
        ]
    )
    assert said(rows) == [("a", "heavy"), ("c", "light"), ("Süd/f.jpg", "light")]


@pytest.mark.parametrize("form", [json.dumps, as_csv])
def test_in_the_flat_formats_the_column_is_named_after_the_control(form):
    records = [
        flat("a", traffic="Heavy", time=3),
        flat("b", annotation_id=None),
        flat("c", traffic={"choices": ["wet", "dark"]}),
    ]
    assert said(read(form(records))) == [("a", "heavy"), ("c", "wet"), ("c", "dark")]


@pytest.mark.parametrize("form", [json.dumps, as_csv])
def test_a_column_beside_boxes_is_a_class_only_if_the_user_says_so(form):
    content = form([flat("a", camera="north", label=[RECTANGLE])])
    with pytest.raises(ValueError, match="`field=`"):
        read(content)
    assert said(read(content, field="label")) == [("a", (CAR,))]
    assert said(read(content, field="camera")) == [("a", "north"), ("a", (CAR,))]


@pytest.mark.parametrize("form", [json.dumps, as_csv])
def test_of_two_controls_the_user_chooses(form):
    content = form([flat("a", traffic="heavy", weather="wet")])
    with pytest.raises(ValueError, match=r"'traffic', 'weather'.*`field=`"):
        read(content)
    assert said(read(content, field="Weather")) == [("a", "wet")]


def test_a_typed_class_overrules_the_pre_label_and_a_copied_one_is_unchecked():
    guess = {"choices": ["heavy"]}
    typed = annotation(guess, control="label")
    typed["result"] += annotation({"text": ["Snow"]}, control="new_label")["result"]
    copied = annotation(guess, control="label", parent_prediction=4, lead_time=None)
    seen = annotation(guess, control="label", parent_prediction=4)
    nested = [task("a", one, guess="heavy") for one in (typed, copied, seen)]
    records = [
        flat("a", guess="heavy", label="heavy", **cells)
        for cells in ({"new_label": "Snow"}, {"lead_time": None}, {})
    ]
    for content in (nested, records, as_csv(records)):
        rows = [(row.label, row.unchecked) for row in read(content)]
        assert rows == [("snow", False), ("heavy", True), ("heavy", False)]


def test_label_studios_ranges_in_seconds_are_read_and_those_in_frames_reported():
    in_seconds = annotation({"start": 1.5, "end": 3, "labels": ["Jam"]})
    in_frames = annotation({"ranges": [{"start": 3, "end": 9}], "timelinelabels": ["jam"]})
    first, second = read([task("a.mp4", in_seconds), task("b.mp4", in_frames)])
    assert (first.label, first.start, first.end) == ("jam", "1.5", "3")
    assert "frames" in second.fault
    (third,) = read([{"video": "c#1?.mp4", "start": 0, "end": 2, "label": "jam"}])
    assert (third.video, third.start, third.end) == ("c#1?.mp4", "0", "2")


def xml(*images):
    listed = "".join(f'<image name="{n}" width="200" height="100">{m}</image>' for n, m in images)
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{listed}</annotations>'


def test_an_unmarked_image_is_empty_in_a_job_of_boxes_and_missed_in_a_job_of_tags():
    box = '<box label="Car" xtl="20" ytl="20" xbr="80" ybr="60"/>'
    assert said(read(xml(("a", box), ("b", "")))) == [("a", (CAR,)), ("b", ())]
    assert said(read(xml(("a", '<tag label="Wet"/>'), ("b", "")))) == [("a", "wet")]


def test_other_shapes_are_kept_as_the_upright_box_around_them():
    shapes = [
        '<polygon label="car" points="20,30;80,20;50,60"/>',
        '<box label="car" xtl="30" ytl="10" xbr="70" ybr="70" rotation="90"/>',
        '<ellipse label="car" cx="50" cy="40" rx="30" ry="20"/>',
        '<mask label="car" left="20" top="20" width="60" height="40" rle="0, 2400"/>',
    ]
    assert read(xml(("a", "".join(shapes))))[0].boxes == (CAR,) * 4
    turned = RECTANGLE | {"x": 40, "width": 20, "height": 60, "rotation": 90}
    turned |= {"original_width": 200, "original_height": 100}
    outline = {"points": [[10, 30], [40, 20], [20, 60]], "polygonlabels": ["car"]}
    assert read([task("a", annotation(turned, outline))])[0].boxes == (CAR,) * 2
    polygon = {"a.txt": b"0 .1 .3 .4 .2 .2 .6", "classes.txt": b"car"}
    pose = {"a.txt": b"0 .25 .4 .3 .4 .9 .9", "data.yaml": b"names: [car]\nkpt_shape: [1, 2]"}
    assert said(bundle(polygon)) == said(bundle(pose)) == [("a", (CAR,))]


@pytest.mark.parametrize(
    ("tag", "expected"),
    [
        ('label="wet" source="file"><attribute name="status">guess: wet</attribute>', ("wet", 1)),
        ('label="wet" source="file"><attribute name="status">checked</attribute>', ("wet", 0)),
        ('label="dry" source="file"><attribute name="status">guess: wet</attribute>', ("dry", 0)),
        ('label="wet" source="file">', ("wet", 1)),
        ('label="wet" source="manual">', ("wet", 0)),
        ('label="new class" source="manual"><attribute name="name">Ice</attribute>', ("ice", 0)),
    ],
)
def test_a_cvat_tag_is_a_pre_label_until_someone_checks_or_changes_it(tag, expected):
    (row,) = read(xml(("a", f"<tag {tag}</tag>")))
    assert (row.label, row.unchecked) == expected


def test_one_bad_image_is_reported_and_the_others_are_read():
    rows = read(xml(("a", '<box label="car" xtl="1"/>'), ("b", '<tag label="wet"/>')))
    assert [(row.fault, row.label) for row in rows] == [("it lacks 'ytl'", ""), ("", "wet")]
    lines = ["0 .5 .5 .1", "0 50 50 10 10", "4 .5 .5 .1 .1", "0 .5 .5 nan .1", "car .5"]
    files = {f"labels/{n}.txt": line.encode() for n, line in enumerate([*lines, "0 .25 .4 .3 .4"])}
    rows = bundle(files | {"obj.names": b"car\n"})
    assert [bool(row.fault) for row in rows] == [True] * 5 + [False]


def test_yolo_takes_an_image_with_no_text_file_as_empty_only_under_images():
    files = {"labels/a.txt": b"0 .25 .4 .3 .4\r\n", "images/a.jpg": b"", "images/b.PNG": b""}
    files |= {"c.jpg": b"", "train.txt": b"images/a.jpg", "README.txt": b"2 classes"}
    rows = bundle(files | {"data.yaml": b"names:\n  0: car\n  1: no"})
    assert said(rows) == [("labels/a", (CAR,)), ("labels/b", ())]


@given(NAMES, NAMES)
def test_any_name_comes_back_the_same_from_each_format(label, name):
    boxes = ((name, CAR[1]),)
    still = Still("a", "images/train/a.jpg", "=1", 0, (200, 100), (label, 0.5), boxes=boxes)
    for writer in (coco, yolo):
        assert [row.boxes for row in bundle(writer.dataset({"train": [still]}, [name]))] == [boxes]
    rows = bundle(cvat.task([still], [label], [name]))
    assert [(row.label, row.unchecked) for row in rows if row.label] == [(label, True)]
    tasks = json.loads(label_studio.project([still], [label], [], "")["tasks.json"])
    assert read(tasks) == []
    tasks[0]["annotations"] = tasks[0]["predictions"]
    assert [(row.label, row.guess) for row in read(tasks)] == [(label, label)]


@given(st.lists(NAMES | st.sampled_from(["..", "nul", "ü" * 300, "ü" * 301]), unique=True))
def test_each_class_gets_a_plain_folder_of_its_own(names):
    folders = set(map(class_folder, names))
    assert len(folders) == len(names)
    for folder in folders:
        assert not (folder.startswith(".") or folder == "nul" or set(folder) & set('/\\\n:"<'))
        assert len(folder.encode()) < 255


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><annotations>&b;', "entities"),
        ('<annotations><track id="0"/></annotations>', "CVAT for images"),
        ('<annotations><image name="a">', "cannot be read"),
        ("<View/>", "not a label file"),
        ('[{"data": {', "cannot be read"),
        ('[{"a":' + "[" * 100_000, "cannot be read"),
        ('[{"image_id": 1, "caption": "a car"}]', "not a label file"),
        ('{"images": [], "annotations": [{"image_id": 1}]}', "no image"),
        ("video,frame,label\na.mp4,25,wet", "by time"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("entry", ["[{}", "<a>", "a,b\n", "a,b\r"])
def test_too_many_entries_are_refused_before_they_are_parsed(entry):
    with pytest.raises(ValueError, match="more than 5,000,000 entries"):
        read(entry * (formats.MOST_ENTRIES + 1))
