"""Write Label Studio's tasks and configuration, and read its JSON, JSON-MIN and CSV exports."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import fmean
from typing import Any
from urllib.parse import unquote

from framesift.errors import BadValueError
from framesift.formats.delimited import read_delimited
from framesift.formats.json_text import json_bytes
from framesift.formats.markup import element, xml_bytes
from framesift.formats.rows import (
    Box,
    LabelRow,
    box_around,
    class_name,
    corners,
    noting_faults,
    without_blanks,
)
from framesift.formats.stills import Documents, Still

CHOSEN, TYPED, DRAWN = "label", "new_label", "boxes"  # the controls that our configuration has
BOX_COUNT = "predicted_boxes"  # in a task's data, since an export lists predictions only by id
SIDES = ("x", "y", "width", "height")
MEDIA = ("image", "video", "img", "image_url", "video_url", "url", "$undefined$", "file_upload")
# The columns of the flat formats (JSON-MIN and CSV) that hold task data or metadata.
DATA_COLUMNS = {
    *MEDIA,
    BOX_COUNT,
    *("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement"),
    *("sample_id", "sample", "source", "file", "time", "start", "end", "score", "reason", "guess"),
}
USUAL_CONTROLS = {CHOSEN, "labels", "choice", "choices", "class"}
Json = dict[str, Any]


@dataclass(frozen=True)
class _Annotation:
    line: int
    place: str
    data: Json
    values: list[tuple[str, Json]]  # each with its control's name
    is_flat: bool  # from JSON-MIN or CSV, where a string value may be task data
    is_copied: bool  # never opened by a person, as after "Create Annotations From Predictions"


def project(
    stills: list[Still],
    classes: list[str],
    box_classes: list[str],
    url: str,
    *,
    only_boxes: bool = False,
) -> Documents:
    medium = "video" if any(still.file.endswith(".mp4") for still in stills) else "image"
    zoom = {"zoom": "true", "zoomControl": "true"} if only_boxes else {}
    controls = [element(medium.title(), name=medium, value=f"${medium}", **zoom)]
    if classes:
        choices = (element("Choice", value=_escaped(name)) for name in classes)
        controls.append(element("Choices", *choices, name=CHOSEN, toName=medium, showInline="true"))
    if not only_boxes:
        hint = "Or type a new class" if classes else "Type the class"
        controls.append(
            element(
                "TextArea", name=TYPED, toName=medium, placeholder=hint, maxSubmissions=1, rows=1
            )
        )
    tasks = [_task(still, medium, url + still.file) for still in stills]
    if box_classes and medium == "image":
        labels = (element("Label", value=_escaped(name)) for name in box_classes)
        controls.append(element("RectangleLabels", *labels, name=DRAWN, toName=medium))
        if any(still.boxes for still in stills):
            tasks = list(map(_with_boxes, tasks, stills))
    return {"tasks.json": json_bytes(tasks), "config.xml": xml_bytes(element("View", *controls))}


def _escaped(name: str) -> str:
    """Replace $, which starts a variable, with the full-width sign. `class_name` reverses this."""
    return name.replace("$", "\uff04")


def _task(still: Still, medium: str, url: str) -> Json:
    data = {medium: url, "source": still.source, "time": still.time}
    if medium == "image":  # a clip is identified by its file name, and labelled as a time range
        data["sample_id"] = still.id
    if still.guess is None:
        return {"data": data}
    name, confidence = still.guess
    result = {"from_name": CHOSEN, "to_name": medium, "type": "choices"}
    prediction = {
        "model_version": "framesift",
        "score": round(confidence, 4),
        "result": [result | {"value": {"choices": [_escaped(name)]}}],
    }
    return {"data": data | {"guess": name}, "predictions": [prediction]}


def _with_boxes(task: Json, still: Still) -> Json:
    results = [
        {
            "id": f"box{number}",
            "from_name": DRAWN,
            "to_name": "image",
            "type": "rectanglelabels",
            "original_width": still.size[0],
            "original_height": still.size[1],
            "score": round(score, 4),
            "value": {key: round(100 * at, 4) for key, at in zip(SIDES, area, strict=True)}
            | {"rotation": 0, "rectanglelabels": [_escaped(name)]},
        }
        for number, ((name, area), score) in enumerate(still.scored_boxes())
    ]
    task = {"data": task["data"] | {BOX_COUNT: len(results)}}
    if results:
        score = round(fmean(score for _, score in still.scored_boxes()), 4)
        task["predictions"] = [{"model_version": "framesift", "score": score, "result": results}]
    return task


def read_tasks(tasks: list[Json], name: str, field: str | None) -> list[LabelRow]:
    """Read JSON or JSON-MIN."""
    annotations: list[_Annotation] = []
    faults: list[LabelRow] = []
    for line, task in enumerate(tasks, 1):
        with noting_faults(faults, LabelRow(line, place=_place(line, task))):
            annotations += (_nested if "data" in task else _flat)(line, task)
    return faults + _rows(annotations, name, field)


def read_csv(data: bytes, name: str, field: str | None) -> list[LabelRow] | None:
    """Return None if the table is not Label Studio's."""

    def keys(cells: list[str]) -> list[str] | None:
        plain = [cell.lower().replace(" ", "_") for cell in cells]
        return plain if "annotation_id" in plain and {"annotator", "lead_time"} & {*plain} else None

    if (table := read_delimited(data, name, keys)) is None:
        return None
    (columns, body), annotations = table, list[_Annotation]()
    for line, cells in body:
        annotations += _flat(line, dict(zip_longest(columns, map(_cell, cells[: len(columns)]))))
    return _rows(annotations, name, field)


