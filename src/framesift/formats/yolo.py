"""Read and write YOLO data sets: a text file for each image, and a list of class names.

Oriented boxes in DOTA's text form, which YOLOv5-OBB uses, are read too.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from io import BytesIO
from math import inf
from pathlib import PurePosixPath
from typing import Any

import yaml
from PIL import ExifTags, Image

from framesift.errors import BadValueError
from framesift.formats.rows import (
    PREDICTED,
    Area,
    Box,
    LabelRow,
    box_around,
    class_name,
    marked_error,
    noting_faults,
    predictions_error,
    refuse_lost_tags,
)
from framesift.formats.stills import Documents, Still

NAME_LISTS = re.compile(r"(\w*classes|labels)\.txt|.*\.(names|labels|ya?ml)", re.I)
IMAGE_LISTS = ("train", "val", "valid", "validation", "test", "default")
PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
LABEL_FOLDERS = {"labels", "labeltxt"}
LARGEST_YAML = 2**18  # characters
STARTS_AS_BOXES = re.compile(r"\s*(\d+(\.\d*)?[ \t]+[-+.\d]|\Z)")
NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.I)
CLASS_NUMBER = re.compile(r"0|[1-9]\d{0,4}")  # bounded, since every lower number is listed too
DOTA_HEADERS = ("imagesource:", "gsd:")


def dataset(subsets: dict[str, list[Still]], classes: Sequence[str]) -> Documents:
    numbers = {name: number for number, name in enumerate(classes)}
    splits = ["train", "val", *subsets.keys() & {"test"}]  # Ultralytics requires a `val`
    settings = {split: f"images/{split}" for split in splits} | {"names": dict(enumerate(classes))}
    documents = {"data.yaml": yaml.safe_dump(settings, sort_keys=False).encode()}
    for still in (still for stills in subsets.values() for still in stills):
        documents[_label_file(PurePosixPath(still.file))] = "".join(
            box_line(numbers[name], area) + "\n" for name, area in still.boxes
        ).encode()
    return documents


def box_line(number: int, area: Area) -> str:
    x, y, width, height = area
    return f"{number} {x + width / 2:.6f} {y + height / 2:.6f} {width:.6f} {height:.6f}"


def read_dataset(
    files: Collection[str], read: Callable[[str], bytes], decode: Callable[[bytes, str], str]
) -> list[LabelRow]:
    """Return a row for each text file of boxes among these files, and each background image."""
    paths = list(map(PurePosixPath, files))
    texts = box_texts(paths, read, decode)
    if not texts:
        return []
    names, keypoints, marked = read_settings(paths, lambda file: decode(read(file), file))
    if not (names or marked or any(text and text.strip() for text in texts.values())):
        return []
    images = {_key(path): path for path in paths if path.suffix.lower() in PICTURES}
    rows: list[LabelRow] = []
    for path, text in texts.items():
        row = file_row(len(rows) + 1, str(path))
        with noting_faults(rows, row):
            if text is None:
                raise ValueError("it is not text, or has too many lines")
            size = cache(partial(_image_size, images.get(_key(path)), read))
            rows.append(replace(row, boxes=_boxes(text, path, names, keypoints, size)))
    if marked:
        raise marked_error(marked)
    refuse_lost_tags("the YOLO data set", names.values())
    for image in _backgrounds(paths, images, rows):
        rows.append(replace(file_row(len(rows) + 1, _label_file(image)), boxes=()))
    classes = numbered_classes(names, (name for row in rows for name, _ in row.boxes or ()))
    return [row if row.fault else replace(row, box_classes=classes) for row in rows]


def file_row(line: int, file: str) -> LabelRow:
    return LabelRow(line, video=file[: -len(".txt")], place=file)


def _label_file(image: PurePosixPath) -> str:
    return "/labels/".join(f"/{image.with_suffix('.txt')}".rsplit("/images/", 1))[1:]


def _key(path: PurePosixPath) -> tuple[str, ...]:
    """Return what an image's path has in common with the path of its text file."""
    parts = map(str.lower, path.parent.parts)
    return *("images" if part in LABEL_FOLDERS else part for part in parts), path.stem.lower()


