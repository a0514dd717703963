"""A detector's boxes in files: read onto frames, written, and never taken for labels."""

import json
import re
import shutil
from uuid import uuid4

import numpy as np
import pytest
from footage import HEIGHT, WIDTH, picture, write_video
from PIL import Image

from framesift import open_store
from framesift.errors import BadValueError
from framesift.formats.predictions import PREDICTION_FORMATS
from framesift.formats.stills import Still
from framesift.tasks.annotate.predictions import read_predictions

AREA = (0.25, 0.125, 0.5, 0.25)
CORNERS, SIZED, CENTRED = "48,12,144,36", [48, 12, 96, 24], "0.5 0.25 0.5 0.25"
HEADER = "video,time,class,xmin,ymin,xmax,ymax"
CAR = [("car", AREA, 0.75)]
REFUSAL = r"`detect\(predictions=\.\.\.\)`"


@pytest.fixture(scope="module")
def ingested(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("predictions")
    write_video(folder / "in/cam.mp4", 4)
    write_video(folder / "in/uneven.mp4", 4, scene=1, numbers=[*range(12), *range(12, 40, 2)])
    names = ["a.jpg", "b.jpg", "007.jpg", "classes.jpg", "north/1.jpg", "south/1.jpg"]
    for scene, name in enumerate(names):
        (path := folder / "in" / name).parent.mkdir(exist_ok=True)
        Image.fromarray(picture(0, scene)).save(path)
    open_store(folder / "store", create=True).ingest(folder / "in", fps=1, embedder=tiny)
    return folder


@pytest.fixture
def own(ingested, store):
    return open_store(shutil.copytree(ingested / "store", store))


@pytest.fixture
def samples(own):
    """The samples by names such as "cam.mp4@2"."""
    table = own.table()
    return {
        f"{sample.source.rpartition('/in/')[2]}@{sample.time:g}": sample
        for sample in map(table.sample, range(len(table)))
    }


@pytest.fixture
def put(tmp_path):
    def put(files, given=""):
        for name, content in files.items():
            (path := tmp_path / "out" / name).parent.mkdir(parents=True, exist_ok=True)
            data = content if isinstance(content, str | bytes) else json.dumps(content)
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        if given == "zip":
            return shutil.make_archive(tmp_path / "out", "zip", tmp_path / "out")
        return str(tmp_path / "out" / given)

    return put


@pytest.fixture
def read(own, samples):
    """Return the boxes by the samples' names, and the reasons for what was left out."""

    def read(path):
        found = read_predictions(own.snapshot, path)
        names = {sample.id: name for name, sample in samples.items()}
        boxes = {
            names[id]: [
                (found.classes[code], tuple(round(at, 4) for at in area.tolist()), round(score, 4))
                for area, score, code in zip(areas, scores.tolist(), codes, strict=True)
            ]
            for id, (areas, scores, codes) in found.frames.items()
        }
        return boxes, [f"{row.row}: {row.reason}" for row in found.unmatched]

    return read


def result(image_id, **fields):
    return {"image_id": image_id, "category_id": 3, "bbox": SIZED, "score": 0.75} | fields


def listing(*images):
    return {
        "images": [{"id": id, "file_name": name} | size for id, name, size in images],
        "annotations": [],
        "categories": [{"id": 3, "name": "Car"}, {"id": 1, "name": "bus"}],
    }


@pytest.mark.parametrize(
    "table",
    [
        f"{HEADER},score\ncam.mp4,2,Car,{CORNERS},0.75",
        "video,time,label,confidence,x,y,width,height\ncam,0:02,car,75%,48,12,96,24",
        "video,time,class,conf,left,top,w,h\ncam,2,car,.75,.25,.125,.5,.25",
        "video,time,class,conf,x_center,y_center,w,h\ncam,2,car,.75,.5,.25,.5,.25",
        "video;time;class;score;x1;y1;x2;y2\ncam;2,0;car;0,75;48,0;\uff11\uff12,0;144;36",
        f"{HEADER},score,width,height\ncam,2,car,96,24,288,72,.75,384,192",
        f"{HEADER},score,width,height\ncam,2,car,{CORNERS},.75,96,24",
        f"id,{HEADER},score\n17,cam,2,car,{CORNERS},.75",
    ],
)
def test_a_table_gives_the_same_box_in_each_layout(put, read, table):
    assert read(put({"a.csv": table}, "a.csv")) == ({"cam.mp4@2": CAR}, [])


def test_a_frames_rows_need_not_be_together_and_an_empty_one_is_listed(put, read, own, samples):
    rows = f"1,cam,1,van,{CORNERS}", "2,cam,2,,,,,", f"3,cam,1.0,car,{CORNERS}"
    path = put({"a.csv": "\n".join([f"id,{HEADER}", *rows])}, "a.csv")
    assert read(path) == ({"cam.mp4@1": [("van", AREA, 1), ("car", AREA, 1)], "cam.mp4@2": []}, [])
    areas, scores, _ = read_predictions(own.snapshot, path).frames[samples["cam.mp4@2"].id]
    assert (areas.shape, areas.dtype, scores.dtype) == ((0, 4), np.float32, np.float32)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("car,48,12,wide,36,.5", "3: .*'wide' is not a number"),
        ("car,48,12,nan,36,.5", "3: .*not finite"),
        ("car,48,12,20,36,.5", "3: .*negative width"),
        (f"car,{CORNERS},87", "3: .*score 87 is not from 0 to 1"),
        (f"car,{CORNERS},", "3: .*has no score"),
        (f",{CORNERS},.5", "3: .*needs a class"),
        ("car,900,12,990,36,.5", f"2: .*outside the frame, which is {WIDTH} × {HEIGHT}"),
    ],
)
def test_one_bad_box_leaves_out_its_frame_and_no_other(put, read, row, reason):
    good = f"car,{CORNERS},.75"
    table = f"{HEADER},score\ncam,1,{good}\ncam,1,{row}\ncam,2,{good}"
    boxes, (left_out,) = read(put({"a.csv": table}, "a.csv"))
    assert boxes == {"cam.mp4@2": CAR}
    assert re.match(reason, left_out)