def _cell(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        if text.startswith(("[{", '["', '{"')):
            return json.loads(text)
    return text


def _place(line: int, task: Json) -> str:
    return f"task {task.get('id') or line}"


def _nested(line: int, task: Json) -> Iterator[_Annotation]:
    made = task.get("annotations") or task.get("completions") or []
    kept = [one for one in made if not (one.get("was_cancelled") or one.get("skipped"))]
    data = {"file_upload": task.get("file_upload"), **task["data"]}
    for one in [one for one in kept if one.get("ground_truth")] or kept:
        values = [
            (result.get("from_name", CHOSEN).lower(), {**result, **result["value"]})
            for result in one.get("result") or []
            if "value" in result  # a relation has none
        ]
        is_copied = bool(one.get("parent_prediction")) and one.get("lead_time") is None
        yield _Annotation(
            line, _place(line, task), data, values, is_flat=False, is_copied=is_copied
        )


def _flat(line: int, record: Json) -> Iterator[_Annotation]:
    if record.get("annotation_id", 0) in (None, ""):  # the task has no annotation
        return
    values = [
        (key.lower(), {"choices": [value]} if isinstance(value, str) else value)
        for key, cell in record.items()
        if key not in DATA_COLUMNS and not key.startswith("_data_")
        for value in (cell if isinstance(cell, list) else [cell])
        if value and isinstance(value, str | dict)
    ]
    is_copied = record.get("lead_time", 0) in (None, "")
    yield _Annotation(line, _place(line, record), record, values, is_flat=True, is_copied=is_copied)


def _rows(annotations: list[_Annotation], name: str, field: str | None) -> list[LabelRow]:
    control = _control(annotations, name, field)
    rows: list[LabelRow] = []
    for one in annotations:
        row = LabelRow(one.line, place=one.place)
        with noting_faults(rows, row):
            rows += list(_annotation_rows(one, _named(row, one.data), control))
    return without_blanks(rows, any(BOX_COUNT in one.data for one in annotations))


def _control(annotations: list[_Annotation], name: str, field: str | None) -> str | None:
    """Return the control whose value is the class."""
    values = [pair for one in annotations for pair in one.values]
    keys = {key for key, _ in values}
    controls = {key for key, value in values if _names(key, value)} - {TYPED}
    if field:
        fits = keys & {field.lower(), field.lower().replace(" ", "_")}
    elif not controls:
        return None
    else:
        # Beside boxes, a lone column of text is as likely to be data, such as a camera's name.
        is_ambiguous = annotations[0].is_flat and any(_is_shape(value) for _, value in values)
        fits = controls & USUAL_CONTROLS or (set() if is_ambiguous else controls)
    if len(fits) != 1:
        raise BadValueError(
            f"{name} has values under {', '.join(map(repr, sorted(keys)))}: "
            "name the one that holds the labels with `field=`"
        )
    return fits.pop()


def _named(row: LabelRow, data: Json) -> LabelRow:
    def first(*keys: str) -> str:
        return next((str(data[key]) for key in keys if data.get(key) not in (None, "")), "")

    texts = (value for value in data.values() if isinstance(value, str))
    url = first(*MEDIA) or next((t for t in texts if t.startswith(("http", "/data/"))), "")
    is_url = url.startswith(("http://", "https://", "/data/"))
    name = unquote(url.partition("?d=")[2] or url.partition("?")[0]) if is_url else url
    return replace(
        row,
        id=first("sample_id", "sample", "id"),
        video=name or first("source", "file"),
        time=first("time"),
        start=first("start"),
        end=first("end"),
        guess=class_name(first("guess")),
    )


def _is_shape(value: Json) -> bool:
    return "width" in value or "points" in value


def _annotation_rows(one: _Annotation, row: LabelRow, control: str | None) -> Iterator[LabelRow]:
    def names(wanted: str | None) -> list[str]:
        return [name for key, value in one.values if key == wanted for name in _names(key, value)]

    # A typed class overrides a pre-label that was left selected.
    chosen = [name for name in names(control) if name != row.guess or not names(TYPED)]
    for name in dict.fromkeys(names(TYPED) + chosen):
        yield replace(row, label=name, unchecked=one.is_copied and name == row.guess)
    for _, value in one.values:
        if "ranges" in value or "sequence" in value:
            yield replace(row, fault="it counts a video's frames: give times in seconds instead")
            return
        if "start" in value:
            span = replace(row, start=str(value["start"]), end=str(value["end"]))
            yield from (replace(span, label=name) for name in _classes(value.get("labels", ())))
    boxes = _boxes([value for _, value in one.values if _is_shape(value)])
    if boxes or not one.values:
        origins = [value.get("origin") for _, value in one.values]
        is_same = set(origins) == {"prediction"} and one.data.get(BOX_COUNT) == len(origins)
        yield replace(row, boxes=boxes, unchecked=one.is_copied, as_guessed=is_same)


def _names(key: str, value: Json) -> list[str]:
    """Return the classes that a control's value gives to the whole frame."""
    if value.keys() & {"x", "points", "start", "ranges", "sequence", "rle"}:
        return []
    typed = value.get("text", ()) if key in (CHOSEN, TYPED) else ()  # other text is a comment
    paths = ["/".join(path) for path in value.get("taxonomy", ())]
    return _classes(value.get("choices") or paths or typed)


def _classes(names: Iterable[Any] | str) -> list[str]:
    listed = [names] if isinstance(names, str) else names
    return [name for text in listed if (name := class_name(str(text)))]


def _boxes(shapes: list[Json]) -> tuple[Box, ...]:
    """A region may come as several results with one id: its outline, its class, its notes."""
    regions: dict[Any, Json] = {}
    for position, shape in enumerate(shapes):
        regions.setdefault(shape.get("id") or position, {}).update(shape)
    return tuple(_box(region) for region in regions.values() if "keypointlabels" not in region)


def _box(region: Json) -> Box:
    names = [name for key in region if key.endswith("labels") for name in _classes(region[key])]
    name = names[0] if names else "object"
    if "points" in region:
        return box_around(name, [float(at) for xy in region["points"] for at in xy], (100, 100))
    # Values are percentages, but a rotation is around the top left corner in pixels.
    x_scale, y_scale = (float(region.get(f"original_{side}") or 1) for side in ("width", "height"))
    x, y = float(region["x"]) * x_scale, float(region["y"]) * y_scale
    edges = x, y, x + float(region["width"]) * x_scale, y + float(region["height"]) * y_scale
    points = corners(edges, float(region.get("rotation") or 0), (x, y))
    return box_around(name, points, (100 * x_scale, 100 * y_scale))
