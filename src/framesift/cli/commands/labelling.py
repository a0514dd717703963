"""The round trip through a labelling tool."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.progress_bar import progress_bar
from framesift.errors import counted

if TYPE_CHECKING:
    from framesift.tasks.annotate.importing import Labelled
    from framesift.tasks.annotate.retracting import Undone
    from framesift.tasks.export.round import Exported
    from framesift.tasks.export.training_set import TrainingSet

app = Typer()

Format = Literal["folder", "label-studio", "cvat", "coco", "yolo"]
BOXES = "coco", "yolo"


@app.command()
def export(
    context: Context,
    to: Annotated[str, Option(metavar="DIR", help="A folder or an s3:// URL.")],
    selection: Annotated[
        str | None, Argument(help="Such as round-2.", show_default="the latest")
    ] = None,
    format: Annotated[
        Format, Option(case_sensitive=False, help="coco and yolo are for --labelled.")
    ] = "folder",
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
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Write a selection to label, or the labelled frames to train on."""
    with progress_bar():
        result: Any = framesift.Store(store).export(**options.keywords(context))
    if labelled:
        lines = training_set_lines(result, format, test_set)
        printing.show(json, result, [*lines, printing.then("select --budget 50", target)])
    else:
        printing.show(json, result, exported_lines(result, format, image_url))
    return printing.failures(result.failed)


@app.command()
def label(
    context: Context,
    file: Annotated[
        str | None, Argument(help="A CSV, or an export of Label Studio, CVAT, COCO or YOLO.")
    ] = None,
    field: Annotated[
        str | None,
        Option(metavar="NAME", help="The column or Label Studio control that holds the class."),
    ] = None,
    accept_guesses: Annotated[
        bool, Option("--accept-guesses", help="Also take pre-labels that no one has checked.")
    ] = False,
    replace: Annotated[
        bool, Option("--replace", help="Let it empty frames that have boxes, or replace classes.")
    ] = False,
    undo: Annotated[bool, Option("--undo", help="Take back the last import.")] = False,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Import labels and boxes, by sample, by video or by time range."""
    result: Any = (opened := framesift.Store(store)).label(
        file, **options.keywords(context, "file")
    )
    if undo:
        printing.show(json, result, [*undone_lines(result), printing.then("label FILE", target)])
        return 0
    rounds = opened.snapshot.standing
    following = "select --budget 50" if rounds and all(at.held for at in rounds) else "train"
    printing.show(json, result, [*labelled_lines(result), printing.then(following, result.target)])
    printing.unmatched(result.unmatched, "label")
    return 1 if result.unmatched else 0


@app.command()
def unlabel(
    ids: Annotated[
        list[str], Argument(metavar="ID...", help="A sample's id, or a still's or source's name.")
    ],
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Take back the labels of some samples."""
    result = framesift.Store(store).unlabel(ids, target=target)
    line = f"Took back the labels of {counted(result.unlabelled, 'frame')} for {result.target}."
    undo = [f"To restore them: {printing.command('label --undo')}"] if result.unlabelled else []
    printing.show(json, result, [line, *undo, printing.then("train", result.target)])


@app.command()
def classes(
    rename: Annotated[
        tuple[str, str] | None,
        Option(metavar="OLD NEW", help="Rename a class. If NEW is a class already, they merge."),
    ] = None,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """List a target's classes with their numbers, or rename or merge them."""
    result = framesift.Store(store).classes(rename=rename, target=target)
    unit = "boxes" if result.target == "boxes" else "frames"
    counts = enumerate(result.classes.items())
    lines = [f"{number:4}  {name}  ({unit}: {count:,})" for number, (name, count) in counts]
    title = f"Classes of the target {result.target}: {len(lines):,}"
    printing.show(json, result, [title, *lines, printing.then("status", target)])


def exported_lines(result: Exported, format: Format, image_url: str | None) -> Iterator[str]:
    picks = counted(result.exported, "pick")
    yield f"Wrote {picks} of {result.selection}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    if result.guessed and result.target == "boxes":
        yield f"{result.guessed:,} of them come with predicted boxes to correct."
    elif result.guessed:
        yield "Each has the model's guess as a pre-label."
    label = printing.command("label", result.target if printing.for_target(result.target) else None)
    if format == "folder" and result.target == "boxes":
        yield f"Next: draw their boxes in any tool, and give its export to {label}"
        return
    if format == "folder":
        yield f"Next: fill in the label column of {result.manifest}, and give it to {label}"
        return
    *steps, last = _cvat(result) if format == "cvat" else _label_studio(result, image_url)
    yield "Next:"
    yield from (f"  {n}. {step}" for n, step in enumerate([*steps, f"{last} to {label}."], 1))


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
    yield "Label, export as JSON, and give that file"


def _cvat(result: Exported) -> Iterator[str]:
    annotations, labels = result.documents
    yield f"Create a CVAT task from {result.folder}/images, and paste {labels} under Labels, Raw."
    if result.guessed and result.target == "boxes":
        yield (
            f"Upload {annotations} as CVAT 1.1. In each image, correct the boxes, or set the "
            "status of its tag to checked."
        )
    elif result.guessed:
        yield f"Upload {annotations} as CVAT 1.1. Set each tag's status to checked, or change it."
    yield "Label, export as CVAT for images 1.1, and give that zip"


def training_set_lines(result: TrainingSet, format: Format, test_set: bool) -> Iterator[str]:
    frames = counted(result.exported, "labelled frame")
    yield f"Wrote {frames}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    if result.validation:
        yield f"The split called val has {counted(result.validation, 'frame')} of them."
    elif format == "yolo":
        yield "The split called val is empty: label at least two frames outside the test set."
    if result.test_set and format in BOXES:
        yield f"The test set, {counted(result.test_set, 'frame')}, is the split called test."
    elif result.test_set and not test_set:
        yield f"The test set, {counted(result.test_set, 'frame')}, is left out: see --test-set."
    if result.boxed and format not in BOXES:
        yield f"For the boxes of {counted(result.boxed, 'frame')}, use --format coco or yolo."


def labelled_lines(result: Labelled) -> Iterator[str]:
    classes = f": {', '.join(result.classes)}" if result.classes else ""
    frames, rows = counted(result.labelled, "frame"), counted(result.rows, "row")
    yield f"Labelled {frames} from {rows}{printing.for_target(result.target)}{classes}."
    if result.boxes:
        yield f"Kept {result.boxes:,} {'box' if result.boxes == 1 else 'boxes'}."
    if result.as_guessed:
        yield f"In {counted(result.as_guessed, 'row')} the label is the model's guess, unchanged."
    yield from printing.abridged(result.notes)


def undone_lines(result: Undone) -> Iterator[str]:
    when = f"{result.imported[:16].replace('T', ' ')} UTC"
    yield (
        f"Took back {result.file} of {when}: {counted(result.annotations, 'annotation')} for "
        f"{' and '.join(result.targets)}. What was there before counts again."
    )