def box_texts(
    paths: list[PurePosixPath], read: Callable[[str], bytes], decode: Callable[[bytes, str], str]
) -> dict[PurePosixPath, str | None]:
    """Return the text of each file that should hold boxes, or None if it cannot be decoded."""
    texts = {}
    for path in paths:
        if path.suffix.lower() == ".txt" and not NAME_LISTS.fullmatch(path.name):
            data = read(str(path))
            try:
                text = decode(data, str(path))
            except BadValueError:
                text = None
            is_empty_list = not data.strip() and path.stem.lower() in IMAGE_LISTS
            has_boxes = text is not None and STARTS_AS_BOXES.match(text) and not is_empty_list
            if has_boxes or LABEL_FOLDERS & set(map(str.lower, path.parts)):
                texts[path] = text
    return texts


def _backgrounds(
    paths: list[PurePosixPath], images: dict[tuple[str, ...], PurePosixPath], rows: list[LabelRow]
) -> list[PurePosixPath]:
    """Return the images under `images` that have no text file, which trainers take as empty.

    An image's boxes may instead be in a form that was not read. So a text file of its folder must
    have been read, and no unpaired file may have its name.
    """
    read = {_key(PurePosixPath(row.place)) for row in rows if not row.fault}
    folders = {key[:-1] for key in read}
    others = {_key(path) for path in paths if path.suffix.lower() not in PICTURES}
    unpaired = {key[-1] for key in others - images.keys()}
    return [
        image
        for key, image in images.items()
        if "images" in image.parts and key[:-1] in folders and key not in others
        if not unpaired & {key[-1], image.name.lower()}
    ]


def _image_size(image: PurePosixPath | None, read: Callable[[str], bytes]) -> tuple[int, int]:
    """Return the width and height of the upright image."""
    if image is None:
        raise ValueError("its boxes are in pixels, so its image must be in the same export")
    try:
        with Image.open(BytesIO(read(str(image)))) as opened:
            is_sideways = opened.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (opened.height, opened.width) if is_sideways else opened.size
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise ValueError(f"its boxes are in pixels, and {image} is damaged or too large") from None


def read_settings(
    paths: list[PurePosixPath], text_of: Callable[[str], str]
) -> tuple[dict[str, str], int, str]:
    """Return classes by number, keypoint values per box, and any file that marks predictions."""
    found: dict[PurePosixPath, dict[str, str]] = {}
    keypoints, marked = 0, ""
    for path in paths:
        names: Any = None
        if path.suffix.lower() in (".yaml", ".yml"):
            settings = _yaml(text_of(str(path)), path)
            names = settings.get("names")
            marked = str(path) if PREDICTED in settings else marked
            match settings.get("kpt_shape"):
                case [str(count), "2" | "3" as values] if count.isdecimal():
                    keypoints = int(count) * int(values)
        elif NAME_LISTS.fullmatch(path.name):
            names = text_of(str(path)).rstrip().splitlines()
        if isinstance(names, list):
            names = {str(number): name for number, name in enumerate(names)}
        if names and isinstance(names, dict) and all(isinstance(n, str) for n in names.values()):
            if not all(map(CLASS_NUMBER.fullmatch, names)):
                raise BadValueError(f"{path} must number its classes from 0 to at most 99999")
            found[path] = {number: class_name(name) or number for number, name in names.items()}
    first = next(iter(found.values()), {})
    if any(names != first for names in found.values()):
        raise BadValueError(f"{' and '.join(map(str, found))} list different classes: keep one")
    return first, keypoints, marked


