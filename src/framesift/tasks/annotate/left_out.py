"""The rows that each label file's last import left out, so that reports can list them."""

from collections.abc import Sequence
from contextlib import suppress

from framesift.errors import DamageError
from framesift.storage.files import Folder
from framesift.storage.notes import read_note, write_note
from framesift.tasks.annotate.matching import Unmatched

NOTE, PARENT = "left-out-rows", "reports"
FILES, ROWS = 10, 100  # that are kept

LeftOut = dict[str, tuple[int, list[tuple[int, str]]]]  # by file: how many, and the first of them


def left_out_rows(folder: Folder) -> LeftOut:
    with suppress(DamageError):  # it is only a reminder, and must not stop an import
        return read_note(folder, NOTE, LeftOut, PARENT)
    return {}


def note_left_out(folder: Folder, file: str, rows: Sequence[Unmatched]) -> None:
    noted = left_out_rows(folder)
    if noted.pop(file, None) or rows:
        if rows:
            noted[file] = len(rows), [(row.row, row.reason) for row in rows[:ROWS]]
        write_note(folder, NOTE, dict(list(noted.items())[-FILES:]), PARENT)
