"""Take a store's model out of it: as a file to run on new video, or as ONNX."""

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from framesift.errors import BadValueError
from framesift.models.model_files import VARIES, Crop, Notes, embedder_of, read_head
from framesift.models.names import READY_MADE
from framesift.storage.files import Folder, plain_url
from framesift.storage.models import read_weights
from framesift.storage.records import BOXES, Source
from framesift.storage.table import SampleTable
from framesift.tasks.predict.predictions import require_model

MARK = b"framesift"  # the producer's name, near the start of an ONNX file


@dataclass(frozen=True)
class ExportedModel:
    file: str
    model: int  # its version
    classes: list[str]
    crop: Crop | str | None  # that the file applies; "varies" if the caller must
    bytes: int


def model_notes(table: SampleTable, classes: list[str]) -> Notes:
    numbers = np.unique(table.sources[table.annotated]).tolist()
    cropped = [at for at in table.snapshot[Source].having("crop") if not at.forgotten]
    keys = np.array([int(source.id, 16) for source in cropped], np.uint64)
    crop_of = dict(zip(table.numbers_of(keys).tolist(), (at.crop for at in cropped), strict=True))
    crops = set(map(crop_of.get, numbers)) or {None}
    crop, embedder = VARIES if len(crops) > 1 else crops.pop(), table.snapshot.embedder
    if embedder is None or embedder.name == READY_MADE:
        return Notes(classes)
    return Notes(classes, network=embedder.name, weights=embedder.weights, crop=crop)


@contextmanager
def on_disk(url: str) -> Iterator[str]:
    """Yield the path of a model's file, or of a copy of one that is on S3."""
    parent, name = posixpath.split(url)
    if (folder := Folder(parent)).is_local:
        yield url
        return
    with TemporaryDirectory() as scratch:
        if (data := folder.read(name)) is not None:
            Path(scratch, name).write_bytes(data)
        yield str(Path(scratch, name))


def stored_file(table: SampleTable) -> tuple[str, Notes]:
    """Return the URL of the target's model, and its notes as the store has them now."""
    if table.target.name == BOXES:
        raise BadValueError(
            "a model of boxes works on a store's objects: use `ingest()` and `detect()`, or train "
            "your own detector on `export(labelled=True)`"
        )
    model = require_model(table)
    if not (notes := model_notes(table, list(model.classes))).network:
        raise BadValueError("the model learned from ready-made features, so it takes no pixels")
    if not model.file:
        raise BadValueError("the model has no file of weights: run `train()` again")
    read_weights(table.snapshot.folder, model.file, model.crc32c)  # which checks them
    return table.snapshot.folder.url_of(model.file), notes


def export_model(table: SampleTable, to: str) -> ExportedModel:
    """Refuse to replace any file but an earlier export."""
    parent, name = posixpath.split(plain_url(to))
    folder = Folder(parent)
    if not name.lower().endswith(".onnx") or MARK not in (folder.read(name, 0, 64) or MARK):
        raise BadValueError(f"`to=` must name a new .onnx file, or an earlier export, not {to}")
    url, notes = stored_file(table)
    with on_disk(url) as path:
        from safetensors.torch import load_file

        from framesift.models.embedder import pretrained
        from framesift.models.onnx_export import onnx_bytes

        head = read_head(path)
        network = pretrained(notes.network, 0 if head else len(notes.classes))
        if head:
            embedder_of(notes)
        else:
            network.load_state_dict(load_file(path))
        folder.write(name, data := onnx_bytes(network, head, notes, MARK.decode()))
    return ExportedModel(
        file=folder.url_of(name),
        model=require_model(table).version,
        classes=list(dict.fromkeys(notes.classes)),
        crop=notes.crop,
        bytes=len(data),
    )
