"""Looking at a store, and looking after it."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import abridged, counted
from framesift.cli.progress_bar import progress_bar
from framesift.errors import BadValueError

if TYPE_CHECKING:
    from framesift.tasks.maintain.checking import Checked
    from framesift.tasks.maintain.forgetting import Forgot, Loss
    from framesift.tasks.maintain.status import Status

app = Typer()

NOUNS = {"features": "feature file"}
NAMED = 8  # of cameras, classes or rounds, on one line


@app.command()
def status(store: options.Store = DEFAULT_STORE, json: options.Json = False) -> None:
    """Show what the store holds, what failed, and what to do next."""
    from framesift.tasks.maintain.status import status

    result = status(store)
    printing.show(json, asdict(result), status_lines(result))


@app.command()
def forget(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...", help="A source's path, name or id, a folder, or a pick's id."
        ),
    ],
    yes: Annotated[bool, Option("--yes", "-y", help="Drop their labels without asking.")] = False,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Remove sources' features, stills and labels, and never ingest them again."""
    from framesift.tasks.maintain.forgetting import forget

    result = forget(store, sources, (lambda _: None) if yes else _ask)
    printing.show(json, asdict(result), forgot_lines(result))


@app.command()
def check(
    repair: Annotated[
        bool, Option("--repair", help="Drop damaged segments, so that ingest makes them again.")
    ] = False,
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Read the whole store, and say what is damaged and how to mend it."""
    from framesift.tasks.maintain.checking import check

    with progress_bar():
        result = check(store, repair)
    printing.show(json, asdict(result), checked_lines(result))
    for line in abridged([f"Error: {found.cause}: {found.remedy}" for found in result.problems]):
        printing.remark(line)
    return 1 if result.problems else 0


@app.command()
def compact(
    grace: Annotated[
        str,
        Option(
            metavar="LENGTH",
            help="Delete only what has been out of use this long. 0 is safe if nothing else runs.",
        ),
    ] = "24h",
    store: options.Store = DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Merge small segments, and clear what killed writers left."""
    from framesift.api.quantities import parse_seconds
    from framesift.tasks.maintain.compaction import compact

    result = compact(store, float(parse_seconds(grace, "--grace")))
    lines = [
        f"Merged {counted(result.merged, 'segment')}: the store now has {result.segments:,}.",
        f"Deleted {counted(result.removed, 'unused file')} ({result.freed / 1e6:,.1f} MB).",
    ]
    printing.show(json, asdict(result), lines)


def status_lines(result: Status) -> Iterator[str]:
    kinds = ", ".join(counted(n, NOUNS.get(kind, kind)) for kind, n in result.kinds.items())
    yield f"Store       {result.store}"
    yield f"Embedder    {result.embedder or 'none yet'}"
    yield f"Sources     {result.sources:,}" + (f" ({kinds})" if kinds else "")
    if result.forgotten:
        yield f"Forgotten   {result.forgotten:,}"
    cameras = {name.rpartition("/")[2]: n for name, n in result.cameras.items()}  # often paths
    cameras = cameras if len(cameras) == len(result.cameras) else result.cameras
    yield f"Cameras     {len(cameras):,}{_tally(cameras)}"
    yield f"Samples     {result.samples:,}"
    yield f"Labelled    {result.labelled:,}{_tally(result.classes)}"
    if result.boxes:
        yield f"Boxes       {sum(result.boxes.values()):,}{_tally(result.boxes)}"
    rounds = [f"{name} ({counted(picks, 'pick')})" for name, picks in result.selections.items()]
    yield f"Selections  {len(rounds):,}" + (f", the latest {rounds[-1]}" if rounds else "")
    if result.awaiting:
        waiting = counted(sum(result.awaiting.values()), "pick")
        yield f"To label    {waiting}{_tally(dict(reversed(result.awaiting.items())))}"
    if result.held_out:
        held = f"{result.held_out:,} held out of the pool"
        yield f"Test set    {counted(result.test_samples, 'sample')}, of {held}"
    if model := result.model:
        when = f"{model.created[:16].replace('T', ' ')} UTC"
        newer = f"; {counted(model.newer_labels, 'label')} came since" if model.newer_labels else ""
        yield f"Model       {model.method}, from {counted(model.samples, 'sample')}, {when}{newer}"
    else:
        yield "Model       none yet"
    yield f"Failed      {len(result.failed):,}"
    yield from abridged([f"  {failure.source}: {failure.reason}" for failure in result.failed])
    for number, step in enumerate(result.next):
        yield f"{'' if number else 'Next':12}framesift {step.command}  ({step.reason})"


def forgot_lines(result: Forgot) -> Iterator[str]:
    if not result.sources:
        yield f"It was forgotten before. Deleted {counted(result.files, 'file')} that remained."
        return
    yield (
        f"Forgot {counted(len(result.sources), 'source')}, with "
        f"{counted(result.samples, 'sample')}, {counted(result.labels, 'label')} and "
        f"{counted(result.reports, 'report')}:"
    )
    yield from abridged([f"  {name}" for name in result.sources])
    yield "The files themselves, and exports outside the store, are yours to delete."
    if result.models:
        yield "The models went with the labels. Next: framesift train"


def checked_lines(result: Checked) -> Iterator[str]:
    yield from abridged([f"Repaired: {cause}" for cause in result.repaired])
    if result.lacking:
        yield "Ingest these again:"
        yield from abridged([f"  {name}" for name in result.lacking])
    if result.problems:
        yield f"Found {counted(len(result.problems), 'problem')}."
        return
    read = f"{counted(result.commits, 'commit')} and {counted(result.segments, 'segment')}"
    yield f"The store is sound: read {read}."
    if result.unused >= 1e5:
        yield f"{result.unused / 1e6:,.1f} MB is unused: framesift compact clears it after a day."


def _tally(counts: dict[str, int]) -> str:
    named = [f"{name} {count:,}" for name, count in list(counts.items())[:NAMED]]
    return f" ({', '.join(named)}{', …' if len(counts) > NAMED else ''})" if counts else ""


def _ask(loss: Loss) -> None:
    lost = counted(loss.labels, "label")
    lost += f" and {counted(loss.models, 'trained model')}" if loss.models else ""
    if not (sys.stdin and sys.stdin.isatty()):
        raise BadValueError(f"this would drop {lost} for good: add --yes if you mean it")
    print(f"This drops {lost} for good. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadValueError("nothing was forgotten")
