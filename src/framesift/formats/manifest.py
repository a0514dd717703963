"""The manifest of an export: a table whose label column people fill in and import."""

from collections.abc import Mapping, Sequence
from typing import Any

from framesift.formats.delimited import csv_bytes


def file_name(pick: Any) -> str:
    return f"{pick.id}.{'jpg' if pick.end is None else 'mp4'}"


def manifest(
    picks: Sequence[Any],
    files: Mapping[str, str] | None = None,
    labels: Mapping[str, str | None] | None = None,
) -> bytes:
    """List stills by id, or clips by source and time range, which is how they are labelled.

    `files` and `labels` are by id. They default to the usual names, and to none.
    """
    are_clips = any(pick.end is not None for pick in picks)
    place = ["start", "end"] if are_clips else ["id", "time"]
    rows: list[list[object]] = [["file", "label", "source", *place, "score", "reason"]]
    for pick in picks:
        file = file_name(pick) if files is None else files.get(pick.id)
        cells = [pick.time, pick.end] if are_clips else [pick.id, pick.time]
        label, score = (labels or {}).get(pick.id), float(f"{pick.score:.6g}")
        rows.append([file, label, pick.source, *cells, score, pick.reason])
    return csv_bytes(rows)
