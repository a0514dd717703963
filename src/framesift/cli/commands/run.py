"""The whole loop in one command."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option, Typer

from framesift.cli import options, printing
from framesift.cli.commands.labelling import labelled_lines
from framesift.cli.commands.learning import learned_lines
from framesift.cli.commands.rounds import round_lines
from framesift.cli.commands.sources import detected_line, ingested_lines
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
    """Draw synthetic, labelled traffic clips, and run on them: for classes, then for boxes."""
    from framesift.api.demo import BOX_BUDGET, BOX_NOTE, NOTE, write_demo
    from framesift.api.parsing import parse_budget

    parse_budget(budget)
    with progress_bar():
        files = write_demo(folder)
    printing.remark(NOTE)
    shared = {
        "sources": [str(files.videos)],
        "store": options.noted(store or str(folder / "store")),
    }
    for_classes = {
        "target": "classes",
        "request": {"budget": budget},
        "labels": str(files.labels),
        "report": report,
        "note": NOTE,
    }
    for_boxes = {
        "target": "boxes",
        "request": {"budget": BOX_BUDGET},
        "labels": str(files.boxes),
        "predictions": str(files.predictions),
        "note": f"{NOTE} {BOX_NOTE}",
    }
    classes, boxes = _run([shared | for_classes, shared | for_boxes], scheduler, workers)
    lines = [*ingested_lines(classes.ingested), *outcome_lines(classes)]
    lines += ["", f"The same loop for boxes. {BOX_NOTE}", *outcome_lines(boxes), _next(boxes)]
    printing.show(json, outcome_fields(classes) | {"boxes": outcome_fields(boxes)}, lines)
    return _problems(classes)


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
    detector: options.Detector = None,
    predictions: options.Predictions = None,
    favour: options.Favour = None,
    keep_junk: options.KeepJunk = False,
    store: options.Store = options.DEFAULT_STORE,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Ingest, select, train and report, as one Prefect flow run."""
    given = context.params | {"patterns": source or ()}  # each part takes the fields that it has
    (outcome,) = _run([given | {"request": given, "setup": given}], scheduler, workers)
    lines = [*ingested_lines(outcome.ingested), *outcome_lines(outcome), _next(outcome)]
    printing.show(json, outcome_fields(outcome), lines)
    return _problems(outcome)


def _run(jobs: list[dict[str, Any]], scheduler: str | None, workers: int | None) -> list[Outcome]:
    from framesift.flows.run import Job, run

    with progress_bar():
        return run(list(map(Job.model_validate, jobs)), scheduler, workers)


def _next(outcome: Outcome) -> str:
    tool = " --format label-studio" * (outcome.selected.target == "boxes")
    return printing.then(f"export {outcome.selected.selection} --to DIR{tool}")


def _problems(outcome: Outcome) -> int:
    """Say what was left out, and return the exit status."""
    if outcome.detected:
        printing.unmatched(outcome.detected.unmatched, "predictions")
    if outcome.labelled:
        printing.unmatched(outcome.labelled.unmatched, "label")
    printing.unmatched(outcome.selected.unmatched, "priority")
    return printing.failures(outcome.ingested.failed)


def outcome_lines(result: Outcome) -> Iterator[str]:
    if result.labelled:
        yield from labelled_lines(result.labelled)
    if result.detected:
        yield detected_line(result.detected)
    yield from round_lines(result.selected)
    if result.selected.target != "boxes":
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
        "detected": result.detected,
    }