def test_one_large_value_does_not_turn_a_table_of_shares_into_pixels(put, read):
    rows = [f"cam,{time},car,.25,.125,{right},.375" for time, right in enumerate([0.75, 75, 0.75])]
    boxes, (left_out,) = read(put({"a.csv": "\n".join([HEADER, *rows])}))
    assert boxes == {f"cam.mp4@{time}": [("car", AREA, 1)] for time in (0, 2)}
    assert "most are in shares" in left_out


def test_a_box_is_clipped_to_its_frame_and_dropped_if_nothing_is_left(put, read):
    table = f"{HEADER}\ncam,1,car,-9,48,96,120\ncam,1,car,192,0,195,9"
    assert read(put({"a.csv": table}))[0] == {"cam.mp4@1": [("car", (0, 0.5, 0.5, 0.5), 1)]}


@pytest.mark.parametrize("given", ["", "zip", "data.yaml"])
@pytest.mark.parametrize(
    ("line", "score"),
    [
        (f"1 {CENTRED} 0.75", 0.75),
        (f"1 {CENTRED} 0.75 1", 0.75),
        (f"1 {CENTRED} 17", 1),
        (f"1.0 {CENTRED}", 1),
        ("1 .25 .125 .75 .125 .5 .375 .75", 0.75),
        ("1 .25 .125 .75 .125 .5 .375 .75 17", 0.75),
    ],
)
def test_yolo_lines_with_and_without_confidence_and_track(put, read, line, score, given):
    files = {"data.yaml": "names: [bus, Car]", "labels/a.txt": line, "labels/b.txt": ""}
    assert read(put(files, given)) == ({"a.jpg@0": [("car", AREA, score)], "b.jpg@0": []}, [])


def test_yolo_classes_with_no_names_are_their_numbers(put, own):
    found = read_predictions(own.snapshot, put({"a.txt": f"2 {CENTRED} .5"}, "a.txt"))
    ((_, _, codes),) = found.frames.values()
    assert (found.classes, codes.tolist()) == (("0", "1", "2"), [2])


