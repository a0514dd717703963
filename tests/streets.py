"""Drawn streets with known boxes, and what a detector with faults would make of them."""

import csv

import numpy as np
from footage import aged
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 192, 108
# Each class's colour and size, and what the detector calls it.
VEHICLES = {
    "car": ("#2050d0", (22, 14), "car"),
    "bus": ("#e0c020", (40, 18), "bus"),
    "tractor": ("#20a030", (20, 20), "car"),
}
LOW = 0.3  # the detector draws its boxes too low, by this share of their height


def write_street(folder, frames=60, rare=(7, 31, 50), seed=0):
    """Write images, and return each one's boxes by its name. The `rare` frames hold a tractor."""
    rng, truth = np.random.default_rng(seed), {}
    folder.mkdir(parents=True)
    for number in range(frames):
        picture = Image.fromarray(rng.integers(100, 130, (HEIGHT, WIDTH, 3), np.uint8))
        names = ["tractor"] * (number in rare) + ["bus"] * (number % 4 == 0) + ["car"] * 3
        boxes = truth[f"{number:03d}.png"] = []
        for name, cell in zip(names, rng.permutation(8), strict=False):
            colour, (width, height), _ = VEHICLES[name]
            left, top = cell % 4 * 48 + rng.integers(6), cell // 4 * 50 + rng.integers(4, 20)
            boxes.append((name, int(left), int(top), int(left + width), int(top + height)))
            draw = ImageDraw.Draw(picture)
            draw.rectangle(boxes[-1][1:], colour)
            if name == "tractor":  # each has a load of its own
                draw.ellipse((left + 5, top + 5, left + 15, top + 15), f"hsl({number * 7},90%,50%)")
        picture.save(path := folder / f"{number:03d}.png")
        aged(path)
    return truth


def write_labels(path, truth, names=None):
    rows = [(name, *box) for name in names or truth for box in truth[name]]
    return _write(path, ["image", "class", "xmin", "ymin", "xmax", "ymax"], rows)


def write_predictions(path, truth):
    """Each true box, too low, and in each frame one box on nothing."""
    rows = [(name, "car", 150, 0, 170, 4, 0.6) for name in truth]
    for name, boxes in truth.items():
        for kind, left, top, right, bottom in boxes:
            low = LOW * (bottom - top)
            rows.append((name, VEHICLES[kind][2], left, top + low, right, bottom + low, 0.9))
    return _write(path, ["image", "class", "xmin", "ymin", "xmax", "ymax", "score"], rows)


def _write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    return path
