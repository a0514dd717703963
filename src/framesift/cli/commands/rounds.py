"""Making and undoing selections."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.progress_bar import progress_bar
from framesift.errors import counted

if TYPE_CHECKING:
    from framesift.tasks.select.rounds import Selected

app = Typer()

DryRun = Annotated[bool, Option("--dry-run", help="Show the picks and record nothing.")]


@app.command()
def select(
    context: Context,
    budget: options.Budget = "",
    strategy: options.Strategy = "auto",
    seed: options.Seed = 0,
    per_source: options.PerSource = None,
    per_camera: options.PerCamera = None,
    min_gap: options.MinGap = None,
    since: options.Since = None,
    source: options.Patterns = None,
    priority: options.Priority = None,
    favour: options.Favour = None,
    detector: options.Detector = None,
    packet: Annotated[
        str | None, Option(metavar="LENGTH", help="Pick stretches of video, such as 5s.")
    ] = None,
    holdout: Annotated[
        int | None,
        Option(min=1, metavar="N", help="First set a random test set of N frames aside, to label."),
    ] = None,
    keep_junk: options.KeepJunk = False,
    dry_run: DryRun = False,
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Pick frames that were not picked before, and record the round."""
    keywords = options.keywords(context, "budget")
    with progress_bar():
        result = framesift.Store(store).select(budget or None, **keywords)
    rounds = [result.holdout, result] if result.holdout and budget else [result]
    printing.show(json, result, (line for round_ in rounds for line in selected_lines(round_)))
    printing.unmatched(result.unmatched, "priority")


@app.command()
def reject(
    ids: Annotated[list[str], Argument(metavar="ID...", help="A pick's id, or its still's name.")],
    store: options.Store = options.DEFAULT_STORE,
    scheduler: options.Scheduler = None,
    json: options.Json = False,
) -> None:
    """Drop picks for good, with the frames that look like them, and pick others in their place."""
    with progress_bar():
        result = framesift.Store(store).reject(ids, scheduler=scheduler)
    lines = [f"Rejected {counted(len(set(ids)), 'pick')}. In their place:", *selected_lines(result)]
    printing.show(json, result, lines)


@app.command()
def release(
    selection: Annotated[str, Argument(help="Such as round-2.")],
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Return a selection's unlabelled picks to the pool."""
    result = framesift.Store(store).release(selection)
    returned = f"Returned {counted(result.released, 'pick')} of {result.selection} to the pool."
    printing.show(
        json,
        result,
        [
            f"{returned} Labelled, and so kept: {result.kept:,}.",
            printing.then("select --budget 50"),
        ],
    )


def selected_lines(result: Selected) -> Iterator[str]:
    yield from round_lines(result)
    if not result.samples:
        yield printing.then("status" if result.pool or result.junk else "ingest SOURCE")
        return
    yield from printing.abridged(
        [f"  {p.id}  {p.time:8.2f} s  {p.source}  ({p.reason})" for p in result.samples]
    )
    name = result.selection
    if not name:
        yield "Nothing was recorded. Next: the same command without --dry-run"
    else:
        yield printing.then(f"export {name} --to DIR")


def round_lines(result: Selected) -> Iterator[str]:
    yield _summary(result)
    if result.junk:
        yield f"Left out {counted(result.junk, 'frame')} as junk: --keep-junk offers them too."


def _summary(result: Selected) -> str:
    if not result.samples:
        return "Nothing fits the budget and limits." if result.pool else "Nothing is left to pick."
    pool = counted(result.pool, "frame" if result.samples[0].end is None else "packet")
    name = f" as {result.selection}" if result.selection else ""
    name += printing.for_target(result.target)
    how = "at random" if result.mode in ("testing", "random") else f"by {result.strategy}"
    why = "" if result.mode == "random" else f", for {result.mode}"
    return f"Picked {len(result.samples):,} of {pool}{name}, {how}{why}."
