"""Write kept.zip: a store and a saved sampler of format 1, and what that version reads from them.

git archive 632d5e6 src | tar -x -C OLD
PYTHONPATH=OLD/src:tests python tests/storage/format_1/write.py
"""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import timm
import torch
from command import call, result_of
from footage import write_video

import framesift

KEPT, WORK = Path(__file__).resolve().with_name("kept"), Path("/tmp/format-1")


def run(*words):
    return result_of(*words, "--store", "kept/store")


def label(header, *rows):
    Path("labels.csv").write_text("\n".join([header, *rows]))
    run("label", "labels.csv")


def label_picks(picks):
    label("id,label", *(f"{at['id']},{Path(at['source']).parent.name}" for at in picks))


def draw(names, **lines):
    shutil.rmtree("yolo", ignore_errors=True)
    Path("yolo").mkdir()
    Path("yolo/classes.txt").write_text("\n".join(names))
    for sample, line in lines.items():
        Path(f"yolo/{sample}.txt").write_text(line)
    run("label", "yolo")


def work():
    torch.manual_seed(0)
    network = timm.create_model("test_efficientnet")
    timm.models.save_for_hf(network, "model", safe_serialization=True)
    for scene in range(14):
        write_video(WORK / f"video/{('light', 'heavy')[scene % 2]}/{scene}.mp4", 4, scene=scene)
    Path("video/light/empty.mp4").write_bytes(b"no video")
    result_of("ingest", "video/heavy/1.mp4", "--embedder", "model", "--store", "kept/store")
    call("ingest", "video", "--folder-labels", "--store", "kept/store")  # one file fails
    run("ingest", "video/light/2.mp4", "--fps", 2, "--camera", "gate")
    label_picks(run("select", "--holdout", 6)["samples"])
    label_picks(picks := run("select", "--budget", 6)["samples"])
    run("export", "--to", "round")
    label("video,label,start,end", "2.mp4,jam,1,3", "4.mp4,heavy,,")
    a, b, c = (pick["id"] for pick in picks[:3])
    draw(["van", "car", "bike"], **{a: "2 .5 .5 .2 .2", b: "1 .25 .5 .25 .5\n0 .5 .5 1 1", c: ""})
    draw(["van", "car"], **{a: "0 .5 .5 .5 .5"})
    label_picks(run("select", "--budget", 4)["samples"][:1])
    run("release", "round-3")
    run("select", "--budget", 2, "--packet", "2s")
    run("forget", picks[-1]["source"], "--yes")
    run("compact", "--grace", "0s")
    run("train", "--report", "report.html")


def what_it_reads():
    store = framesift.open_store("kept/store")
    table, catalogue = store.table(), store.journal.latest()
    run("predict", "--to", "kept/predictions.csv")
    np.save("kept/features.npy", store.features().compute())
    return {
        "samples": [vars(sample) for sample in store.samples()],
        "boxes": {at: [(b.name, b.area) for b in boxes] for at, boxes in catalogue.boxes.items()},
        "rounds": {
            at.id: [*zip(at.samples, at.scores, at.reasons, strict=True)]
            for at in catalogue.selections
        },
        "held_out": table.held_out().tolist(),
        "taken": sorted(table.taken().tolist()),
        "status": run("status"),
    }


def sampler():
    rows = np.random.default_rng(0).normal(size=(400, 8))
    sampling = framesift.StreamSampler(8, 40, length=400)
    for row in rows[:200]:
        sampling.offer(row)
    sampling.save("kept/sampler.npz")
    return [bool(sampling.offer(row)) for row in rows[200:]]


if __name__ == "__main__":
    WORK.mkdir()
    os.chdir(WORK)
    work()
    Path("kept/read.json").write_text(json.dumps(what_it_reads() | {"decisions": sampler()}))
    shutil.make_archive(KEPT, "zip", "kept")
