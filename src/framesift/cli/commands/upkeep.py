"""Looking at a store, and looking after it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from typer import Typer

from framesift.cli import options, printing
from framesift.cli.options import DEFAULT_STORE
from framesift.cli.printing import abridged

if TYPE_CHECKING:
    from framesift.tasks.status import Status

app = Typer()


@app.command()
def status(store: options.Store = DEFAULT_STORE, json: options.Json = False) -> None:
    """Show what the store holds, and what failed."""
    from framesift.tasks.status import status

    result = status(store)
    printing.show(json, asdict(result), status_lines(result))


def status_lines(result: Status) -> Iterator[str]:
    classes = ", ".join(f"{name} {count:,}" for name, count in result.classes.items())
    rounds = [f"{name} ({picks:,})" for name, picks in result.selections.items()]
    yield f"Store       {result.store}"
    yield f"Embedder    {result.embedder or 'none yet'}"
    yield f"Sources     {result.sources:,}"
    yield f"Samples     {result.samples:,}"
    yield f"Labelled    {result.labelled:,}" + (f" ({classes})" if classes else "")
    yield f"Selections  {len(rounds):,}" + (f", the latest {rounds[-1]}" if rounds else "")
    yield f"Failed      {len(result.failed):,}"
    yield from abridged([f"  {failure.source}: {failure.reason}" for failure in result.failed])
