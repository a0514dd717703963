"""The manifest of an export: a table whose label column people fill in and import."""

import csv
from collections.abc import Sequence
from io import StringIO
from typing import Any


def file_name(pick: Any) -> str:
    return f"{pick.id}.{'jpg' if pick.end is None else 'mp4'}"


def manifest(picks: Sequence[Any]) -> bytes:
    """List stills by id, or clips by source and time range, which is how they are labelled.

    A source is an absolute path or a URL, so no spreadsheet takes it for a formula.
    """
    are_clips = any(pick.end is not None for pick in picks)
    place = ["start", "end"] if are_clips else ["id", "time"]
    writer = csv.writer(text := StringIO())
    writer.writerow(["file", "label", "source", *place, "score", "reason"])
    for pick in picks:
        cells = [pick.time, pick.end] if are_clips else [pick.id, pick.time]
        writer.writerow(
            [file_name(pick), "", pick.source, *cells, f"{pick.score:.6g}", pick.reason]
        )
    return text.getvalue().encode("utf-8-sig")  # the mark by which Excel knows UTF-8
