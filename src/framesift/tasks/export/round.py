"""Write a selection as stills or clips, with a manifest and what a labelling tool needs."""

import posixpath
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import count
from urllib.parse import quote

from PIL import Image

from framesift.errors import BadValueError, Failure
from framesift.execution.workers import Threads
from framesift.formats import cvat, label_studio
from framesift.formats.box_columns import UNNAMED
from framesift.formats.manifest import file_name, manifest
from framesift.formats.rows import class_name
from framesift.formats.stills import Documents, Still
from framesift.storage.files import Folder
from framesift.storage.records import BOXES, Selection
from framesift.storage.table import SampleTable
from framesift.tasks.predict.boxes import suggested_boxes
from framesift.tasks.predict.probabilities import guesses
from framesift.tasks.select.picks import Pick, pick_at, recorded_picks
from framesift.tasks.select.stills import encode_picks, saved_name

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Exported:
    selection: str
    target: str
    folder: str
    manifest: str
    documents: list[str]  # those for the tool
    exported: int
    guessed: int  # picks with a predicted class or predicted boxes
    bytes: int
    failed: list[Failure]


def export_round(
    table: SampleTable,
    round_: Selection,
    folder: Folder,
    format: str,
    classes: Sequence[str],
    image_url: str | None,
) -> Exported:
    """`classes` are offered besides the store's. `image_url` is where the folder is served."""
    picks = recorded_picks(table, round_)
    with_picture = pictured(table, picks)
    if format != "folder" and not with_picture:
        raise BadValueError(f'the picks of {round_.id} have no pictures: use `format="folder"`')
    if format == "cvat" and round_.packet:
        raise BadValueError('a CVAT task takes one video: give clips `format="label-studio"`')
    within = cvat.IMAGES if format == "cvat" else ""
    files = {pick.id: within + file_name(pick) for pick in with_picture}

    def write_new(name: str, data: bytes) -> None:
        if not folder.size(name):  # someone may have edited one that is there
            folder.write(name, data)

    written, size, failed = write_stills(table, with_picture, files, write_new, save=True)
    _remove_rejected(table, round_, folder, within)
    stills = [written[pick.id] for pick in picks if pick.id in written]
    listed = [pick for pick in picks if pick.id in written or pick.id not in files]
    documents = {MANIFEST: manifest(listed, files)}
    if format != "folder":
        # Labels that were nudged toward the model would flatter it in a test.
        if stills and not round_.held:
            stills = _pre_labelled(table, stills, round_)
        offered = _classes(table, stills, classes)
        only_boxes = table.target.name == BOXES and not round_.packet
        address = _address(folder, image_url)
        documents |= (
            cvat.task(stills, *offered, only_boxes=only_boxes)
            if format == "cvat"
            else label_studio.project(stills, *offered, address, only_boxes=only_boxes)
        )
    table_url, *others = _write_beside(folder, documents)
    return Exported(
        selection=round_.id,
        target=table.target.name,
        folder=folder.url,
        manifest=table_url,
        documents=others,
        exported=len(listed),
        guessed=sum(bool(still.guess or still.boxes) for still in stills),
        bytes=size + sum(map(len, documents.values())),
        failed=failed,
    )


def _remove_rejected(table: SampleTable, round_: Selection, folder: Folder, within: str) -> None:
    """Delete what an earlier export wrote of picks since rejected, unless it is edited."""
    for row in table.rows_with(table.snapshot.rejected[round_.id]):
        pick = pick_at(table, row, packet=round_.packet)
        saved, name = table.snapshot.folder.read(saved_name(pick)), within + file_name(pick)
        if saved and folder.read(name) == saved:
            folder.remove_all([name])


def pictured(table: SampleTable, picks: list[Pick]) -> list[Pick]:
    """Leave out rows of ready-made features."""
    kinds = table.kinds[table.sources[table.locate(pick.id for pick in picks)]]
    return [pick for pick, kind in zip(picks, kinds, strict=True) if kind != "features"]


def write_stills(
    table: SampleTable,
    picks: list[Pick],
    files: Mapping[str, str],
    write: Callable[[str, bytes], None],
    *,
    save: bool,
) -> tuple[dict[str, Still], int, list[Failure]]:
    """Write each pick to its file. Return those that could be had, their bytes, and the rest."""
    written = {}

    def each(pick: Pick, data: bytes) -> None:
        write(files[pick.id], data)
        written[pick.id] = still_of(pick, files[pick.id], data)

    sizes, failed = encode_picks(table.snapshot, picks, Threads(), save=save, each=each)
    return written, sum(sizes.values()), failed


def still_of(pick: Pick, file: str, data: bytes) -> Still:
    size = Image.open(BytesIO(data)).size if pick.end is None else (0, 0)
    return Still(pick.id, file, pick.source, pick.time, size)


def _pre_labelled(table: SampleTable, stills: list[Still], round_: Selection) -> list[Still]:
    rows = table.rows_with(still.id for still in stills)
    if table.target.name != BOXES and table.model:
        guessed = zip(stills, guesses(table, rows), strict=True)
        return [replace(still, guess=guess) for still, guess in guessed]
    if table.target.name == BOXES and not round_.packet:
        suggested = zip(stills, suggested_boxes(table, rows), strict=True)
        return [replace(still, boxes=boxes, scores=scores) for still, (boxes, scores) in suggested]
    return stills


def _classes(
    table: SampleTable, stills: list[Still], more: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the classes of frames, without those that were corrected away, and of boxes."""
    asked, of_boxes = [*filter(None, map(class_name, more))], table.snapshot.target(BOXES).classes
    if table.target.name == BOXES:
        suggested = sorted({name for still in stills for name, _ in still.boxes})
        return [], list(dict.fromkeys(of_boxes + suggested + asked)) or [UNNAMED]
    in_use = [name for name, count in table.class_counts().items() if count]
    guessed = sorted({still.guess[0] for still in stills if still.guess})
    return list(dict.fromkeys(in_use + guessed + asked)), of_boxes


def _address(folder: Folder, image_url: str | None) -> str:
    """Return what Label Studio puts before a file's name to fetch it."""
    if image_url is None and folder.is_local:
        return f"/data/local-files/?d={quote(posixpath.basename(folder.url))}/"
    return (image_url or folder.url).rstrip("/") + "/"


def _write_beside(folder: Folder, documents: Documents) -> list[str]:
    """An earlier file may hold someone's work by now, so these take a number if one differs."""
    for number in count(1):
        named = {
            name if number == 1 else name.replace(".", f"-{number}."): data
            for name, data in documents.items()
        }
        if all(folder.read(name) in (None, data) for name, data in named.items()):
            break
    for name, data in named.items():
        folder.write(name, data)
    return list(map(folder.url_of, named))