def numbered(video, numbers):
    return {f"labels/{video}_{n}.txt": f"0 {CENTRED} {n / 100}" for n in numbers}


def test_yolo_counts_a_videos_frames_from_one(put, read):
    boxes, left_out = read(put(numbered("cam", set(range(1, 41)) - {21}) | numbered("gone", [1])))
    assert boxes == {f"cam.mp4@{time}": [("0", AREA, (10 * time + 1) / 100)] for time in (0, 1, 3)}
    assert ["no source is called" in reason for reason in left_out] == [True]


@pytest.mark.parametrize(
    ("video", "numbers", "cause"),
    [
        ("cam", range(1, 21), "frames 1 to 40, but the files count from 1 to 20.*vid_stride"),
        ("cam", range(40), "count from 0 to 39"),
        ("cam", range(1, 42), "count from 1 to 41"),
        ("uneven", range(1, 27), "rate varies"),
    ],
)
def test_frame_numbers_that_may_mean_other_frames_are_refused(put, read, video, numbers, cause):
    with pytest.raises(BadValueError, match=cause):
        read(put(numbered(video, numbers)))


def test_two_runs_that_disagree_on_a_frame_leave_it_out(put, read):
    files = {f"{run}/{name}.txt": f"car {CENTRED} .75" for run in "xy" for name in "ab"}
    files = {f"labels/{name}": line for name, line in files.items()}
    boxes, left_out = read(put(files | {"labels/y/b.txt": f"car {CENTRED} .5"}))
    assert boxes == {"a.jpg@0": CAR}
    assert ["other boxes" in reason for reason in left_out] == [True, True]


def test_coco_boxes_are_measured_against_the_size_that_the_file_states(put, read):
    content = listing((1, "a.jpg", {"width": 96, "height": 48}), (2, "b.jpg", {}), (3, "z.jpg", {}))
    content["annotations"] = [result(1, bbox=[24, 6, 48, 12])]
    boxes, left_out = read(put({"a.json": content}, "a.json"))
    assert boxes == {"a.jpg@0": CAR, "b.jpg@0": []}
    assert left_out == ["3: image 'z.jpg': no source is called 'z.jpg'"]


def test_a_results_list_names_images_by_stem_name_or_file_name(put, read):
    results = [result("a"), result("b.jpg"), result(7, file_name="007.jpg")]
    boxes, _ = read(put({"results.json": results}, "results.json"))
    assert boxes == {f"{name}.jpg@0": [("3", AREA, 0.75)] for name in ("a", "b", "007")}


@pytest.mark.parametrize("given", ["", "zip", "results.json"])
@pytest.mark.parametrize("image_id", [7, "a"])
def test_a_results_list_takes_names_from_the_coco_file_beside_it(put, read, given, image_id):
    truth = listing((7, "a.jpg", {})) | {"annotations": [result(7, score=None, category_id=1)]}
    files = {"val.json": truth, "train.json": listing((8, "b.jpg", {})), "args.json": {"a": 1}}
    assert read(put(files | {"results.json": [result(image_id)]}, given)) == ({"a.jpg@0": CAR}, [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"p.json": [result(7)]}, "only numbers its images: put the COCO file"),
        (
            {
                "p.json": [result(7)],
                "x.json": listing((7, "a.jpg", {})),
                "y.json": listing((7, "b.jpg", {})),
            },
            "both x.json and y.json",
        ),
        ({"p.csv": f"{HEADER}\nother.mp4,1,car,{CORNERS}"}, "no source is called 'other.mp4'"),
        ({"p.csv": f"{HEADER}\ncam.mp4,1.5,car,{CORNERS}"}, "no sample at 1.5"),
        ({"p.csv": f"{HEADER}\ncam.mp4,,car,{CORNERS}"}, "boxes need one frame"),
        ({"p.csv": "video,frame,class,x,y,w,h\ncam,1,car,1,1,9,9"}, "give 'time' in seconds"),
        ({"p.csv": "video,time,x,y,w,h\ncam,1,1,1,9,9"}, "lacks a column for their 'class'"),
        ({"p.csv": HEADER}, "it lists none"),
        ({"p.csv": "video,label\ncam,heavy"}, "holds no predicted boxes"),
        ({"p.json": []}, "holds no predicted boxes"),
    ],
)
def test_predictions_that_fit_nothing_have_a_one_line_cause(put, read, files, cause):
    with pytest.raises(BadValueError, match=cause) as raised:
        read(put(files, next(iter(files))))
    assert "\n" not in str(raised.value)


