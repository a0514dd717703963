"""Bringing sources into a store."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import counted
from framesift.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from framesift.tasks.ingest.ingest import Ingested

app = Typer()


@app.command()
def ingest(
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
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Embed the frames that the store lacks."""
    from framesift.execution.workers import workers_at
    from framesift.tasks.ingest.ingest import ingest
    from framesift.tasks.ingest.setup import Setup

    setup = Setup(camera, time_from_name, crop, source_fps, cameras, folder_labels, label_column)
    with progress_bar(), workers_at(scheduler, workers) as running:
        result = ingest(sources, store, fps, embedder, running, setup)
    printing.show(json, asdict(result), ingested_lines(result))
    return printing.failures(result.failed)


@app.command()
def reembed(
    embedder: Annotated[str, Option(metavar="NAME", help="The new one, as for ingest.")],
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> None:
    """Move the store to another embedder. Labels and picks stay."""
    from framesift.execution.workers import workers_at
    from framesift.tasks.ingest.reembed import reembed

    with progress_bar(), workers_at(scheduler, workers) as running:
        result = reembed(store, embedder, running)
    line = (
        f"Embedded {counted(result.samples, 'sample')} of {counted(result.sources, 'source')} "
        f"with {result.embedder}. A model that was trained before needs training again."
    )
    printing.show(json, asdict(result), [line])


def ingested_lines(result: Ingested) -> Iterator[str]:
    yield from printing.abridged(result.notes)
    yield (
        f"Added {counted(result.samples, 'sample')} from {counted(result.added, 'source')}. "
        f"Already in the store: {result.skipped:,}. Failed: {len(result.failed):,}."
    )