def numbered_classes(names: dict[str, str], used: Iterable[str]) -> tuple[str, ...]:
    """Put class n at position n. A number with no name, or a repeated one, is its own name."""
    numbers = names or set(used)
    highest = max(map(int, filter(CLASS_NUMBER.fullmatch, numbers)), default=-1)
    classes: dict[str, None] = {}
    for number in map(str, range(highest + 1)):
        name = names.get(number, number)
        classes[number if name in classes else name] = None
    return tuple(classes)


def _yaml(text: str, path: PurePosixPath) -> dict[str, Any]:
    if len(text) > LARGEST_YAML:
        raise BadValueError(f"{path} is larger than {LARGEST_YAML >> 10} KiB: keep only its names")
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # only strings, so the class "no" is not False
    except (yaml.YAMLError, RecursionError) as error:
        raise BadValueError(f"{path} cannot be read: {error}") from None
    return settings if isinstance(settings, dict) else {}


def _boxes(
    text: str,
    path: PurePosixPath,
    names: dict[str, str],
    keypoints: int,
    size: Callable[[], tuple[int, int]],
) -> tuple[Box, ...]:
    lines = [line.split() for line in text.splitlines() if not line.startswith(DOTA_HEADERS)]
    in_dota_folder = "labeltxt" in map(str.lower, path.parts)

    def is_dota(words: list[str]) -> bool:
        return len(words) > 8 and (in_dota_folder or not NUMBER.fullmatch(words[8]))

    # All lines are checked first, so that an unreadable one cannot hide a later confidence.
    if any(_has_confidence(words, is_dota(words), keypoints) for words in lines):
        raise predictions_error(str(path))
    return tuple(
        _dota_box(words, size()) if is_dota(words) else _box(words, names, keypoints)
        for words in filter(None, lines)
    )


def _has_confidence(words: list[str], is_dota: bool, keypoints: int) -> bool:
    """A confidence follows the shape, and a track id may follow it. Ground truth may have a 1."""
    if is_dota:  # whose last value is otherwise a difficulty: 0, 1 or 2
        return bool(NUMBER.fullmatch(words[-1])) and 0 < float(words[-1]) < 1
    if len(words) < 6 or not all(map(NUMBER.fullmatch, words[1:])):
        return False
    values = list(map(float, words[1:]))
    if keypoints:
        return values[4 + keypoints :] not in ([], [1])
    return values[-1] != 1 if len(values) % 2 else values[-1] > 2 >= max(values[:-1])


def _dota_box(words: list[str], size: tuple[int, int]) -> Box:
    """Read four corners in pixels, a class name, and an optional difficulty."""
    name = words[8:-1] if len(words) > 9 and NUMBER.fullmatch(words[-1]) else words[8:]
    return box_around(" ".join(name), list(map(float, words[:8])), size)


def _box(words: list[str], names: dict[str, str], keypoints: int) -> Box:
    name, points = class_of(words[0], names), list(map(float, words[1:]))
    return box_around(name, edges_of(points[: 4 if keypoints else len(points) // 2 * 2]))


def class_number(word: str) -> str:
    """Return 2 for 2.0 and 2.000e+00, as NumPy writes it."""
    return re.sub(r"\.0*(e\+0+)?$", "", word)


def class_of(word: str, names: dict[str, str]) -> str:
    number = class_number(word)
    if number not in names and (
        names or (NUMBER.match(number) and not CLASS_NUMBER.fullmatch(number))
    ):
        raise ValueError(f"there is no class {number}")
    return names.get(number, number)


def edges_of(points: list[float]) -> list[float]:
    """Return left, top, right and bottom of a centre and a size, or of a polygon's corners."""
    if len(points) == 4:
        x, y, width, height = points
        points = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    if len(points) < 4 or not all(-inf < at <= 2 for at in points):
        raise ValueError("a line is not a class and a box in fractions of the image, from 0 to 1")
    xs, ys = points[::2], points[1::2]
    return [min(xs), min(ys), max(xs), max(ys)]
