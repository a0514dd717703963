"""COCO's boxes, out and back."""

from collections import defaultdict
from dataclasses import replace
from posixpath import basename

from msgspec import Struct

from framesift.errors import BadValueError
from framesift.formats.json_text import from_json, json_bytes
from framesift.formats.rows import LabelRow, box_around, class_name, corners, noting_faults
from framesift.formats.stills import Documents, Still, box_names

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


class _Category(Struct, gc=False):
    id: Id
    name: str


class _Dataset(Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def dataset(subsets: dict[str, list[Still]]) -> Documents:
    names = box_names([still for stills in subsets.values() for still in stills])
    numbers = {name: number for number, name in enumerate(names, 1)}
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
    for line, image in enumerate(found.images, 1):
        row = LabelRow(line, video=image.file_name, place=f"image {image.file_name!r}")
        with noting_faults(rows, row):
            rows += _marks(row, image, marks[str(image.id)], names)
    return rows


def _marks(
    row: LabelRow, image: _Image, marks: list[_Annotation], names: dict[str, str]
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
    return [*rows, replace(row, boxes=tuple(boxes))] if boxes or not marks else rows
