"""The commands. Each imports its task when it runs, so that none pays for another's libraries."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.progress_bar import progress_bar

app = typer.Typer(
    help="Pick the few frames of traffic video that are worth labelling or sending.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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
    from framesift.tasks.demo import NOTE, write_demo
    from framesift.tasks.request import Request

    request = Request(budget)
    with progress_bar():
        videos, labels = write_demo(folder)
    printing.remark(NOTE)
    return _run(
        scheduler,
        workers,
        json,
        sources=[str(videos)],
        request=request,
        store=store or str(folder / "store"),
        labels=str(labels),
        report=report,
        note=NOTE,
    )


@app.command()
def run(
    sources: options.Sources,
    budget: options.Budget,
    labels: Annotated[
        str | None, Option(metavar="FILE", help="A CSV of labels by video, time range or id.")
    ] = None,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    strategy: options.Strategy = "auto",
    seed: options.Seed = 0,
    per_source: options.PerSource = None,
    per_camera: options.PerCamera = None,
    min_gap: options.MinGap = None,
    since: options.Since = None,
    patterns: options.Patterns = None,
    priority: options.Priority = None,
    store: options.Store = DEFAULT_STORE,
    report: options.Report = None,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Ingest, select, train and report, as one Prefect flow run."""
    from framesift.tasks.request import Request

    limits = per_source, per_camera, min_gap, since, tuple(patterns or ()), priority
    return _run(
        scheduler,
        workers,
        json,
        sources=sources,
        request=Request(budget, strategy, seed, *limits),
        store=store,
        labels=labels,
        fps=fps,
        embedder=embedder,
        report=report,
    )


def _run(scheduler: str | None, workers: int | None, json: bool, **job: Any) -> int:
    from framesift.flows.run import Job, run

    with progress_bar():
        outcome = run(Job(**job), scheduler, workers)
    printing.show(json, printing.outcome_fields(outcome), printing.outcome(outcome))
    if outcome.labelled:
        printing.unmatched(outcome.labelled.unmatched, "label")
    printing.unmatched(outcome.selected.unmatched, "priority")
    return printing.failures(outcome.ingested.failed)


@app.command()
def ingest(
    sources: options.Sources,
    fps: options.Fps = 1,
    embedder: options.Embedder = None,
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    workers: options.Workers = None,
    json: options.Json = False,
) -> int:
    """Embed the frames that the store lacks."""
    from framesift.tasks.ingest import ingest
    from framesift.tasks.workers import workers_at

    with progress_bar(), workers_at(scheduler, workers) as running:
        result = ingest(sources, store, fps, embedder, running)
    printing.show(json, asdict(result), printing.ingested(result))
    return printing.failures(result.failed)


@app.command()
def select(
    budget: options.Budget,
    strategy: options.Strategy = "auto",
    seed: options.Seed = 0,
    per_source: options.PerSource = None,
    per_camera: options.PerCamera = None,
    min_gap: options.MinGap = None,
    since: options.Since = None,
    patterns: options.Patterns = None,
    priority: options.Priority = None,
    packet: Annotated[
        str | None, Option(metavar="LENGTH", help="Pick stretches of video, such as 5s.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the picks and record nothing.")
    ] = False,
    store: options.Store = DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Pick frames that were not picked before, and record the round."""
    from framesift.tasks.request import Request
    from framesift.tasks.selection import select_samples
    from framesift.tasks.workers import workers_at

    limits = per_source, per_camera, min_gap, since, tuple(patterns or ()), priority
    request = Request(budget, strategy, seed, *limits, packet)
    with progress_bar(), workers_at(scheduler) as running:
        result = select_samples(store, request, running, dry_run=dry_run)
    printing.show(json, asdict(result), printing.selected(result))
    printing.unmatched(result.unmatched, "priority")


@app.command()
def release(
    selection: Annotated[str, Argument(help="Such as round-2.")],
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Return a selection's unlabelled picks to the pool."""
    from framesift.tasks.picks import release

    result = release(store, selection)
    printing.show(json, asdict(result), printing.released(result))


@app.command()
def export(
    to: Annotated[str, Option(metavar="DIR", help="A folder or an s3:// URL.")],
    selection: Annotated[
        str | None, Argument(help="Such as round-2.", show_default="the latest")
    ] = None,
    format: Annotated[options.Format, Option(help="The layout.")] = options.Format.FOLDER,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Write a selection as stills or clips, with a manifest to label."""
    from framesift.tasks.export import export

    with progress_bar():
        result = export(store, to, selection)
    printing.show(json, asdict(result), printing.exported(result))
    return printing.failures(result.failed)


@app.command()
def label(
    file: Annotated[str, Argument(help="A CSV with the columns label, and id or video.")],
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Import labels, by sample id, by video or by time range."""
    from framesift.tasks.labels import import_labels

    result = import_labels(file, store)
    printing.show(json, asdict(result), printing.labelled(result))
    printing.unmatched(result.unmatched, "label")
    return 1 if result.unmatched else 0


@app.command()
def status(store: options.Store = DEFAULT_STORE, json: options.Json = False) -> None:
    """Show what the store holds, and what failed."""
    from framesift.tasks.status import status

    result = status(store)
    printing.show(json, asdict(result), printing.status(result))
