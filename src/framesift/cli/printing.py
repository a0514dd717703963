"""Results in words. JSON or results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from framesift.flows.run import Outcome
    from framesift.tasks.export import Exported
    from framesift.tasks.ingest import Ingested
    from framesift.tasks.label_matching import Unmatched
    from framesift.tasks.labels import Labelled
    from framesift.tasks.picks import Released
    from framesift.tasks.selection import Selected
    from framesift.tasks.status import Failure, Status

LISTED = 20  # lines of a list; --json has them all


def show(as_json: bool, fields: dict[str, Any], lines: Iterable[str]) -> None:
    print(json.dumps(fields) if as_json else "\n".join(map(_inert, lines)), flush=True)


def remark(line: str) -> None:
    print(_inert(line), file=sys.stderr)


def failures(failed: Sequence[Failure]) -> int:
    """List them, and return the exit status."""
    for failure in failed:
        remark(f"Error: {failure.source}: {failure.reason}")
    return 1 if failed else 0


def unmatched(rows: Sequence[Unmatched], kind: str) -> None:
    lines = [f"Line {row.row} of the {kind} file was left out: {row.reason}" for row in rows]
    for line in _some(lines):
        remark(line)


def ingested(result: Ingested) -> Iterator[str]:
    yield (
        f"Added {_count(result.samples, 'frame')} from {_count(result.added, 'source')}. "
        f"Already in the store: {result.skipped:,}. Failed: {len(result.failed):,}."
    )


def labelled(result: Labelled) -> Iterator[str]:
    classes = f": {', '.join(result.classes)}" if result.classes else ""
    yield f"Labelled {_count(result.labelled, 'frame')} from {_count(result.rows, 'row')}{classes}."


def selected(result: Selected) -> Iterator[str]:
    if not result.samples:
        yield "Nothing fits the budget and limits." if result.pool else "Nothing is left to pick."
        return
    yield _round(result)
    yield from _some(
        [f"  {p.id}  {p.time:8.2f} s  {p.source}  ({p.reason})" for p in result.samples]
    )
    yield "Next: framesift export --to DIR" if result.selection else "Nothing was recorded."


def released(result: Released) -> Iterator[str]:
    yield (
        f"Returned {_count(result.released, 'pick')} of {result.selection} to the pool. "
        f"Labelled, and so kept: {result.kept:,}."
    )


def exported(result: Exported) -> Iterator[str]:
    picks = _count(result.exported, "pick")
    yield f"Wrote {picks} of {result.selection}, {result.bytes / 1e6:,.2f} MB, to {result.folder}"
    yield f"Next: fill in the label column of {result.manifest}, and give it to framesift label"


def status(result: Status) -> Iterator[str]:
    classes = ", ".join(f"{name} {count:,}" for name, count in result.classes.items())
    rounds = [f"{name} ({picks:,})" for name, picks in result.selections.items()]
    yield f"Store       {result.store}"
    yield f"Embedder    {result.embedder or 'none yet'}"
    yield f"Sources     {result.sources:,}"
    yield f"Samples     {result.samples:,}"
    yield f"Labelled    {result.labelled:,}" + (f" ({classes})" if classes else "")
    yield f"Selections  {len(rounds):,}" + (f", the latest {rounds[-1]}" if rounds else "")
    yield f"Failed      {len(result.failed):,}"
    yield from _some([f"  {failure.source}: {failure.reason}" for failure in result.failed])


def outcome(result: Outcome) -> Iterator[str]:
    yield from ingested(result.ingested)
    if result.labelled:
        yield from labelled(result.labelled)
    yield _round(result.selected)
    yield f"The stream sampler, seeing each frame once, took {len(result.streamed):,}."
    if isinstance(result.evaluation, str):
        yield f"There is no learning curve, because {result.evaluation}."
    else:
        curves = result.evaluation.means().items()
        scores = ", ".join(f"{name} {curve['accuracy'][-1]:.1f}%" for name, curve in curves)
        device = "GPU" if result.evaluation.device == "cuda" else "CPU"
        labels = _count(result.evaluation.counts[-1], "label")
        yield f"Accuracy at {labels}, trained on the {device}: {scores}."
    yield f"Report: {result.report}"


def outcome_fields(result: Outcome) -> dict[str, Any]:
    return asdict(result.selected) | {
        "report": result.report,
        "added": result.ingested.added,
        "skipped": result.ingested.skipped,
        "failed": [asdict(failure) for failure in result.ingested.failed],
        "unmatched": asdict(result.labelled)["unmatched"] if result.labelled else [],
        "stream": result.streamed,
        "curves": {} if isinstance(result.evaluation, str) else result.evaluation.means(),
    }


def _round(result: Selected) -> str:
    pool = _count(result.pool, "frame" if result.samples[0].end is None else "packet")
    name = f" as {result.selection}" if result.selection else ""
    return (
        f"Picked {len(result.samples):,} of {pool}{name}, by {result.strategy}, for {result.mode}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - LISTED
    return lines if more <= 1 else [*lines[:LISTED], f"  … and {more:,} more: see --json"]


def _inert(line: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
