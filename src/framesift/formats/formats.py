"""Detect a label file's format from its content, and read it."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import msgspec

from framesift.errors import BadValueError
from framesift.formats import box_table, coco, cvat, label_studio, yolo
from framesift.formats.delimited import encoding_of
from framesift.formats.json_text import from_json
from framesift.formats.label_table import read_label_table
from framesift.formats.rows import LabelRow, predictions_error

MOST_ENTRIES = 5_000_000  # lines of text, objects and lists of JSON, or tags of XML
FORMATS = "a CSV, or an export of Label Studio, CVAT for images, COCO or YOLO"
STRUCTURED = (".json", ".xml")
IS_JSON, IS_XML = re.compile(r'\s*(\[\s*[]\[{]|\{\s*["}])'), re.compile(r"\s*<[\w?!]")


def read_file(data: bytes, name: str, field: str | None = None) -> list[LabelRow]:
    text = text_of(data, name)
    if IS_JSON.match(text) or IS_XML.match(text) or name.lower().endswith(STRUCTURED):
        rows = _structured(text, name, field)
        if rows is None:
            raise BadValueError(f"{name} is not a label file: give {FORMATS}")
        return rows
    del text
    rows = label_studio.read_csv(data, name, field)
    rows = box_table.read_labels(data, name, field) if rows is None else rows
    return read_label_table(data, name, field=field) if rows is None else rows


def read_bundle(
    files: Collection[str], read: Callable[[str], bytes], field: str | None = None
) -> list[LabelRow]:
    """Read a folder or a zip: its tools' exports, or else its YOLO files, or else its tables."""

    def each(endings: tuple[str, ...], rows_of: Callable[[str], Any]) -> list[LabelRow]:
        return [
            replace(row, file=file)
            for file in files
            if file.lower().endswith(endings)
            for row in rows_of(file) or []
        ]

    exported = each(STRUCTURED, lambda file: _structured(text_of(read(file), file), file, field))
    if any(not row.unchecked for row in exported):
        return exported
    tables = (".csv", ".tsv")
    return (
        yolo.read_dataset(files, read, text_of)
        or each(tables, lambda file: read_file(read(file), file, field))
        or exported
    )


def text_of(data: bytes, name: str) -> str:
    """Decode a file, unless it has so many entries that reading them would fill the memory."""
    text = data.decode(encoding_of(data, name))
    line_end = "\n" if "\n" in text else "\r"
    marks = "{[" if IS_JSON.match(text) else "<" if IS_XML.match(text) else line_end
    if sum(map(text.count, marks)) > MOST_ENTRIES:
        raise BadValueError(f"{name} has more than {MOST_ENTRIES:,} entries: split it")
    return text


def _structured(text: str, name: str, field: str | None) -> list[LabelRow] | None:
    """Return None for JSON or XML of another kind."""
    text = text.strip()
    if text.startswith("<"):
        return cvat.read_annotations(text, name)
    if text.startswith("["):
        tasks = from_json(text, name, list[dict[str, Any]])
        if any(task.keys() & {"data", "annotation_id", *label_studio.MEDIA} for task in tasks):
            return label_studio.read_tasks(tasks, name, field)
        if any(task.keys() >= {"image_id", "score"} for task in tasks):  # COCO's results format
            raise predictions_error(name)
        return None
    keys = from_json(text, name, dict[str, msgspec.Raw]).keys()
    if keys >= {"images", "annotations"}:
        return coco.read_dataset(text, name)
    if keys >= {"data", "annotations"}:
        return label_studio.read_tasks([from_json(text, name, dict[str, Any])], name, field)
    return None
