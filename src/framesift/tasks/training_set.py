"""Write the labelled samples as a data set to train on elsewhere."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path

import msgspec
import numpy as np

from framesift.errors import BadValueError
from framesift.labelling import coco, yolo
from framesift.labelling.class_folders import class_folder
from framesift.labelling.json_text import from_json
from framesift.labelling.manifest import file_name, manifest
from framesift.labelling.stills import Documents, Still
from framesift.storage.files import Folder
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.export import MANIFEST, has_picture, write_stills
from framesift.tasks.label_files import sizes_under
from framesift.tasks.picks import pick_at
from framesift.tasks.status import Failure

INVENTORY = ".framesift-export.json"  # each file that was written, with a document's digest
BOX_FORMATS = {"coco": coco.dataset, "yolo": yolo.dataset}


@dataclass(frozen=True)
class TrainingSet:
    folder: str
    manifest: str
    exported: int
    test_set: int  # labelled samples in the test set, written or not
    boxed: int  # samples with boxes, written or not
    bytes: int
    failed: list[Failure]


def export_labelled(
    store: str, to: str, format: str = "folder", test_set: bool = False
) -> TrainingSet:
    """Write the classes in ImageFolder layout, or the boxes as COCO or YOLO.

    ImageFolder has no splits, so it gets the training set or the `test_set`, and never both.
    """
    opened, folder = open_store(store), Folder(to)
    table = opened.table()
    held, boxes = table.held_out(), table.catalogue.boxes
    marked = _marked(table, format)
    rows = np.flatnonzero(marked if format in BOX_FORMATS else marked & (held == test_set)).tolist()
    if not rows:
        where = "in" if test_set else "outside"
        raise BadValueError(f"no sample {where} the test set has a label: import some first")
    picks = [pick_at(table, row, 0, "", None) for row in rows]
    labels = {pick.id: table.sample(row).label for row, pick in zip(rows, picks, strict=True)}
    subsets = {p.id: "test" if held[row] else "train" for row, p in zip(rows, picks, strict=True)}
    pictured = [pick for pick in picks if has_picture(table, pick)]
    files = {
        pick.id: f"images/{subsets[pick.id]}/{file_name(pick)}"
        if format in BOX_FORMATS
        else f"{class_folder(labels[pick.id] or '')}/{file_name(pick)}"
        for pick in pictured
    }
    _make_room(folder, set(files.values()))
    _note(folder, files.values(), {})
    stills, size, failed = write_stills(opened, pictured, folder, files, save=False)
    written = {still.id for still in stills}
    listed = [pick for pick in picks if pick.id in written or pick.id not in files]
    documents = {MANIFEST: manifest(listed, files, labels)}
    if format in BOX_FORMATS:
        split: dict[str, list[Still]] = {"train": []}
        for still in stills:
            drawn = tuple((box.name, box.area) for box in boxes[still.id])
            split.setdefault(subsets[still.id], []).append(replace(still, boxes=drawn))
        documents |= BOX_FORMATS[format](split)
    _note(folder, files.values(), documents)
    for name, data in documents.items():
        folder.write(name, data)
    size += sum(map(len, documents.values()))
    counts = len(listed), int((marked & held).sum()), len(boxes)
    return TrainingSet(folder.url, folder.url_of(MANIFEST), *counts, size, failed)


def _marked(table: SampleTable, format: str) -> np.ndarray:
    """Return whether each sample has what the format holds."""
    with_class, with_boxes = table.labels >= 0, np.zeros(len(table), bool)
    with_boxes[table.rows_with(table.catalogue.boxes)] = True
    if format in BOX_FORMATS and not with_boxes.any():
        raise BadValueError(f"{format} holds boxes, and the store has none: use --format folder")
    if format not in BOX_FORMATS and with_boxes.any() and not with_class.any():
        raise BadValueError("the store has boxes and no classes: use --format coco or yolo")
    return with_boxes if format in BOX_FORMATS else with_class


def _note(folder: Folder, stills: Collection[str], documents: Documents) -> None:
    digests = {name: sha256(data).hexdigest() for name, data in documents.items()}
    folder.write(INVENTORY, msgspec.json.encode(dict.fromkeys(stills, "") | digests))


def _make_room(folder: Folder, wanted: set[str]) -> None:
    """Remove what an earlier export left, or a corrected frame would be in two classes."""
    noted = (folder.read(INVENTORY) or b"{}").decode(errors="replace")
    ours = from_json(noted, folder.url_of(INVENTORY), dict[str, str])
    present = sizes_under(folder.url).keys()
    for name in present:
        if name not in ours or (
            ours[name] and ours[name] != sha256(folder.read(name) or b"").hexdigest()
        ):
            raise BadValueError(
                f"{folder.url_of(name)} is not as export --labelled left it, and could mix with "
                "the data set or be lost: move it away, or name an empty folder"
            )
    for name in present - wanted:
        folder.remove(name)
    if folder.is_local:  # ImageFolder fails on a class with no image
        kept = {posixpath.dirname(name) for name in present & wanted}
        for emptied in {posixpath.dirname(name) for name in present} - kept - {""}:
            with suppress(OSError):
                Path(folder.url_of(emptied)).rmdir()
