"""Inspecting and maintaining a store."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import framesift
from framesift.cli import options, printing
from framesift.cli.printing import abridged
from framesift.cli.progress_bar import progress_bar
from framesift.errors import BadValueError, counted

if TYPE_CHECKING:
    from framesift.tasks.maintain.checking import Checked
    from framesift.tasks.maintain.forgetting import Forgot, Lifted, Loss
    from framesift.tasks.maintain.status import Status

app = Typer()

NOUNS = {"features": "feature file"}
NAMED = 8  # of cameras, classes or rounds, on one line


@app.command()
def status(
    target: options.Target = None,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Show what the store holds, what failed, and what to do next."""
    result = framesift.Store(store).status(target=target)
    printing.show(json, result, status_lines(result))


@app.command()
def forget(
    sources: Annotated[
        list[str],
        Argument(
            metavar="SOURCE...", help="A source's path, name or id, a folder, or a pick's id."
        ),
    ],
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask, whatever goes.")] = False,
    lift: Annotated[
        bool, Option("--lift", help="Lift their ban instead, so that they can be ingested again.")
    ] = False,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Remove sources' features, stills and labels, and ban them from later ingests."""
    can_ask = bool(sys.stdin and sys.stdin.isatty())
    result: Any = framesift.Store(store).forget(sources, yes=yes or (can_ask and _ask), lift=lift)
    printing.show(
        json,
        result,
        lifted_lines(result) if lift else [*forgot_lines(result), printing.then("status")],
    )


@app.command()
def check(
    repair: Annotated[
        bool, Option("--repair", help="Drop damaged segments, so that ingest makes them again.")
    ] = False,
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> int:
    """Read the whole store, and say what is damaged and how to mend it."""
    with progress_bar():
        result = framesift.Store(store).check(repair=repair)
    following = "check" if result.problems else "ingest SOURCE" if result.lacking else "status"
    printing.show(json, result, [*checked_lines(result), printing.then(following)])
    for line in abridged([f"Error: {found.cause}: {found.remedy}" for found in result.problems]):
        printing.remark(line)
    return 1 if result.problems or result.lacking else 0


@app.command()
def compact(
    grace: Annotated[
        str,
        Option(
            metavar="LENGTH",
            help="Delete only what has been out of use this long. 0 is safe if nothing else runs.",
        ),
    ] = "24h",
    store: options.Store = options.DEFAULT_STORE,
    json: options.Json = False,
) -> None:
    """Merge small segments, and clear what killed writers left."""
    result = framesift.Store(store).compact(grace=grace)
    lines = [
        f"Merged {counted(result.merged, 'segment')}: the store now has {result.segments:,}.",
        f"Deleted {counted(result.removed, 'unused file')} ({result.freed / 1e6:,.1f} MB).",
        printing.then("status"),
    ]
    printing.show(json, result, lines)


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
    if result.junk:
        yield f"Junk        {sum(result.junk.values()):,}{_tally(result.junk)}"
    if result.unchecked:
        yield f"Unchecked   {result.unchecked:,}, for junk: reembed looks at them"
    if result.rejected:
        yield f"Rejected    {result.rejected:,}"
    yield f"Labelled    {result.labelled:,}{_tally(result.classes)}"
    if result.targets.keys() - {"classes", "boxes"}:
        yield f"Targets     {len(result.targets):,}{_tally(result.targets)}. Shown: {result.target}"
    if result.detected:
        yield f"Objects     {result.objects:,} in {counted(result.detected, 'frame')}"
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
        line = f"Model       {model.method}, from {counted(model.samples, 'sample')}, {when}"
        changed = f"; {counted(model.newer_labels, 'label')} changed since"
        yield line + changed if model.newer_labels else line
    else:
        yield "Model       none yet"
    yield f"Failed      {len(result.failed):,}"
    yield from abridged([f"  {failure.source}: {failure.reason}" for failure in result.failed])
    for number, step in enumerate(result.next):
        yield f"{'' if number else 'Next':12}{printing.command(step.command)}  ({step.reason})"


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
    yield "No ingest takes them in again, until you lift the ban with framesift forget --lift"
    if result.models:
        yield "The models that were made of them went too. Next: framesift train"


def lifted_lines(result: Lifted) -> Iterator[str]:
    yield f"Lifted the ban on {counted(len(result.sources), 'source')}:"
    yield from abridged([f"  {name}" for name in result.sources])
    yield f"{printing.then('ingest SOURCE')}  (which brings their labels and picks back too)"


def checked_lines(result: Checked) -> Iterator[str]:
    yield from abridged([f"Repaired: {cause}" for cause in result.repaired])
    if result.lacking:
        sources = counted(len(result.lacking), "source")
        yield f"The store is incomplete: {sources} lost samples in a repair. Ingest them again:"
        yield from abridged([f"  {name}" for name in result.lacking])
    if result.problems:
        yield f"Found {counted(len(result.problems), 'problem')}."
        return
    read = f"{counted(result.commits, 'commit')} and {counted(result.segments, 'segment')}"
    yield f"{'Nothing else is wrong' if result.lacking else 'The store is sound'}: read {read}."
    if result.unused >= 1e5:
        yield f"{result.unused / 1e6:,.1f} MB is unused: framesift compact clears it after a day."


def _tally(counts: dict[str, int]) -> str:
    named = [f"{name} {count:,}" for name, count in list(counts.items())[:NAMED]]
    return f" ({', '.join(named)}{', …' if len(counts) > NAMED else ''})" if counts else ""


def _ask(loss: Loss) -> bool:
    printing.remark(f"This will {loss.described()}. Go on? [y/N]")
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BadValueError("nothing was forgotten")
    return True
