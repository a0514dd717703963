"""COCO's boxes, out and back."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename

from msgspec import Struct

from framesift.errors import BadValueError
from framesift.formats.json_text import from_json, json_bytes
from framesift.formats.rows import (
    LabelRow,
    box_around,
    class_name,
    corners,
    noting_faults,
    predictions_error,
)
from framesift.formats.stills import Documents, Still

Id = int | str


class _Image(Struct, gc=False):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(Struct, gc=False):
    image_id: Id
    category_id: Id | None = None  # a caption has none
    bbox: tuple[float, ...] | None = None
    score: float | None = None  # Datumaro and others give ground truth a score of 1


class _Category(Struct, gc=False):
    id: Id
    name: str


class _Dataset(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def dataset(subsets: dict[str, list[Still]], classes: Sequence[str]) -> Documents:
    numbers = {name: number for number, name in enumerate(classes, 1)}
    return {
        f"annotations/instances_{subset}.json": _instances(stills, numbers)
        for subset, stills in subsets.items()
    }


def _instances(stills: list[Still], numbers: dict[str, int]) -> bytes:
    images: list[_Image] = []
    annotations: list[dict[str, object]] = []
    for image, still in enumerate(stills, 1):
        images.append(_Image(image, basename(still.file), *still.size))
        for name, area in still.boxes:
            box = [round(share * side, 2) for share, side in zip(area, still.size * 2, strict=True)]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image, "category_id": numbers[name]}
                | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0, "segmentation": []}
            )
    categories = [_Category(number, name) for name, number in numbers.items()]
    head = {"info": {}, "licenses": [], "categories": categories}
    return json_bytes(head | {"images": images, "annotations": annotations})


def read_dataset(text: str, name: str) -> list[LabelRow]:
    """Every image counts, also one with no box. A category with no box is the image's class."""
    found = from_json(text, name, _Dataset)
    if any(annotation.score not in (None, 1) for annotation in found.annotations):
        raise predictions_error(name)
    names = {str(category.id): category.name for category in found.categories}
    marks: dict[str, list[_Annotation]] = defaultdict(list)
    for annotation in found.annotations:
        marks[str(annotation.image_id)].append(annotation)
    ids = {str(image.id) for image in found.images}
    if len(ids) < len(found.images) or marks.keys() - ids:
        raise BadValueError(
            f"{name} has two images with one id, or a box of no image: export it again"
        )
    rows: list[LabelRow] = []
    classes = _box_classes(names, found.annotations)
    for line, image in enumerate(found.images, 1):
        row = LabelRow(line, video=image.file_name, place=f"image {image.file_name!r}")
        with noting_faults(rows, row):
            rows += _marks(row, image, marks[str(image.id)], names, classes)
    return rows


def _box_classes(names: dict[str, str], annotations: list[_Annotation]) -> tuple[str, ...]:
    """Return the categories by id, without those that only ever label a whole image."""
    image_level = {str(one.category_id) for one in annotations if not one.bbox}
    image_level -= {str(one.category_id) for one in annotations if one.bbox}
    ids = sorted(names, key=lambda id: float(id) if id.isdecimal() else 0)
    return tuple(dict.fromkeys(class_name(names[id]) for id in ids if id not in image_level))


def _marks(
    row: LabelRow,
    image: _Image,
    marks: list[_Annotation],
    names: dict[str, str],
    classes: tuple[str, ...],
) -> list[LabelRow]:
    rows, boxes = [], []
    for mark in marks:
        if (name := names.get(str(mark.category_id))) is None:
            if mark.bbox:
                raise ValueError(f"there is no category {mark.category_id}")
        elif mark.bbox:
            x, y, width, height = mark.bbox
            size = image.width or 0, image.height or 0
            boxes.append(box_around(name, corners((x, y, x + width, y + height)), size))
        else:
            rows.append(replace(row, label=class_name(name)))
    if boxes or not marks:
        rows.append(replace(row, boxes=tuple(boxes), box_classes=classes))
    return rows
