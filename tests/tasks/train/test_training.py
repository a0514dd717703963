import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from command import call, result_of
from footage import write_video
from safetensors import safe_open
from safetensors.torch import load_file
from stores import made_up_store, scenes

from framesift import open_store
from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.workers import Threads
from framesift.models.finetuning import Classifier
from framesift.models.model_files import load_model, notes_of
from framesift.storage.files import Folder
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.predict.probabilities import probabilities, probabilities_by_class
from framesift.tasks.train import training


def label(store, folder, *rows):
    (folder / "labels.csv").write_text("\n".join(["video,label,start,end", *rows]))
    open_store(store).label(folder / "labels.csv")


def train(store, epochs=None):
    """Return the model and its assessment, with no learning curve and no report."""
    opened = open_store(store)
    return training.train(opened.journal, opened.table(), 0, Threads(), epochs)[:2]


def test_too_few_labels_give_a_reason_and_enough_give_curves_and_a_model(filled, tmp_path):
    def after(*rows):
        label(filled, tmp_path, *rows)
        return evaluate(open_store(filled).table(), Experiment(budget=4, seeds=2), Threads())

    for command in ("train", "evaluate", "predict"):
        done = call(command, "--store", filled, cwd=tmp_path)
        assert (done.returncode, done.stderr.count("\n"), "label" in done.stderr) == (2, 1, True)
    with pytest.raises(TooFewLabelsError, match="one class"):
        after("clip-0.mp4,wet")
    with pytest.raises(TooFewLabelsError, match="one class"):
        train(filled)
    with pytest.raises(TooFewLabelsError, match="more than one of the videos"):
        after("clip-1.mp4,dry,0,1")
    lone, _ = train(filled)
    assert (lone.version, lone.classes, lone.labels) == (1, ["wet", "dry"], 7)
    assert after("clip-2.mp4,wet").counts == [1, 2, 3, 4]
    second, assessment = train(filled)
    assert (second.version, assessment.is_thin) == (2, True)
    assert assessment.recalls()["dry"][1].percent == 0, "it is in no fold's training"


def test_train_reports_and_predict_writes_what_plain_torch_gets(store, tmp_path):
    videos = scenes(0, 30, 4) | {"/video/new/=x.mp4": (np.eye(32), None)}
    opened = made_up_store(store, videos)
    result = result_of("train", "--store", store)
    assert result["test"]["accuracy"]["percent"] > 90
    assert (result["test"]["samples"], set(result["curves"])) == (120, {"auto", "random"})
    saved = json.loads(Path(result["report"]).with_suffix(".json").read_text())
    assert saved["curves"] == result["curves"]

    page = (Path(__file__).parents[3] / "docs/training.md").read_text()
    names = {"path": result["model"]["file"], "features": torch.tensor(opened.features().compute())}
    exec(re.search(r"```py\n(.*?)```", page, re.S)[1], names)
    predictions = opened.refresh().predict(to=tmp_path / "guesses.csv")
    with (tmp_path / "guesses.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [sample.id for sample in opened.samples()]
    confidence, codes = names["probabilities"].max(dim=1)
    assert [row["prediction"] for row in rows] == [names["classes"][code] for code in codes]
    np.testing.assert_allclose([float(row["confidence"]) for row in rows], confidence, atol=1e-3)
    assert predictions["prediction"].to_pylist() == [row["prediction"] for row in rows]

    opened.predict(to=tmp_path / "guesses.csv")
    (tmp_path / "labels.csv").write_text("video,label\n")
    with pytest.raises(BadValueError, match="earlier predictions"):
        opened.predict(to=tmp_path / "labels.csv")


def test_the_next_round_goes_by_the_models_uncertainty(store):
    opened = made_up_store(store, scenes(0, 12, 4) | {"/video/new/0.mp4": (np.eye(32), None)})
    train(store)
    table = opened.refresh().table()
    best, second = np.sort(probabilities_by_class(table, map))[:, :-3:-1].T
    (pick,) = opened.select(1, strategy="margin").samples
    assert pick.id == table.id_of((best - second).argmin())


@pytest.fixture
def weather(filled, tmp_path):
    """The first half of each clip is one class, and the second another."""
    halves = ("early,0,3", "late,3,6")
    label(filled, tmp_path, *(f"clip-{n}.mp4,{half}" for n in range(6) for half in halves))
    return filled


def test_a_fine_tuned_network_loads_in_timm_and_its_guesses_are_used(weather, tiny, tmp_path):
    trained, assessment = train(weather, epochs=2)
    assert assessment.is_of_network and trained.method == "fine-tuned network"
    assert trained.labels + len(assessment.ids) == 36, "it never saw what tests it"
    with safe_open(trained.file, "pt") as file:
        notes = file.metadata()
    network = timm.create_model(notes["timm"], num_classes=len(json.loads(notes["classes"])))
    network.load_state_dict(load_file(trained.file))
    before = timm.create_model(notes["timm"], pretrained=True)
    assert not torch.equal(network.conv_stem.weight, before.conv_stem.weight)

    write_video(tmp_path / "new/later.mp4", scene=9)
    open_store(weather).ingest(tmp_path / "new")
    table = open_store(weather).table()
    chances = probabilities(table, table.model, slice(None))[1]
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-5)
    tested = chances[table.rows_with(assessment.ids)]
    np.testing.assert_array_equal(tested.max(axis=1), assessment.confidence)

    squares = np.random.default_rng(0).integers(0, 256, (2, 160, 160, 3), np.uint8)
    open_store(weather).export_model(tmp_path / "tuned.onnx")
    own, exported = (
        load_model(file, notes_of(file), None).run(squares)[0]
        for file in (trained.file, str(tmp_path / "tuned.onnx"))
    )
    np.testing.assert_allclose(own, exported, atol=0.1)  # torch may use 16 bits


def test_a_broken_run_resumes_and_ends_as_an_unbroken_one(weather, monkeypatch):
    (whole, _), write = train(weather, epochs=3), Folder.write

    def write_and_die(folder, name, data):
        write(folder, name, data)
        if name.startswith("checkpoints/"):
            raise MemoryError

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(Folder, "write", write_and_die)
        train(weather, epochs=3)
    resumed, _ = train(weather, epochs=3)
    assert (whole.resumed, resumed.resumed, resumed.version) == (0, 1, 2)
    torch.testing.assert_close(load_file(resumed.file), load_file(whole.file))
    assert not list(Path(weather).glob("checkpoints/*"))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
def test_a_gpu_fine_tunes_as_the_cpu_does(tiny):
    frames = np.random.default_rng(0).integers(0, 256, (16, 160, 160, 3), np.uint8)
    found = []
    for device in ("cpu", "cuda"):
        torch.manual_seed(0)
        classifier = Classifier(f"local-dir:{tiny}", 2, device)
        classifier.train(frames, np.arange(16) % 2, 1, 0, None, lambda _: None)
        found.append(classifier.probabilities(frames))
    np.testing.assert_allclose(*found, atol=0.05)
