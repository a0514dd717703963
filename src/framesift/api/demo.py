"""Write the demo's clips and their labels."""

import csv
from functools import partial
from pathlib import Path

from framesift.execution.progress import track
from framesift.execution.workers import Threads
from framesift.media.synthetic import label_rows, render, script
from framesift.storage.files import reaching

NOTE = "These clips and their labels are synthetic: the demo drew them. Real footage is harder."


def write_demo(folder: Path) -> tuple[Path, Path]:
    """Return the folder of clips and the label file."""
    clips, videos, labels = script(), folder / "synthetic-clips", folder / "synthetic-labels.csv"
    with reaching(str(folder)):
        rendering = Threads().completed(partial(render, folder=videos), clips)
        list(track(rendering, "Drawing synthetic clips", len(clips)))
        with labels.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["video", "label", "start", "end"])
            writer.writerows(row for clip in clips for row in label_rows(clip))
    return videos, labels
