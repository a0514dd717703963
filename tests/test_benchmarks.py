"""Every benchmark that the docs name runs on a tiny input, and prints its figure."""

import gzip
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from footage import write_video
from saved_detectors import save_detector

from framesift.execution import process

ROOT = Path(__file__).parents[1]
# A script or module, and then perhaps a subcommand or alternatives, as in `start|add|images`.
COMMAND = re.compile(
    r"(benchmarks/\w+\.py|-m benchmarks(?:\.\w+)+)(?: ([a-z][\w|-]*)(?![\w./|-]))?"
)
RATIOS = "benchmarks/ratios.py"
FIGURE = r"[-+]?\d[\d,.]*(?:e[-+]\d+)?"  # which "nan" and "inf" are not

# These fork, which is not safe among the threads that other tests leave.
FORKING = "large_store", "many_objects", "scaling_out", "store_scale"
IN_OWN_PROCESS = {f"benchmarks/{name}.py" for name in FORKING}

INGEST = "the usual script # s .*: # times as fast"
PAPER = "{data} --runs 1 --no-full --packets 16 --packet-size 2 --rounds 1 --steps 1"
EXPERIMENTS = "tables", "mnist", "fashion-mnist", "architectures", "domain-shift", "label-shift"
# For each command, its arguments and a pattern of its last figure, in which # is a number.
CASES = {
    "benchmarks/answers.py": (
        "{data}/features.npz --seeds 1 --steps 2",
        "doubling: #% of # within",
    ),
    "benchmarks/answers.py videos": (
        "{data}/videos {data}/labels.csv --seeds 1 --first 3 --steps 2 --embedder {model}",
        "doubling: #% of # within",
    ),
    "benchmarks/candidate_scores.py": ("5", "float64: +# µs, # times faster, largest error # bits"),
    "benchmarks/detect.py": (
        "{data}/videos --frames 2 --detector {data}/detector",
        "# times as fast, # times by CPU\n.*all of detect: # ms a frame, # times as fast",
    ),
    "benchmarks/embedders.py": (
        "{data}/videos {data}/labels.csv {data}/images/cifar10.npz --embedder {model} --budget 20",
        "# frames a second, #% on the video, #% on the images",
    ),
    "benchmarks/ingest.py moving": ("--minutes 0.01", INGEST),
    "benchmarks/ingest.py fixed": ("--minutes 0.01 --clip {data}/videos/0.mp4", INGEST),
    "benchmarks/ingest.py longer": ("--minutes 0.05", "ten times the video # s .*: # times"),
    "benchmarks/ingest.py FOLDER": ("", INGEST),
    "benchmarks/label_efficiency.py": ("{data}/features.npz --seeds 1", "mean( +#){7}"),
    "benchmarks/large_store.py": ("1000", "predict: # rows in .*: # times as long"),
    "benchmarks/many_objects.py": ("500", "with a model: .* # GB: # times as long"),
    "benchmarks/scaling_out.py": ("500", "rd-dpp, a later round: .* on two: # times"),
    "benchmarks/selector_speed.py": ("2400", "structureless rows: .*MaxHerding # s, # times"),
    "benchmarks/store_scale.py start": ("30", "select: # s, the imports # s: # times"),
    "benchmarks/store_scale.py add": ("5", "beside 5 sources # s: # times"),
    "benchmarks/store_scale.py images": (
        "100 --store {out}/kept",
        "status of 100 images: # s and # MB, the imports # s: # times\n"
        "one label by the command: # ms, .*: # times\n"
        "one label by the library: # ms, .*: # times",
    ),
    "benchmarks/stream_drift.py": (
        "{data}/features.npz {out}/picks.png --runs 2",
        "steady, features: #% ± # from # picks",
    ),
    "benchmarks/stream_updates.py": (
        "--dims 8 --updates 20",
        "largest error #(?s:.*)Woodbury: # ms(?s:.*)# times the literal loop with no product",
    ),
    "-m benchmarks.rd_dpp_paper.phase_transition": (
        "{out}/phase.png --runs 1 --shrink 25",
        r"\| Poisson( \| #){3} \|",
    ),
} | {
    f"-m benchmarks.rd_dpp_paper {name}": (PAPER, r"\| rd-dpp( \| #){2} \|") for name in EXPERIMENTS
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Every file that the benchmarks read. A class is a pattern under some noise."""
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    labels = np.arange(60, dtype=np.uint8) % 3 * 3

    def samples(*shape):
        patterns = rng.integers(200, size=(7, *shape))[labels]
        return (patterns + rng.integers(50, size=(60, *shape))).astype(np.uint8)

    def save(name, inputs, classes):
        np.savez(folder / name, x_train=inputs, y_train=classes, x_test=inputs, y_test=classes)

    (folder / "tables").mkdir()
    for name in "yeast", "cardiotocography", "landsat":
        np.savetxt(folder / f"tables/{name}.csv", np.c_[samples(8), labels], "%d", ",", header="x")
    (fashion := folder / "images/fashion-mnist").mkdir(parents=True)
    for part in "train", "t10k":
        for kind, header, values in (
            ("images-idx3", 16, samples(28, 28)),
            ("labels-idx1", 8, labels),
        ):
            path = fashion / f"{part}-{kind}-ubyte.gz"
            path.write_bytes(gzip.compress(bytes(header) + values.tobytes()))
    save("images/mnist", samples(28, 28), labels)
    save("images/cifar10", samples(32, 32, 3), labels)
    classes = np.arange(1200) % 3  # stream_drift.py tunes on the first 1,000
    save("features", rng.normal(size=(1200, 8)) + np.eye(8)[classes], classes)
    for scene in range(8):
        write_video(folder / f"videos/{scene}.mp4", seconds=3, scene=scene)
    rows = "".join(f"{scene}.mp4,{('dry', 'wet')[scene % 2]}\n" for scene in range(8))
    (folder / "labels.csv").write_text(f"video,label\n{rows}")
    boxes = "video,time,class,xmin,ymin,xmax,ymax\n0.mp4,0,car,2,2,20,20\n1.mp4,1,car,2,2,20,20\n"
    (folder / "videos/boxes.csv").write_text(boxes)
    save_detector(folder / "detector")
    return folder


def test_every_benchmark_in_the_docs_has_a_case():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    named = {
        f"{script} {subcommand}".strip()
        for page in pages
        for script, subcommands in COMMAND.findall(page.read_text("utf-8"))
        for subcommand in subcommands.split("|")
    }
    assert named - CASES.keys() == {RATIOS}


def test_every_benchmark_that_ratios_starts_has_a_case():
    started = {f"benchmarks/{run}" for run in runpy.run_path(ROOT / RATIOS)["RUNS"]}
    assert started and started <= CASES.keys()


def run_here(words, monkeypatch, capsys):
    """Run a benchmark in this process, which saves it the import of torch. Return its output."""
    is_module = words[0] == "-m"
    monkeypatch.syspath_prepend(ROOT if is_module else ROOT / "benchmarks")
    monkeypatch.setattr(sys, "argv", words[is_module:])
    monkeypatch.setattr(process, "keep_freed_memory", lambda: None)
    (runpy.run_module if is_module else runpy.run_path)(sys.argv[0], run_name="__main__")
    return capsys.readouterr().out


@pytest.mark.parametrize("command", CASES)
def test_a_benchmark_prints_its_figure(command, data, tiny, tmp_path, monkeypatch, capsys):
    arguments, figure = CASES[command]
    words = f"{command} {arguments}".replace("FOLDER", "{data}/videos").split()
    words = [word.format(data=data, model=tiny, out=tmp_path) for word in words]
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("BENCHMARK_REPEATS", "1")
    monkeypatch.setenv("PYTHONUTF8", "1")
    if words[0] in IN_OWN_PROCESS:
        output = subprocess.check_output([sys.executable, *words], encoding="utf-8", timeout=400)
    else:
        output = run_here(words, monkeypatch, capsys)
    assert re.search(figure.replace("#", FIGURE), output), output
