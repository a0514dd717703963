"""YOLO's boxes, out and back: a text file for each image, and a list of class names."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import yaml

from framesift.errors import BadValueError
from framesift.formats.rows import Box, LabelRow, box_around, noting_faults
from framesift.formats.stills import Documents, Still, box_names

NAME_LISTS = re.compile(r"(\w*classes|labels)\.txt|.*\.(names|labels|ya?ml)", re.I)
IMAGE_LISTS = ("train", "val", "valid", "validation", "test", "default")
PICTURES = (".jpg", ".jpeg", ".png", ".bmp", ".webp", ".tif", ".tiff")
LARGEST_YAML = 2**18  # characters
STARTS_AS_BOXES = re.compile(r"\s*(\d+(\.0*)?[ \t]+[-+.\d]|\Z)")


def dataset(subsets: dict[str, list[Still]]) -> Documents:
    stills = [still for some in subsets.values() for still in some]
    numbers = {name: number for number, name in enumerate(box_names(stills))}
    # Ultralytics wants a `val`. With no test set there is only the training set to give it.
    settings = {
        "train": "images/train",
        "val": f"images/{'test' if 'test' in subsets else 'train'}",
    }
    names = {"names": dict(enumerate(numbers))}
    documents = {"data.yaml": yaml.safe_dump(settings | names, sort_keys=False).encode()}
    for still in stills:
        documents[_label_file(PurePosixPath(still.file))] = "".join(
            f"{numbers[name]} {x + width / 2:.6f} {y + height / 2:.6f} {width:.6f} {height:.6f}\n"
            for name, (x, y, width, height) in still.boxes
        ).encode()
    return documents


def read_dataset(files: Collection[str], text_of: Callable[[str], str]) -> list[LabelRow]:
    """Read the boxes among these files, if there are any.

    An image under `images` that has no text file has nothing in it, as trainers take it.
    """
    paths = list(map(PurePosixPath, files))
    texts = {}
    for path in paths:
        if path.suffix.lower() == ".txt" and not NAME_LISTS.fullmatch(path.name):
            text = text_of(str(path))
            is_empty_list = not text.strip() and path.stem.lower() in IMAGE_LISTS
            if "labels" in path.parts or (STARTS_AS_BOXES.match(text) and not is_empty_list):
                texts[str(path)] = text
    names, has_keypoints = _names(paths, text_of) if texts else ({}, False)
    if not (names or any(text.strip() for text in texts.values())):
        return []
    for path in paths:
        if path.suffix.lower() in PICTURES and "images" in path.parts:
            texts.setdefault(_label_file(path), texts.pop(str(path.with_suffix(".txt")), ""))
    rows: list[LabelRow] = []
    for line, (file, text) in enumerate(texts.items(), 1):
        row = LabelRow(line, video=file[: -len(".txt")], place=file)
        with noting_faults(rows, row):
            lines = filter(None, map(str.split, text.splitlines()))
            rows.append(replace(row, boxes=tuple(_box(one, names, has_keypoints) for one in lines)))
    return rows


def _label_file(image: PurePosixPath) -> str:
    return "/labels/".join(f"/{image.with_suffix('.txt')}".rsplit("/images/", 1))[1:]


def _names(
    paths: list[PurePosixPath], text_of: Callable[[str], str]
) -> tuple[dict[str, Any], bool]:
    """Return the classes by number, and whether the lines go on with keypoints."""
    found: dict[PurePosixPath, dict[str, Any]] = {}
    has_keypoints = False
    for path in paths:
        names: Any = None
        if path.suffix.lower() in (".yaml", ".yml"):
            settings = _yaml(text_of(str(path)), path)
            names, has_keypoints = settings.get("names"), has_keypoints or "kpt_shape" in settings
        elif NAME_LISTS.fullmatch(path.name):
            names = text_of(str(path)).rstrip().splitlines()
        if isinstance(names, list):
            names = {str(number): name for number, name in enumerate(names)}
        if names and isinstance(names, dict) and all(isinstance(n, str) for n in names.values()):
            found[path] = names
    first = next(iter(found.values()), {})
    if any(names != first for names in found.values()):
        raise BadValueError(f"{' and '.join(map(str, found))} list different classes: keep one")
    return first, has_keypoints


def _yaml(text: str, path: PurePosixPath) -> dict[str, Any]:
    if len(text) > LARGEST_YAML:
        raise BadValueError(f"{path} is larger than {LARGEST_YAML >> 10} KiB: keep only its names")
    try:
        settings = yaml.load(text, yaml.BaseLoader)  # makes only text, so a class "no" stays one
    except (yaml.YAMLError, RecursionError) as error:
        raise BadValueError(f"{path} cannot be read: {error}") from None
    return settings if isinstance(settings, dict) else {}


def _box(words: list[str], names: dict[str, str], has_keypoints: bool) -> Box:
    number, points = words[0].partition(".")[0], list(map(float, words[1:]))
    if names and number not in names:
        raise ValueError(f"there is no class {number}")
    if len(points) == 5:
        raise ValueError("a box has a confidence, so a model drew it: give those to --priority")
    if len(points) == 4 or has_keypoints:
        x, y, width, height = points[:4]
        points = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    if len(points) < 4 or max(points) > 2:
        raise ValueError("a line is not a class and a box in shares of the image, from 0 to 1")
    return box_around(names.get(number, number), points)
