"""The whole loop in one command."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option, Typer

from framesift.cli import options, printing
from framesift.cli.commands.labelling import labelled_lines
from framesift.cli.commands.learning import learned_lines
from framesift.cli.commands.rounds import round_line
from framesift.cli.commands.sources import ingested_lines
from framesift.cli.progress_bar import progress_bar

if TYPE_CHECKING:
    from framesift.flows.run import Outcome

app = Typer()


@app.command()
def demo(
    folder: Annotated[Path, Option(help="Where to put the clips.")] = Path("framesift-demo"),
    budget: options.Budget = "50",
    store: Annotated[
        str | None,
        Option(
            envvar="FRAMESIFT_STORE",
            metavar="URL",
            help="A folder or an s3:// URL.",
            show_default="in --folder, apart from your own video",
        ),
    ] = None,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Draw synthetic, labelled traffic clips, and run on them."""
    from framesift.api.demo import NOTE, write_demo
    from framesift.api.parsing import parse_budget

    parse_budget(budget)
    with progress_bar():
        videos, labels = write_demo(folder)
    printing.remark(NOTE)
    job = {
        "sources": [str(videos)],
        "request": {"budget": budget},
        "store": store or str(folder / "store"),
        "labels": str(labels),
        "report": report,
        "note": NOTE,
    }
    return _run(job, scheduler, workers, json)


@app.command()
def run(
    context: Context,
    sources: options.Sources,
    budget: options.Budget,
    labels: Annotated[
        str | None, Option(metavar="FILE", help="Labels to import, as for label.")
    ] = None,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    camera: options.Camera = None,
    time_from_name: options.TimeFromName = None,
    crop: options.Crop = None,
    source_fps: options.SourceFps = None,
    cameras: options.Cameras = None,
    folder_labels: options.FolderLabels = False,
    label_column: options.LabelColumn = None,
    strategy: options.Strategy = "auto",
    seed: options.Seed = 0,
    per_source: options.PerSource = None,
    per_camera: options.PerCamera = None,
    min_gap: options.MinGap = None,
    since: options.Since = None,
    source: options.Patterns = None,
    priority: options.Priority = None,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Ingest, select, train and report, as one Prefect flow run."""
    given = context.params | {"patterns": source or ()}  # each part takes the fields that it has
    return _run(given | {"request": given, "setup": given}, scheduler, workers, json)


def _run(job: dict[str, Any], scheduler: str | None, workers: int | None, json: bool) -> int:
    from framesift.flows.run import Job, run

    with progress_bar():
        outcome = run(Job.model_validate(job), scheduler, workers)
    printing.show(json, outcome_fields(outcome), outcome_lines(outcome))
    if outcome.labelled:
        printing.unmatched(outcome.labelled.unmatched, "label")
    printing.unmatched(outcome.selected.unmatched, "priority")
    return printing.failures(outcome.ingested.failed)


def outcome_lines(result: Outcome) -> Iterator[str]:
    yield from ingested_lines(result.ingested)
    if result.labelled:
        yield from labelled_lines(result.labelled)
    yield round_line(result.selected)
    yield f"The stream sampler, seeing each frame once, took {len(result.streamed):,}."
    yield from learned_lines(result.learned)


def outcome_fields(result: Outcome) -> dict[str, Any]:
    return {
        **printing.plain(result.selected),
        **printing.plain(result.learned),
        "added": result.ingested.added,
        "skipped": result.ingested.skipped,
        "failed": result.ingested.failed,
        "unmatched": result.labelled.unmatched if result.labelled else [],
        "stream": result.streamed,
    }
