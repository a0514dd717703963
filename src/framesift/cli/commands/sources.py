"""Bringing sources into a store, and finding the objects in them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.progress_bar import progress_bar
from framesift.errors import counted

if TYPE_CHECKING:
    from framesift.tasks.detect.detection import Detected
    from framesift.tasks.ingest.ingest import Ingested

app = Typer()


@app.command()
def ingest(
    context: Context,
    sources: options.Sources,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    camera: options.Camera = None,
    time_from_name: options.TimeFromName = None,
    crop: options.Crop = None,
    source_fps: options.SourceFps = None,
    cameras: options.Cameras = None,
    folder_labels: options.FolderLabels = False,
    label_column: options.LabelColumn = None,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Embed the frames that the store lacks."""
    with progress_bar():
        result = framesift.Store(store, create=True).ingest(**options.keywords(context))
    following = "select --budget 50" if result.source_ids else "status"
    printing.show(json, result, [*ingested_lines(result), printing.then(following, target)])
    return printing.failures(result.failed)


@app.command()
def reembed(
    embedder: Annotated[str, Option(metavar="NAME", help="The new one, as for ingest.")],
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Move the store to another embedder. Labels and picks stay."""
    with progress_bar():
        result = framesift.Store(store).reembed(embedder, scheduler=scheduler, workers=workers)
    line = (
        f"Embedded {counted(result.samples, 'sample')} of {counted(result.sources, 'source')} "
        f"with {result.embedder}. A model that was trained before needs training again."
    )
    printing.show(json, result, [line, printing.then("train")])


@app.command()
def detect(
    context: Context,
    detector: options.Detector = None,
    predictions: options.Predictions = None,
    since: options.Since = None,
    source: options.Patterns = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Find and embed the objects in the frames that have none yet."""
    with progress_bar():
        result = framesift.Store(store).detect(**options.keywords(context))
    line = detected_line(result)
    printing.show(json, result, [line, printing.then("select --budget 50", "boxes")])
    printing.unmatched(result.unmatched, "predictions")
    return printing.failures(result.failed)


def detected_line(result: Detected) -> str:
    return (
        f"Stored {counted(result.objects, 'object')} of {result.detector}, in "
        f"{counted(result.frames, 'frame')}. Unchanged frames: {result.unchanged:,}. "
        f"Done before: {result.skipped:,}."
    )


def ingested_lines(result: Ingested) -> Iterator[str]:
    yield from printing.abridged(result.notes)
    yield (
        f"Added {counted(result.samples, 'sample')} from {counted(result.added, 'source')}. "
        f"Already in the store: {result.skipped:,}. Failed: {len(result.failed):,}."
    )
