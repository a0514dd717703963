"""Results in words. JSON or results go to standard output, and all else to standard error."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from shlex import quote
from typing import TYPE_CHECKING, Any

from framesift.cli.flags import as_flags
from framesift.media.secrets import without_secrets

if TYPE_CHECKING:
    from framesift.errors import Failure
    from framesift.tasks.annotate.matching import Unmatched

LISTED = 20  # lines of a list; --json has them all
MESSAGES = {"reason", "remedy", "notes", "detail"}  # the fields that may name an option

typed_store = ContextVar("typed_store", default="")  # unless it goes without saying


def show(as_json: bool, result: Any, lines: Iterable[str]) -> None:
    """`result` is a dataclass, or the JSON's fields."""
    if as_json:
        print(json.dumps(plain(result)), flush=True)
    else:
        print("\n".join(map(_inert, lines)), flush=True)


def plain(value: Any, is_message: bool = False) -> Any:
    """Return a result as JSON holds it."""
    if is_dataclass(value):
        shown = (field.name for field in fields(value) if field.repr)
        return {name: plain(getattr(value, name), name in MESSAGES) for name in shown}
    if isinstance(value, list | tuple):
        return [plain(entry, is_message) for entry in value]
    if isinstance(value, dict):
        return {key: plain(entry, is_message or key in MESSAGES) for key, entry in value.items()}
    return as_flags(value) if is_message and isinstance(value, str) else value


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


def command(words: str, target: str | None = None) -> str:
    """Return a command for the same store, and for a target that does not go without saying."""
    aimed = f" --target {quote(target)}" if target not in (None, "classes") else ""
    return f"framesift {words}{aimed}" + (
        f" --store {quote(at)}" if (at := typed_store.get()) else ""
    )


def then(words: str, target: str | None = None) -> str:
    return f"Next: {command(words, target)}"


def for_target(target: str) -> str:
    """Name a target of the user's own. The built-in ones go without saying."""
    return "" if target in ("classes", "boxes") else f" for {target}"


def abridged(lines: list[str]) -> list[str]:
    more = len(lines) - LISTED
    return lines if more <= 1 else [*lines[:LISTED], f"  … and {more:,} more: see --json"]


def _inert(line: str) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in as_flags(line))
