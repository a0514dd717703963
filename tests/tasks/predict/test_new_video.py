import csv
import json
import shutil
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from command import call
from footage import aged, write_video

from framesift import Store, open_store
from framesift.errors import BadValueError
from framesift.execution.workers import Threads
from framesift.models.model_files import load_model, notes_of
from framesift.storage.files import Folder
from framesift.tasks.predict import predictions
from framesift.tasks.train.training import train

NAMES = [f"north/20260531_{hour:02d}0000.mp4" for hour in range(6)]
SETUP = {"time_from_name": "%Y%m%d_%H%M%S", "camera": "=north"}


@pytest.fixture(scope="module")
def home(tiny, tmp_path_factory):
    """A store with a model, whose videos are cropped, and that model as ONNX."""
    folder = tmp_path_factory.mktemp("home")
    for scene, name in enumerate(NAMES):
        write_video(folder / name, scene=scene % 3, scale=2, numbers=range(30 - scene))
    store = open_store(folder / "store", create=True)
    store.ingest(folder / "north", embedder=tiny, crop="0,0.25,1,0.75", **SETUP)
    store.label({name: "abc"[scene % 3] for scene, name in enumerate(NAMES)})
    trained = train(store.journal, store.table(), 0, Threads())[0]
    store.export_model(folder / "model.onnx")
    return folder, store, trained.file


def test_onnxruntime_alone_gives_the_classes_of_predict_from_whole_frames(home):
    folder, store, _ = home
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    pixels = np.stack([store.image(sample.id) for sample in store.samples()])
    chances, codes, _ = session.run(None, {"pixels": pixels})
    predicted = store.predict()
    assert [classes[code] for code in codes] == predicted["prediction"].to_pylist()
    assert set(codes) == {0, 1, 2}
    np.testing.assert_allclose(chances.max(axis=1), predicted["confidence"], atol=0.1)
    assert str(folder).encode() not in (folder / "model.onnx").read_bytes()


@pytest.mark.parametrize("kind", ["safetensors", "onnx", "store"])
def test_new_video_gets_what_the_store_gets_with_no_store(home, kind, tmp_path):
    folder, store, weights = home
    if kind == "store":
        found = store.predict(folder / "north")
    else:
        model = weights if kind == "safetensors" else folder / "model.onnx"
        found = Store(tmp_path / "none").predict(folder / "north", model=model, **SETUP)
    stored = store.predict()
    assert (
        found.drop_columns("confidence").to_pylist()
        == stored.drop_columns("confidence").to_pylist()
    )
    np.testing.assert_allclose(found["confidence"], stored["confidence"], atol=0.05)
    assert not list(tmp_path.iterdir())


def test_a_model_on_s3_is_read_and_one_of_other_weights_is_refused(home, any_store):
    folder, store, weights = home
    Folder(any_store).write("model.safetensors", Path(weights).read_bytes())
    found = Store("none").predict(folder / "north", model=f"{any_store}/model.safetensors")
    assert found["prediction"] == store.predict()["prediction"]
    with pytest.raises(BadValueError, match="other weights"):
        load_model(weights, replace(notes_of(weights), weights="0"), None)


def test_the_command_writes_camera_and_clock_and_goes_on_past_a_bad_file(home, tmp_path):
    videos = shutil.copytree(home[0] / "north", tmp_path / "north")
    (videos / "20260531_090000.mp4").write_bytes(b"no video")
    aged(videos / "20260531_090000.mp4")
    options = "--camera", "=north", "--time-from-name", SETUP["time_from_name"]
    since = "--since", "2026-05-31T04:00:01"
    done = call(
        "predict", videos, "--model", home[0] / "model.onnx", *options, *since, cwd=tmp_path
    )
    assert (done.returncode, done.stderr.count("\n"), "090000" in done.stderr) == (1, 1, True)
    assert done.stdout.splitlines()[-1].startswith("Next: framesift ")
    with (tmp_path / "predictions.csv").open(encoding="utf-8-sig") as file:
        first, *others = csv.DictReader(file)
    assert (len(others), first["camera"], first["prediction"]) == (4, "'=north", "b")
    assert datetime.fromisoformat(first["clock"]) == datetime(2026, 5, 31, 4, 0, 1).astimezone()
    assert sorted(at.name for at in tmp_path.iterdir()) == ["north", "predictions.csv"]


def test_stored_predictions_take_filters_and_are_written_as_they_are_made(
    home, any_store, monkeypatch
):
    store, to, lines = home[1], f"{any_store}/out.csv", []
    verdicts = predictions.verdicts

    def spy(*args):
        lines.append(len(Path(to).read_text().splitlines()) if Path(to).exists() else 0)
        return verdicts(*args)

    monkeypatch.setattr(predictions, "BATCH_ROWS", 2)
    monkeypatch.setattr(predictions, "verdicts", spy)
    assert len(store.predict(to=to, source="*_0[12]*", since="2026-05-31T01:00:01")) == 5
    assert Store(any_store, create=True).folder.read("out.csv").count(b"\n") == 6
    assert lines == ([0, 0, 0] if to.startswith("s3") else [0, 3, 5])


def test_wrong_files_are_refused_and_none_is_overwritten(home, tmp_path):
    folder, store, _ = home
    for name in "mine.onnx", "mine.safetensors":
        (tmp_path / name).write_bytes(b"someone's")
        with pytest.raises(BadValueError, match="no model of framesift's"):
            store.predict(folder / "north", model=tmp_path / name)
        with pytest.raises(BadValueError, match="an earlier export"):
            store.export_model(tmp_path / name)
    for cause, options in {
        "no such file": {"sources": folder / "north", "model": tmp_path / "gone.onnx"},
        "is for new video": {"model": folder / "model.onnx"},
        "no frame": {"since": "2999-01-01"},
        "objects": {"sources": folder / "north", "target": "boxes"},
    }.items():
        with pytest.raises(BadValueError, match=cause):
            store.predict(**options)
