"""The speed and mAP of a pretrained detector, against transformers' plain loop in float32.

    python benchmarks/detect.py FOLDER... [--frames N] [--detector NAME] [--threads N]

A folder holds videos and a boxes.csv of video, time, class, xmin, ymin, xmax, ymax. The frames are
spread evenly over those that have boxes. Both loops see them at the same size, one after the other,
so that a busy machine slows both. Decoding and loading are not timed. `Store.detect` is then timed
on the same frames as JPEG files: it also decodes them, embeds the objects and stores those.

A true class such as `small_bus` counts as the detector's `bus`. One that it lacks is left out.
"""

import csv
import os
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import av
import numpy as np
import torch
from faster_coco_eval import COCO, COCOeval_faster
from more_itertools import map_reduce
from PIL import Image

from framesift import open_store
from framesift.models.detectors.checkpoints import read_checkpoint
from framesift.models.detectors.detections import LEAST_SCORE
from framesift.models.detectors.loading import load_detector
from framesift.models.detectors.names import DEFAULT_DETECTOR, detector_name
from framesift.models.devices import best_device
from framesift.models.objects.crops import load_crop_embedder


def labelled_frames(folder, count):
    """Yield frames, each with its rows of boxes.csv."""
    with (folder / "boxes.csv").open(encoding="utf-8") as file:
        truth = map_reduce(csv.DictReader(file), lambda row: (row["video"], float(row["time"])))
    keys = sorted(truth)
    chosen = np.unique(np.linspace(0, len(keys) - 1, count).round().astype(int))
    for video, time in (keys[index] for index in chosen):
        with av.open(folder / video) as container:
            container.seek(int(time * av.time_base))
            frame = next(frame for frame in container.decode(video=0) if frame.time > time - 1e-3)
            yield frame.to_ndarray(format="rgb24"), truth[video, time]


def plain_loop(name, input_size):
    """Return a function from a frame to its boxes in pixels, scores and classes."""
    network, processor = read_checkpoint(name)
    network.to(best_device())

    @torch.inference_mode()
    def detect(frame):
        size = dict(zip(("height", "width"), input_size(frame.shape[:2]), strict=True))
        inputs = processor(images=frame, size=size, return_tensors="pt").to(network.device)
        [found] = processor.post_process_object_detection(
            network(**inputs), threshold=LEAST_SCORE, target_sizes=[frame.shape[:2]]
        )
        corners, scores, classes = (found[key].cpu() for key in ("boxes", "scores", "labels"))
        return torch.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]]), scores, classes

    return detect


def our_loop(detector):
    def detect(frame):
        [found] = detector([frame])
        return found.boxes * np.tile(frame.shape[1::-1], 2), found.scores, found.classes

    return detect


def true_boxes(rows, classes):
    for row in rows:
        if known := [n for n in (row["class"], row["class"].split("_")[-1]) if n in classes]:
            left, top, right, bottom = (float(row[key]) for key in ("xmin", "ymin", "xmax", "ymax"))
            box = [left, top, right - left, bottom - top]
            yield {"category_id": classes.index(known[0]), "bbox": box, "area": box[2] * box[3]}


def mean_precisions(truth, found):
    """Return mAP and mAP50 in points, from each frame's true boxes and detections."""
    boxes = [box | {"image_id": image} for image, own in enumerate(truth) for box in own]
    results = [
        {"image_id": image, "bbox": box, "score": score, "category_id": number}
        for image, columns in enumerate(found)
        for box, score, number in zip(*(column.tolist() for column in columns), strict=True)
    ]
    if not boxes or not results:
        return 0.0, 0.0
    reference = COCO(
        {
            "images": [{"id": image} for image in range(len(truth))],
            "categories": [{"id": number} for number in {box["category_id"] for box in boxes}],
            "annotations": [box | {"id": n, "iscrowd": 0} for n, box in enumerate(boxes, 1)],
        }
    )
    evaluation = COCOeval_faster(reference, reference.loadRes(results), "bbox")
    evaluation.run()
    return 100 * evaluation.stats[0], 100 * evaluation.stats[1]


def compare(folder, count, loops, classes):
    """Return the frames, and the plain loop's seconds for them."""
    frames, truth, found = [], [], {name: [] for name in loops}
    seconds = {name: np.zeros(2) for name in loops}  # by the clock, and of the processor
    for frame, rows in labelled_frames(folder, count):
        for name, detect in loops.items():
            if not truth:
                detect(frame)  # the first pass at a size compiles its kernels
            start = np.array([perf_counter(), process_time()])
            found[name].append(detect(frame))
            seconds[name] += [perf_counter(), process_time()] - start
        frames.append(frame)
        truth.append(list(true_boxes(rows, classes)))
    for name in loops:
        clock, processor = 1000 * seconds[name] / len(truth)
        precision, at_half = mean_precisions(truth, found[name])
        print(
            f"{folder.name}, {name}: {clock:.0f} ms a frame, {processor:.0f} ms of CPU, "
            f"mAP {precision:.1f}, mAP50 {at_half:.1f}"
        )
    clock, processor = seconds["plain"] / seconds["framesift"]
    print(
        f"{folder.name}, {len(truth)} frames: {clock:.1f} times as fast, "
        f"{processor:.1f} times by CPU",
        flush=True,
    )
    return frames, seconds["plain"][0]


def whole_detect_seconds(frames, detector):
    with TemporaryDirectory() as folder:
        for number, frame in enumerate(frames):
            Image.fromarray(frame).save(path := Path(folder, f"{number}.jpg"), quality=95)
            os.utime(path, (0, 0))  # so that ingest does not wait for it to be finished
        store = open_store(Path(folder, "store"), create=True)
        store.ingest(folder)
        load_crop_embedder(None)
        start = perf_counter()
        store.detect(detector=detector)
        return perf_counter() - start


def main():
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--frames", type=int, default=100, help="from each folder")
    parser.add_argument("--detector", default=DEFAULT_DETECTOR, help="a hub name or a folder")
    parser.add_argument("--threads", type=int, help="for both loops: by default, every core")
    asked = parser.parse_args()
    name = detector_name(asked.detector)
    detector = load_detector(name, asked.threads)
    loops = {"plain": plain_loop(name, detector.input_size), "framesift": our_loop(detector)}
    for folder in asked.folders:
        frames, plain = compare(folder, asked.frames, loops, detector.classes)
        whole = whole_detect_seconds(frames, name)
        print(
            f"{folder.name}, all of detect: {1000 * whole / len(frames):.0f} ms a frame, "
            f"{plain / whole:.1f} times as fast"
        )


if __name__ == "__main__":
    main()
