"""The round trip through a labelling tool."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import counted
from framesift.cli.progress_bar import progress_bar
from framesift.errors import BadValueError

if TYPE_CHECKING:
    from framesift.tasks.annotate.importing import Labelled
    from framesift.tasks.export.round import Exported
    from framesift.tasks.export.training_set import TrainingSet

app = Typer()


class Format(StrEnum):
    FOLDER = "folder"
    LABEL_STUDIO = "label-studio"
    CVAT = "cvat"
    COCO = "coco"
    YOLO = "yolo"


TOOLS, BOXES = (Format.LABEL_STUDIO, Format.CVAT), (Format.COCO, Format.YOLO)


@app.command()
def export(
    to: Annotated[str, Option(metavar="DIR", help="A folder or an s3:// URL.")],
    selection: Annotated[
        str | None, Argument(help="Such as round-2.", show_default="the latest")
    ] = None,
    format: Annotated[
        Format, Option(case_sensitive=False, help="coco and yolo are for --labelled.")
    ] = Format.FOLDER,
    classes: Annotated[
        str, Option(metavar="A,B", help="Classes for the tool to offer, besides the store's.")
    ] = "",
    image_url: Annotated[
        str | None, Option(metavar="URL", help="Where Label Studio will find this folder.")
    ] = None,
    labelled: Annotated[
        bool, Option("--labelled", help="Write all that has a label, as a training set.")
    ] = False,
    test_set: Annotated[
        bool, Option("--test-set", help="With --labelled: write the test set instead.")
    ] = False,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Write a selection to label, or the labelled frames to train on."""
    from framesift.tasks.export.round import export
    from framesift.tasks.export.training_set import export_labelled

    for is_wrong, rule in [
        (labelled and selection, "--labelled writes the labels of all rounds: name no selection"),
        (labelled and format in TOOLS, "--labelled takes --format folder, coco or yolo"),
        (not labelled and format in BOXES, f"--format {format} needs --labelled"),
        (test_set and not labelled, "--test-set needs --labelled"),
        (test_set and format in BOXES, f"{format} has the test set as a split: drop --test-set"),
        (classes and format not in TOOLS, "--classes needs --format label-studio or cvat"),
        (image_url and format != Format.LABEL_STUDIO, "--image-url needs --format label-studio"),
    ]:
        if is_wrong:
            raise BadValueError(rule)
    result: Exported | TrainingSet
    with progress_bar():
        if labelled:
            result = export_labelled(store, to, format, test_set)
            lines = training_set_lines(result, format, test_set)
        else:
            result = export(store, to, selection, format, classes.split(","), image_url)
            lines = exported_lines(result, format, image_url)
    printing.show(json, asdict(result), lines)
    return printing.failures(result.failed)


@app.command()
def label(
    file: Annotated[str, Argument(help="A CSV, or an export of Label Studio, CVAT, COCO or YOLO.")],
    field: Annotated[
        str | None,
        Option(metavar="NAME", help="The column or Label Studio control that holds the class."),
    ] = None,
    accept_guesses: Annotated[
        bool, Option("--accept-guesses", help="Also take pre-labels that no one has checked.")
    ] = False,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Import labels and boxes, by sample, by video or by time range."""
    from framesift.tasks.annotate.importing import import_labels

    result = import_labels(file, store, field=field, accept_guesses=accept_guesses)
    printing.show(json, asdict(result), labelled_lines(result))
    printing.unmatched(result.unmatched, "label")
    return 1 if result.unmatched else 0


def exported_lines(result: Exported, format: Format, image_url: str | None) -> Iterator[str]:
    picks = counted(result.exported, "pick")
    yield f"Wrote {picks} of {result.selection}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    if result.guessed:
        yield "Each has the model's guess as a pre-label."
    if format == Format.FOLDER:
        yield f"Next: fill in the label column of {result.manifest}, and give it to framesift label"
        return
    steps = _cvat(result) if format == Format.CVAT else _label_studio(result, image_url)
    yield "Next:"
    yield from (f"  {number}. {step}" for number, step in enumerate(steps, 1))


def _label_studio(result: Exported, image_url: str | None) -> Iterator[str]:
    tasks, config = result.documents
    on_s3 = result.folder.startswith("s3://")
    if not (image_url or on_s3):
        root = shlex.quote(posixpath.dirname(result.folder))
        settings = f"LOCAL_FILES_SERVING_ENABLED=true LOCAL_FILES_DOCUMENT_ROOT={root}"
        yield f"Run: {settings} label-studio start --internal-host 127.0.0.1"
    yield f"Create a project. Import {tasks}, and paste {config} as its custom template."
    if not image_url:
        kind = "Amazon S3" if on_s3 else "Local Files"
        yield f"In Settings, Cloud Storage, add {result.folder} as {kind}. Do not sync it."
    yield "Label, export as JSON, and give that file to framesift label."


def _cvat(result: Exported) -> Iterator[str]:
    annotations, labels = result.documents
    yield f"Create a CVAT task from {result.folder}/images, and paste {labels} under Labels, Raw."
    if result.guessed:
        yield f"Upload {annotations} as CVAT 1.1. Set each tag's status to checked, or change it."
    yield "Label, export as CVAT for images 1.1, and give that zip to framesift label."


def training_set_lines(result: TrainingSet, format: Format, test_set: bool) -> Iterator[str]:
    frames = counted(result.exported, "labelled frame")
    yield f"Wrote {frames}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    if result.test_set and format in BOXES:
        yield f"The test set, {counted(result.test_set, 'frame')}, is the split called test."
    elif result.test_set and not test_set:
        yield f"The test set, {counted(result.test_set, 'frame')}, is left out: see --test-set."
    if result.boxed and format not in BOXES:
        yield f"For the boxes of {counted(result.boxed, 'frame')}, use --format coco or yolo."


def labelled_lines(result: Labelled) -> Iterator[str]:
    classes = f": {', '.join(result.classes)}" if result.classes else ""
    frames, rows = counted(result.labelled, "frame"), counted(result.rows, "row")
    yield f"Labelled {frames} from {rows}{classes}."
    if result.boxes:
        yield f"Kept {result.boxes:,} {'box' if result.boxes == 1 else 'boxes'}."
    if result.as_guessed:
        yield f"In {counted(result.as_guessed, 'row')} the label is the model's guess, unchanged."
