"""Results in words. JSON or results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from framesift.media.secrets import without_secrets

if TYPE_CHECKING:
    from framesift.tasks.annotate.matching import Unmatched
    from framesift.tasks.maintain.status import Failure

LISTED = 20  # lines of a list; --json has them all


def show(as_json: bool, fields: dict[str, Any], lines: Iterable[str]) -> None:
    print(json.dumps(fields) if as_json else "\n".join(map(_inert, lines)), flush=True)


def remark(line: str) -> None:
    for word in sys.argv[1:]:  # a complaint about a wrong call may quote a camera's URL
        if not word.startswith("s3://"):
            line = line.replace(word, without_secrets(word))
    print(_inert(line), file=sys.stderr)


def failures(failed: Sequence[Failure]) -> int:
    """List them, and return the exit status."""
    for failure in failed:
        remark(f"Error: {failure.source}: {failure.reason}")
    return 1 if failed else 0


def unmatched(rows: Sequence[Unmatched], kind: str) -> None:
    lines = [f"Row {row.row} of the {kind} file was left out: {row.reason}" for row in rows]
    for line in abridged(lines):
        remark(line)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def abridged(lines: list[str]) -> list[str]:
    more = len(lines) - LISTED
    return lines if more <= 1 else [*lines[:LISTED], f"  … and {more:,} more: see --json"]


def _inert(line: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
