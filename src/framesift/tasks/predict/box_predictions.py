"""The model's boxes in every frame that has objects, as a table and as files."""

import posixpath
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from framesift.errors import BadValueError
from framesift.execution.workers import Workers
from framesift.formats.predictions import PREDICTION_FORMATS
from framesift.formats.rows import PREDICTED
from framesift.formats.stills import Still
from framesift.models.detectors.detections import Detections
from framesift.models.objects.head import ranked_boxes
from framesift.storage.files import Folder, plain_url
from framesift.storage.objects import Objects
from framesift.storage.records import MICROSECONDS, Source
from framesift.storage.table import SampleTable
from framesift.tasks.annotate.bundles import sizes_under
from framesift.tasks.predict.box_heads import stored_model
from framesift.tasks.predict.boxes import named, predicted_boxes
from framesift.tasks.predict.predictions import clock_texts, require_model, sample_columns

SUFFIXES = {".csv": "csv", ".json": "coco", "": "yolo"}
AREA = ("left", "top", "width", "height")


@dataclass(frozen=True)
class Destination:
    format: str
    folder: Folder
    name: str  # "" where the format fills the folder

    @property
    def url(self) -> str:
        return self.folder.url_of(self.name) if self.name else self.folder.url


def destination(to: str, format: str | None) -> Destination:
    """Refuse to replace anything but earlier predictions."""
    url = plain_url(to)
    by_name = SUFFIXES.get(posixpath.splitext(url)[1].lower())
    if format not in (None, *PREDICTION_FORMATS):
        raise BadValueError(f"there is no `format=` {format}: use {', '.join(PREDICTION_FORMATS)}")
    if by_name is None or format not in (None, by_name):
        raise BadValueError(
            f"`to=` {to} does not fit the format: name a .csv file, a .json file for coco, or a "
            "folder for yolo"
        )
    parent, name = (url, "") if by_name == "yolo" else posixpath.split(url)
    folder = Folder(parent)
    if not _holds_only_predictions(by_name, folder, name):
        raise BadValueError(f"`to=` {to} holds something other than predictions: name a new one")
    return Destination(by_name, folder, name)


def _holds_only_predictions(format: str, folder: Folder, name: str) -> bool:
    if format == "csv":
        (header,) = PREDICTION_FORMATS[format]([], []).values()
        return folder.read(name, 0, len(header)) in (None, b"", header)
    files = [name] * bool(folder.size(name)) if name else list(sizes_under(folder.url))
    if not files:
        return True
    is_marked = PREDICTED.encode() in (folder.read(name or "data.yaml") or b"")
    return is_marked and all(
        file in (name, "data.yaml") or _is_scored(file, folder.read(file) or b"") for file in files
    )


def _is_scored(file: str, text: bytes) -> bool:
    """A YOLO file that a labelling tool has saved over one of ours has no sixth column."""
    return file.endswith(".txt") and all(len(line.split()) == 6 for line in text.splitlines())


def predict_boxes(
    table: SampleTable, wanted: np.ndarray, least: float, to: Destination | None, workers: Workers
) -> pa.Table:
    """Return a row for each box that scores at least `least`, with its area in shares.

    The schema's metadata has the `model`'s version, the `frames` that it saw, how many others are
    `undetected`, and the `file`.
    """
    version, objects = require_model(table).version, Objects(table)
    if (model := stored_model(table, objects)) is None:
        raise BadValueError("the objects that the model learned from were replaced: run `train()`")
    if not len(rows := np.flatnonzero(wanted & (objects.found_in >= 0))):
        raise BadValueError("none of these frames has objects yet: run `detect()`")
    classes, each = predicted_boxes(
        table, objects, model, rows, ranked_boxes, least, workers.fan_out
    )
    found = list(each)
    metadata = {"model": version, "frames": len(rows), "undetected": wanted.sum() - len(rows)}
    samples = sample_columns(table, rows, table.moments())
    if to:
        _write(to, _stills(table, rows, samples, found, classes), classes)
    places = np.arange(len(rows)).repeat([len(at.scores) for at in found])
    boxes, scores, codes = (np.concatenate(at) for at in zip(*map(_columns, found), strict=True))
    columns = {
        **{name: samples[name].take(places) for name in ("id", "source", "time")},
        "prediction": pa.array(classes).take(codes),
        "confidence": scores.astype(float).round(4),
        **dict(zip(AREA, boxes.astype(float).round(6).T, strict=True)),
        **{name: samples[name].take(places) for name in ("camera", "clock")},
    }
    notes = {key: str(value) for key, value in metadata.items()} | ({"file": to.url} if to else {})
    return pa.table(columns, metadata=notes)


def _columns(found: Detections) -> tuple[np.ndarray, ...]:
    return found.boxes, found.scores, found.classes


def _stills(
    table: SampleTable,
    rows: np.ndarray,
    samples: dict[str, pa.Array],
    found: list[Detections],
    classes: list[str],
) -> list[Still]:
    """An image keeps its file's name, unless another has it too."""
    numbers = table.sources[rows].tolist()
    sources = table.snapshot[Source].by_field(set(map(table.source_id, numbers)))
    uses, stills = Counter(map(posixpath.basename, table.source_names)), []
    recorded = zip(samples["camera"].to_pylist(), clock_texts(samples["clock"]), strict=True)
    for row, number, own, (camera, clock) in zip(rows, numbers, found, recorded, strict=True):
        source, url = sources[table.source_id(number)], table.source_names[number]
        name, (boxes, scores) = posixpath.basename(url), named(own, classes)
        is_named = source.kind == "image" and uses[name] == 1
        stills.append(
            Still(
                id=table.id_of(row),
                file=name if is_named else f"{table.id_of(row)}.jpg",
                source=url,
                time=int(table.times[row]) / MICROSECONDS,
                size=source.size or (0, 0),
                boxes=boxes,
                scores=scores,
                camera=camera,
                clock=clock,
            )
        )
    return stills


def _write(to: Destination, stills: list[Still], classes: list[str]) -> None:
    documents = PREDICTION_FORMATS[to.format](stills, classes)
    if not to.name:
        to.folder.remove_all(set(sizes_under(to.url)) - documents.keys())
    for name, data in documents.items():
        to.folder.write(to.name or name, data)
