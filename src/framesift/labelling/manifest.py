"""The manifest of an export: a table whose label column people fill in and import."""

import csv
from collections.abc import Iterable
from io import StringIO


def manifest(picks: Iterable[tuple[str, str, float, float]]) -> bytes:
    """Take each pick's id, source, time and score."""
    writer = csv.writer(text := StringIO())
    writer.writerow(["id", "label", "file", "source", "time", "score"])
    for sample_id, source, time, score in picks:
        # A source is an absolute path or a URL, so no spreadsheet takes it for a formula.
        writer.writerow([sample_id, "", f"{sample_id}.jpg", source, time, f"{score:.6g}"])
    return text.getvalue().encode("utf-8-sig")  # the mark by which Excel knows UTF-8
