"""Write the labelled samples as a data set to train on elsewhere."""

import posixpath
from dataclasses import dataclass, replace

import numpy as np

from framesift.errors import BadValueError
from framesift.formats import coco, yolo
from framesift.formats.class_folders import class_folder
from framesift.formats.manifest import file_name, manifest
from framesift.formats.stills import Still
from framesift.storage.files import Folder
from framesift.storage.store import open_store
from framesift.storage.table import SampleTable
from framesift.tasks.export.export_folder import ExportFolder
from framesift.tasks.export.round import MANIFEST, has_picture, write_still, write_stills
from framesift.tasks.maintain.status import Failure
from framesift.tasks.select.picks import pick_at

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
    kind = f"{'test' if test_set else 'training'} set in the format {format}"
    target = ExportFolder(folder, kind, files.values())
    written, size, failed = write_stills(opened, pictured, folder, files, save=False)
    # Where a source has gone since an earlier export, that export may hold the only copy.
    spare = {posixpath.basename(name): name for name in target.earlier}
    for pick in pictured:
        name = None if pick.id in written else spare.get(file_name(pick))
        if name and (data := folder.read(name)):
            written[pick.id] = write_still(folder, files[pick.id], pick, data)
            size += len(data)
    stills = [written[pick.id] for pick in picks if pick.id in written]
    listed = [pick for pick in picks if pick.id in written or pick.id not in files]
    documents = {MANIFEST: manifest(listed, files, labels)}
    if format in BOX_FORMATS:
        split: dict[str, list[Still]] = {"train": []}
        for still in stills:
            drawn = tuple((box.name, box.area) for box in boxes[still.id])
            split.setdefault(subsets[still.id], []).append(replace(still, boxes=drawn))
        documents |= BOX_FORMATS[format](split)
    target.finish([still.file for still in stills], documents)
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
