"""Write a selection as stills or clips, with a manifest and what a labelling tool needs."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import count
from urllib.parse import quote

import numpy as np
from PIL import Image

from framesift.errors import BadValueError
from framesift.execution.workers import Threads
from framesift.formats import cvat, label_studio
from framesift.formats.manifest import file_name, manifest
from framesift.formats.rows import class_name
from framesift.formats.stills import Documents, Still
from framesift.storage.files import Folder
from framesift.storage.store import Store, open_store
from framesift.storage.table import SampleTable, source_id_of
from framesift.tasks.maintain.status import Failure
from framesift.tasks.predict.probabilities import guesses
from framesift.tasks.select.picks import Pick, recorded_picks
from framesift.tasks.select.stills import encode_picks

MANIFEST = "manifest.csv"


@dataclass(frozen=True)
class Exported:
    selection: str
    folder: str
    manifest: str
    documents: list[str]  # those for the tool
    exported: int
    guessed: int  # picks with a pre-label
    bytes: int
    failed: list[Failure]


def export(
    store: str,
    to: str,
    selection: str | None = None,
    format: str = "folder",
    classes: Sequence[str] = (),
    image_url: str | None = None,
) -> Exported:
    """`classes` are offered besides the store's. `image_url` is where the folder is served."""
    opened, folder = open_store(store), Folder(to)
    table = opened.table()
    round_, picks = recorded_picks(opened, selection, table)
    pictured = [pick for pick in picks if has_picture(table, pick)]
    if format != "folder" and not pictured:
        raise BadValueError(f"the picks of {round_.id} have no pictures: use --format folder")
    if format == "cvat" and round_.packet:
        raise BadValueError("a CVAT task takes one video: export clips with --format label-studio")
    within = cvat.IMAGES if format == "cvat" else ""
    files = {pick.id: within + file_name(pick) for pick in pictured}
    written, size, failed = write_stills(opened, pictured, folder, files, save=True)
    stills = [written[pick.id] for pick in picks if pick.id in written]
    listed = [pick for pick in picks if pick.id in written or pick.id not in files]
    documents = {MANIFEST: manifest(listed, files)}
    if format != "folder":
        # Labels that were nudged toward the model would flatter it in a test.
        if not round_.held and (guessed := guesses(table, table.rows_with(s.id for s in stills))):
            stills = [replace(s, guess=guess) for s, guess in zip(stills, guessed, strict=True)]
        offered = _classes(table, stills, classes)
        documents |= (
            cvat.task(stills, *offered)
            if format == "cvat"
            else label_studio.project(stills, *offered, _address(folder, image_url))
        )
    table_url, *others = _write_beside(folder, documents)
    size += sum(map(len, documents.values()))
    with_guess = sum(still.guess is not None for still in stills)
    return Exported(round_.id, folder.url, table_url, others, len(listed), with_guess, size, failed)


def has_picture(table: SampleTable, pick: Pick) -> bool:
    return table.catalogue.sources[source_id_of(pick.id)].kind != "features"


def write_stills(
    store: Store, picks: list[Pick], folder: Folder, files: Mapping[str, str], *, save: bool
) -> tuple[dict[str, Still], int, list[Failure]]:
    """Write each pick to its file. Return those that could be had, their bytes, and the rest."""
    written = {}

    def write(pick: Pick, data: bytes) -> None:
        written[pick.id] = write_still(folder, files[pick.id], pick, data)

    sizes, failed = encode_picks(store, picks, Threads(), save=save, each=write)
    return written, sum(sizes.values()), failed


def write_still(folder: Folder, file: str, pick: Pick, data: bytes) -> Still:
    folder.write(file, data)
    size = Image.open(BytesIO(data)).size if pick.end is None else (0, 0)
    return Still(pick.id, file, pick.source, pick.time, size)


def _classes(
    table: SampleTable, stills: list[Still], more: Sequence[str]
) -> tuple[list[str], list[str]]:
    """Return the classes of frames and of boxes, without those that were corrected away."""
    in_use = {table.classes[code] for code in np.unique(table.labels) if code >= 0}
    guessed = {still.guess[0] for still in stills if still.guess}
    of_boxes = {box.name for boxes in table.catalogue.boxes.values() for box in boxes}
    return sorted({*in_use, *guessed, *map(class_name, more)} - {""}), sorted(of_boxes)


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
