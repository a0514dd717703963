"""Write the labelled samples as a data set to train on elsewhere."""

import posixpath
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from framesift.errors import BadValueError, Failure
from framesift.execution.workers import Threads
from framesift.formats import coco, yolo
from framesift.formats.class_folders import class_folder
from framesift.formats.manifest import file_name, manifest
from framesift.formats.stills import Still
from framesift.storage.files import Folder
from framesift.storage.records import BOXES
from framesift.storage.table import SampleTable
from framesift.tasks.export.export_folder import ExportFolder, digest
from framesift.tasks.export.round import MANIFEST, pictured, still_of, write_stills
from framesift.tasks.select.picks import Pick, pick_at
from framesift.tasks.select.splits import for_validation
from framesift.tasks.select.stills import encode_picks

BOX_FORMATS = {"coco": coco.dataset, "yolo": yolo.dataset}


@dataclass(frozen=True)
class TrainingSet:
    folder: str
    manifest: str
    exported: int
    test_set: int  # labelled samples in the test set, written or not
    validation: int  # samples in YOLO's split of that name
    boxed: int  # samples with boxes, written or not
    bytes: int
    failed: list[Failure]


def export_labelled(table: SampleTable, folder: Folder, format: str, test_set: bool) -> TrainingSet:
    """Write the classes in ImageFolder layout, or the boxes as COCO or YOLO.

    ImageFolder has no splits, so it gets the training set or the `test_set`, and never both.
    """
    rows, held, boxed = table.annotated, table.held_out(), len(table.for_target(BOXES).annotated)
    if format in BOX_FORMATS and not len(rows):
        raise BadValueError(f'{format} holds boxes, and the store has none: use `format="folder"`')
    if boxed and (not len(rows) or (table.target.name == BOXES) != (format in BOX_FORMATS)):
        raise BadValueError('the labels are boxes, not classes: use `format="coco"` or yolo')
    if format not in BOX_FORMATS and not len(rows := rows[held[rows] == test_set]):
        where = "in" if test_set else "outside"
        raise BadValueError(f"no sample {where} the test set has a label: import some first")
    subsets = np.where(held[rows], "test", "train")
    if format == "yolo":
        subsets[np.isin(rows, for_validation(table, rows[~held[rows]]))] = "val"

    picks = {row: pick_at(table, row) for row in rows.tolist()}
    labels = {pick.id: table.sample(row).label for row, pick in picks.items()}
    subset_of = dict(zip(labels, subsets.tolist(), strict=True))
    with_picture = pictured(table, list(picks.values()))
    files = {
        pick.id: f"images/{subset_of[pick.id]}/{file_name(pick)}"
        if format in BOX_FORMATS
        else f"{class_folder(labels[pick.id] or '')}/{file_name(pick)}"
        for pick in with_picture
    }
    kind = f"{'test' if test_set else 'training'} set in the format {format}"
    store = table.snapshot.folder.url, table.snapshot.summary.identity, table.target.name
    owner = digest(repr(store).encode())
    export = ExportFolder(folder, kind, owner, files.values(), partial(_digests, table, folder))
    written, size, failed = write_stills(table, with_picture, files, export.write_still, save=False)

    # Where a source has gone since an earlier export, that export may hold the only copy.
    spare = {posixpath.basename(name): name for name in export.earlier}
    for pick in with_picture:
        name = None if pick.id in written else spare.get(file_name(pick))
        if name and (data := folder.read(name)):
            export.write_still(files[pick.id], data)
            written[pick.id], size = still_of(pick, files[pick.id], data), size + len(data)

    listed = [pick for pick in picks.values() if pick.id in written or pick.id not in files]
    documents = {MANIFEST: manifest(listed, files, labels)}
    split: dict[str, list[Still]] = {"train": []}
    if format in BOX_FORMATS:
        for row, pick in picks.items():
            if still := written.get(pick.id):
                drawn = replace(still, boxes=table.boxes[row])
                split.setdefault(subset_of[pick.id], []).append(drawn)
        documents |= BOX_FORMATS[format](split, table.classes)
    export.finish([still.file for still in written.values()], documents)
    return TrainingSet(
        folder=folder.url,
        manifest=folder.url_of(MANIFEST),
        exported=len(listed),
        test_set=int(held[table.annotated].sum()),
        validation=len(split.get("val", ())),
        boxed=boxed,
        bytes=size + sum(map(len, documents.values())),
        failed=failed,
    )


def _digests(table: SampleTable, folder: Folder, names: list[str]) -> dict[str, str]:
    """Return the digest of each of these stills that is of a labelled sample, as it is written.

    One whose source is gone is taken as it is: it is the only copy, and is never overwritten.
    """
    samples = {name: posixpath.basename(name).partition(".")[0] for name in names}
    rows = np.intersect1d(table.rows_with(samples.values()), table.annotated)
    picks, fresh = [pick_at(table, row) for row in rows], dict[str, str]()

    def note(pick: Pick, data: bytes) -> None:
        fresh[pick.id] = digest(data)

    encode_picks(table.snapshot, picks, Threads(), save=False, each=note)
    labelled = {pick.id for pick in picks}
    return {
        name: fresh.get(sample) or digest(folder.read(name) or b"")
        for name, sample in samples.items()
        if sample in labelled
    }
