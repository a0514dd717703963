"""The formats of a detector's boxes: a table of the writers, and a reader that tells them apart."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from framesift.errors import BadValueError
from framesift.formats import box_table, coco_predictions, yolo_predictions
from framesift.formats.box_columns import BoxColumns
from framesift.formats.coco import Dataset
from framesift.formats.formats import IS_JSON, text_of
from framesift.formats.json_text import from_json
from framesift.formats.stills import Documents, Still

PREDICTION_FORMATS: dict[str, Callable[[Sequence[Still], Sequence[str]], Documents]] = {
    "csv": box_table.predictions,
    "coco": coco_predictions.predictions,
    "yolo": yolo_predictions.predictions,
}
READABLE = "YOLO text files, a COCO file or results list, or a CSV with a row for each box"

Read = Callable[[str], bytes]


def read_file(data: bytes, name: str, others: Collection[str], read: Read) -> BoxColumns | None:
    """Return None for a file of another kind. `others` are the files beside it."""
    if not IS_JSON.match(text := text_of(data, name)):
        del text
        return box_table.read_boxes(data, name)
    if text.lstrip().startswith("{"):
        keys = from_json(text, name, dict[str, msgspec.Raw]).keys()
        if not keys >= {"images", "annotations"}:
            return None
        return coco_predictions.read_dataset(from_json(text, name, Dataset), name)
    if '"image_id"' not in text or '"bbox"' not in text:
        return None
    results = from_json(text, name, list[coco_predictions.Result])
    return coco_predictions.read_results(results, name, lambda: _datasets(others, read))


def read_bundle(files: Collection[str], read: Read) -> list[BoxColumns]:
    """Read a folder or a zip. Beside files with scores, those with none are taken for labels."""
    found = [yolo_predictions.read_texts(files, read, text_of)]
    for file in files:
        if file.lower().endswith((".json", ".csv", ".tsv")):
            others = [other for other in files if other != file]
            if boxes := read_file(read(file), file, others, read):
                boxes.frames = [replace(row, file=file) for row in boxes.frames]
                found.append(boxes)
    readable = [boxes for boxes in found if boxes]
    return [boxes for boxes in readable if boxes.has_scores] or readable


def _datasets(files: Collection[str], read: Read) -> Iterator[tuple[str, Dataset]]:
    for file in files:
        if file.lower().endswith(".json"):
            with suppress(BadValueError):  # any other JSON
                yield file, from_json(text_of(read(file), file), file, Dataset)
