"""`framesift ingest` against the usual script, start-up included. Needs the `benchmarks` extra.

    python benchmarks/ingest.py VIDEO_FOLDER

The usual script is OpenCV's read loop and ResNet-18 in float32, at 224 pixels and one frame a
second, on all cores.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import best_seconds
from more_itertools import chunked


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


def run(*words):
    subprocess.run([sys.executable, *words], check=True, capture_output=True)


def by_framesift(folder):
    with TemporaryDirectory() as store:
        run("-m", "framesift", "ingest", folder, "--store", store, "--embedder", "resnet18")


def main():
    if sys.argv[1] == "--usual":
        usual_script(sys.argv[2])
        return
    ours, _ = best_seconds(by_framesift, sys.argv[1], repeats=2)
    theirs, _ = best_seconds(run, __file__, "--usual", sys.argv[1], repeats=2)
    print(f"framesift {ours:.1f} s, the usual script {theirs:.1f} s, {theirs / ours:.2f} times")


if __name__ == "__main__":
    main()
