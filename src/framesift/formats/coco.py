"""Read and write COCO object detection files."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from posixpath import basename
from typing import Any

from msgspec import Raw, Struct, json

from framesift.errors import BadValueError
from framesift.formats.json_text import from_json, json_bytes
from framesift.formats.rows import (
    PREDICTED,
    LabelRow,
    box_around,
    class_name,
    marked_error,
    noting_faults,
    predictions_error,
    refuse_lost_tags,
)
from framesift.formats.stills import Documents, Still

Id = int | str


class Image(Struct, gc=False, omit_defaults=True):
    id: Id
    file_name: str
    width: float | None = None
    height: float | None = None
    sample_id: Id | None = None


class Annotation(Struct, gc=False):
    image_id: Id
    category_id: Id | None = None  # a caption has none
    bbox: tuple[float, ...] | None = None
    segmentation: Raw = Raw()  # decoded only where there is no box
    score: float | None = None  # Datumaro and others give ground truth a score of 1


class Category(Struct, gc=False):
    id: Id
    name: str


class Dataset(Struct):
    images: list[Image]
    annotations: list[Annotation] = []
    categories: list[Category] = []
    info: Any = None


def dataset(subsets: dict[str, list[Still]], classes: Sequence[str]) -> Documents:
    return {
        f"annotations/instances_{subset}.json": json_bytes(instances(stills, classes))
        for subset, stills in subsets.items()
    }


def instances(
    stills: Sequence[Still], classes: Sequence[str], *, with_scores: bool = False
) -> dict[str, object]:
    """With scores, an image has its sample's id too, since its file's name may not be unique."""
    numbers = {name: number for number, name in enumerate(classes, 1)}
    images: list[Image] = []
    annotations: list[dict[str, object]] = []
    for image, still in enumerate(stills, 1):
        sample = still.id if with_scores else None
        images.append(Image(image, basename(still.file), *still.size, sample_id=sample))
        for (name, area), score in still.scored_boxes():
            box = [round(part * side, 2) for part, side in zip(area, still.size * 2, strict=True)]
            annotations.append(
                {"id": len(annotations) + 1, "image_id": image, "category_id": numbers[name]}
                | {"bbox": box, "area": round(box[2] * box[3], 2), "iscrowd": 0}
            )
            annotations[-1] |= {"score": round(score, 6)} if with_scores else {"segmentation": ()}
    categories = [Category(number, name) for name, number in numbers.items()]
    head = {"info": {}, "licenses": [], "categories": categories}
    return head | {"images": images, "annotations": annotations}


def read_dataset(text: str, name: str) -> list[LabelRow]:
    """Return rows for every image. An annotation with no box gives its image a class."""
    found = from_json(text, name, Dataset)
    if any(annotation.score not in (None, 1) for annotation in found.annotations):
        raise predictions_error(name)
    if isinstance(found.info, dict) and PREDICTED in found.info:
        raise marked_error(name)
    check_ids(found, name)
    names = {str(category.id): category.name for category in found.categories}
    refuse_lost_tags(name, names.values())
    by_image: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in found.annotations:
        by_image[str(annotation.image_id)].append(annotation)
    rows: list[LabelRow] = []
    classes = _box_classes(names, found.annotations)
    for line, image in enumerate(found.images, 1):
        row = image_row(line, image)
        with noting_faults(rows, row):
            rows += _image_rows(row, image, by_image[str(image.id)], names, classes)
    return rows


def check_ids(found: Dataset, name: str) -> None:
    ids = {str(image.id) for image in found.images}
    if len(ids) < len(found.images) or {str(one.image_id) for one in found.annotations} - ids:
        raise BadValueError(
            f"{name} has two images with one id, or a box that belongs to no image: export it again"
        )


def image_row(line: int, image: Image) -> LabelRow:
    name = image.file_name
    return LabelRow(line, id=str(image.sample_id or ""), video=name, place=f"image {name!r}")


def _box_classes(names: dict[str, str], annotations: list[Annotation]) -> tuple[str, ...]:
    """Return the categories by id, without those that only ever label a whole image."""
    image_level = {str(one.category_id) for one in annotations if not _is_shape(one)}
    image_level -= {str(one.category_id) for one in annotations if _is_shape(one)}
    ids = sorted(names, key=lambda id: float(id) if id.isdecimal() else 0)
    return tuple(dict.fromkeys(class_name(names[id]) for id in ids if id not in image_level))


def _is_shape(annotation: Annotation) -> bool:
    return bool(annotation.bbox or _segmentation(annotation))


def _segmentation(annotation: Annotation) -> Any:
    return annotation.segmentation and json.decode(annotation.segmentation)


def _points(annotation: Annotation) -> list[float]:
    """Return a box's corners or, where it is missing or has no size, those of any polygons."""
    x, y, width, height = annotation.bbox or (0, 0, 0, 0)
    if width or height:
        return [x, y, x + width, y + height]
    if isinstance(outline := _segmentation(annotation), dict):
        raise ValueError("a mask has no bbox")
    return [float(at) for polygon in outline or () for at in polygon]


def _image_rows(
    row: LabelRow,
    image: Image,
    annotations: list[Annotation],
    names: dict[str, str],
    classes: tuple[str, ...],
) -> list[LabelRow]:
    rows, boxes = [], []
    for annotation in annotations:
        if (name := names.get(str(annotation.category_id))) is None:
            if _is_shape(annotation):
                raise ValueError(f"there is no category {annotation.category_id}")
        elif not _is_shape(annotation):
            rows.append(replace(row, label=class_name(name)))
        elif points := _points(annotation):
            boxes.append(box_around(name, points, (image.width or 0, image.height or 0)))
    if boxes or not annotations:
        rows.append(replace(row, boxes=tuple(boxes), box_classes=classes))
    return rows
