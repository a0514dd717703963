"""`framesift ingest` against the usual script, start-up included. Needs the `benchmarks` extra.

    python benchmarks/ingest.py moving     20 minutes of moving traffic
    python benchmarks/ingest.py fixed      20 minutes of a fixed camera that is mostly empty
    python benchmarks/ingest.py longer     2 minutes of moving traffic, and ten times that
    python benchmarks/ingest.py FOLDER     your own video

Footage is 720p H.264 at 25 frames a second, with x264's own choice of key frames and B-frames. It
is drawn, with sensor noise, or made of `--clip`: the moving kind repeats the clip, and the fixed
kind has a vehicle cross the clip's first frame for 4 seconds in every 40.

The usual script is OpenCV's read loop and ResNet-18 in float32, at 224 pixels and one frame a
second, on all cores.
"""

import os
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from fractions import Fraction
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import framesift, measured
from more_itertools import chunked

WIDTH, HEIGHT, FPS = 1280, 720, 25
LOOP_SECONDS, CROSSING_SECONDS = 40, 4  # one loop is encoded, and its packets are repeated
NOISE = 2  # levels of 255


def usual_script(folder):
    import cv2
    import numpy as np
    import timm
    import torch

    def frames():
        for path in sorted(Path(folder).iterdir()):
            video, number = cv2.VideoCapture(str(path)), 0
            step = max(1, round(video.get(cv2.CAP_PROP_FPS)))
            while (read := video.read())[0]:
                if number % step == 0:
                    yield cv2.cvtColor(cv2.resize(read[1], (224, 224)), cv2.COLOR_BGR2RGB)
                number += 1

    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    mean, spread = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
    with torch.inference_mode():
        for batch in chunked(frames(), 32):
            network(((torch.from_numpy(np.stack(batch)) / 255 - mean) / spread).permute(0, 3, 1, 2))


def pictures(is_moving, clip):
    """Yield frames without end, as YUV planes one above the other."""
    import av
    import numpy as np

    rng = np.random.default_rng(0)
    coarse = av.VideoFrame.from_ndarray(rng.integers(60, 190, (45, 80, 3), np.uint8), "rgb24")
    scenes = (
        frame.reformat(WIDTH, HEIGHT, "yuv420p", interpolation="BICUBIC").to_ndarray()
        for _ in count()
        for frame in (av.open(clip).decode(video=0) if clip else [coarse])
    )
    if clip and is_moving:
        yield from scenes
    scene = next(scenes)
    grain = rng.normal(0, NOISE, (2 * len(scene), WIDTH)).round().astype(np.int16)
    vehicles = rng.integers(0, 256, (12 if is_moving else 1, 6, 12)).repeat(8, 1).repeat(8, 2)
    crossing = CROSSING_SECONDS * FPS
    for number in count():
        top = rng.integers(len(scene))
        planes = scene + grain[top : top + len(scene)]
        for lane, vehicle in enumerate(vehicles if is_moving or number < crossing else []):
            left = (number * (WIDTH - 96) * (12 - lane) // (12 * crossing)) % (WIDTH - 96)
            planes[60 * lane : 60 * lane + 48, left : left + 96] = vehicle
        yield planes.clip(0, 255).astype(np.uint8)


def write_loop(path, is_moving, clip, seconds):
    import av

    with av.open(path, "w") as output:
        stream = output.add_stream(
            "libx264", FPS, {"preset": "veryfast"}, width=WIDTH, height=HEIGHT
        )
        for planes in islice(pictures(is_moving, clip), round(seconds * FPS)):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(stream.encode())


def repeated(loop, folder, times):
    import av

    folder.mkdir()
    with av.open(loop) as source, av.open(folder / "footage.mp4", "w") as output:
        original = source.streams.video[0]
        stream = output.add_stream_from_template(original)
        length = int(Fraction(original.frames, FPS) / original.time_base)
        for turn in range(times):
            source.seek(0)
            for packet in source.demux(original):
                if packet.size:
                    packet.pts, packet.dts = packet.pts + turn * length, packet.dts + turn * length
                    packet.stream = stream
                    output.mux(packet)
    os.utime(folder / "footage.mp4", (1e9, 1e9))  # or it is taken to be still growing
    return folder


def described(seconds, busy, memory):
    return seconds, f"{seconds:.1f} s ({busy:.1f} s of CPU, {memory:.2f} GB)"


def by_framesift(folder):
    with TemporaryDirectory() as store:
        return described(*framesift("ingest", folder, "--store", store, "--embedder", "resnet18"))


def compare(folder):
    ours, our_line = by_framesift(folder)
    theirs, their_line = described(*measured(__file__, "usual", folder))
    print(f"framesift {our_line}, the usual script {their_line}: {theirs / ours:.2f} times as fast")


def main():
    if sys.argv[1:2] == ["usual"]:
        return usual_script(sys.argv[2])
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("footage")
    parser.add_argument("--clip")
    parser.add_argument("--minutes", type=float, default=20)
    asked = parser.parse_args()
    if asked.footage not in ("moving", "fixed", "longer"):
        return compare(asked.footage)
    with TemporaryDirectory() as scratch:
        seconds = 60 * asked.minutes / (10 if asked.footage == "longer" else 1)
        loop, times = Path(scratch, "loop.mp4"), max(1, round(seconds / LOOP_SECONDS))
        write_loop(loop, asked.footage != "fixed", asked.clip, seconds / times)
        folder = repeated(loop, Path(scratch, "once"), times)
        if asked.footage != "longer":
            return compare(folder)
        short, short_line = by_framesift(folder)
        long, long_line = by_framesift(repeated(loop, Path(scratch, "tenfold"), 10 * times))
        return print(f"{short_line}, and ten times the video {long_line}: {long / short:.1f} times")


if __name__ == "__main__":
    main()