def test_predictions_are_read_from_s3(s3, read):
    folder = f"s3://bucket/{uuid4().hex}"
    s3.pipe(f"{folder}/results.json", json.dumps([result(7)]).encode())
    s3.pipe(f"{folder}/val.json", json.dumps(listing((7, "a.jpg", {}))).encode())
    assert read(folder) == read(f"{folder}/results.json") == ({"a.jpg@0": CAR}, [])


def written(format, samples, boxes):
    stills = [
        Still(
            id=(sample := samples[name]).id,
            file=f"{sample.id}.jpg" if ".mp4" in name else sample.source.rpartition("/")[2],
            source=sample.source,
            time=sample.time,
            size=(WIDTH, HEIGHT),
            boxes=tuple((label, area) for label, area, _ in own),
            scores=tuple(score for _, _, score in own),
        )
        for name, own in boxes.items()
    ]
    return PREDICTION_FORMATS[format](stills, ["=bus", "car"])


@pytest.mark.parametrize("format", PREDICTION_FORMATS)
def test_what_is_written_is_read_back(format, samples, put, read):
    boxes = {"cam.mp4@1": [*CAR, ("=bus", (0, 0, 1, 1), 1)], "cam.mp4@2": [], "a.jpg@0": CAR}
    boxes |= {"north/1.jpg@0": CAR, "south/1.jpg@0": [], "classes.jpg@0": CAR}
    documents = written(format, samples, boxes)
    assert len(documents) == (len(boxes) + 1 if format == "yolo" else 1)
    assert read(put(documents)) == (boxes, [])


@pytest.mark.parametrize("format", PREDICTION_FORMATS)
@pytest.mark.parametrize("boxes", [CAR, [("car", AREA, 1)], []], ids=["unsure", "sure", "none"])
def test_what_is_written_is_never_a_label(format, boxes, samples, put, own):
    documents = written(format, samples, {"a.jpg@0": boxes, "b.jpg@0": []})
    for given in ["", "zip", *documents]:
        with pytest.raises(BadValueError, match=REFUSAL):
            own.label(put(documents, given))


def labelled_boxes(own, samples):
    table, names = own.table("boxes"), {sample.id: name for name, sample in samples.items()}
    return {names[table.id_of(row)]: boxes for row, boxes in table.boxes.items()}


def test_a_table_of_boxes_with_no_scores_is_labels(put, own, samples):
    rows = [f"cam,1,van,{CORNERS}", "cam,2,,,,,", f"a.jpg,,car,{CORNERS}", f"cam,1,car,{CORNERS}"]
    rows += [f"cam,3,car,{CORNERS}", "cam,3,car,900,1,990,9", "cam,0,car,5,5,5,5"]
    result = own.label(put({"a.csv": "\n".join([HEADER, *rows])}, "a.csv"))
    assert labelled_boxes(own, samples) == {
        "cam.mp4@1": (("van", AREA), ("car", AREA)),
        "cam.mp4@2": (),
        "a.jpg@0": (("car", AREA),),
    }
    assert [row.row for row in result.unmatched] == [6, 8]
    assert own.snapshot.labelled_targets == ["boxes"]
    assert own.snapshot.target("boxes").classes == ["van", "car"]


def test_a_table_of_boxes_with_a_column_of_scores_is_refused(put, own):
    with pytest.raises(BadValueError, match=REFUSAL):
        own.label(put({"a.csv": f"{HEADER},confidence\ncam,1,car,{CORNERS},1"}, "a.csv"))
