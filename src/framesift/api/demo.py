"""Write the demo's clips, their labels, and a simulated detector's predictions."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from framesift.execution.progress import track
from framesift.execution.workers import Threads
from framesift.media import synthetic
from framesift.storage.files import reaching

NOTE = "These clips and their labels are synthetic: the demo drew them. Real footage is harder."
BOX_NOTE = "No detector ran: its predictions are the true boxes with simulated errors."
BOX_BUDGET = "12"
BOX_COLUMNS = ("video", "time", "class", "xmin", "ymin", "xmax", "ymax")


@dataclass(frozen=True)
class DemoFiles:
    videos: Path
    labels: Path
    boxes: Path  # of most frames: the rest are left to pick from
    predictions: Path


def write_demo(folder: Path) -> DemoFiles:
    names = "clips", "labels.csv", "boxes.csv", "predictions.csv"
    clips, files = synthetic.script(), DemoFiles(*(folder / f"synthetic-{name}" for name in names))
    with reaching(str(folder)):
        rendering = Threads().completed(partial(synthetic.render, folder=files.videos), clips)
        list(track(rendering, "Drawing synthetic clips", len(clips)))
        labels = (row for clip in clips for row in synthetic.label_rows(clip))
        _write(files.labels, ("video", "label", "start", "end"), labels)
        _write(files.boxes, BOX_COLUMNS, _box_rows(clips))
        _write(files.predictions, (*BOX_COLUMNS, "score"), _predicted_rows(clips))
    return files


def _box_rows(clips: list[synthetic.Clip]) -> Iterator[Sequence[object]]:
    for clip, time in product(clips, range(synthetic.SECONDS)):
        if time % 2 and clip.number % 3 == 0:
            continue
        boxes = [(name, *edges.round(1)) for name, edges in synthetic.true_boxes(clip, time)]
        yield from ((clip.name, time, *box) for box in boxes or [("",) * 5])


def _predicted_rows(clips: list[synthetic.Clip]) -> Iterator[Sequence[object]]:
    rng = np.random.default_rng(0)
    for clip, time in product(clips, range(synthetic.SECONDS)):
        found = synthetic.simulated_detections(clip, time, rng)
        boxes = [(name, *edges.round(1), round(score, 3)) for name, edges, score in found]
        yield from ((clip.name, time, *box) for box in boxes or [("",) * 6])


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
