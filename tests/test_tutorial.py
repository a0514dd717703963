import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from footage import number_in, write_video
from PIL import Image

from framesift import open_store
from framesift.cli.commands import app
from framesift.formats.delimited import csv_bytes

ROOT = Path(__file__).parents[1]
CLASSES = ["light", "heavy"]
LENGTHS = range(12, 24)  # of the videos, in samples


@pytest.fixture(autouse=True)
def videos(tmp_path, tiny, monkeypatch):
    """The reader's folder. A store keeps to its first network, so the pages use the tiny one."""
    monkeypatch.chdir(tmp_path)
    for n, length in enumerate(LENGTHS):
        name = tmp_path / f"videos/{CLASSES[n % 2]}-{n}.mp4"
        video = write_video(name, fps=1, numbers=range(length), scene=n % 2)
    open_store("framesift-store", create=True).ingest(video, embedder=tiny)


def code_in(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.S))


def names_after(page):
    exec(compile(code_in(page, "python"), page, "exec"), names := {})
    return names


def rows_of(file):
    return list(csv.DictReader(Path(file).read_text("utf-8-sig").splitlines()))


def truth(source):
    return Path(source).stem.partition("-")[0]


def assert_is_finished(predictions):
    assert len(predictions) == sum(LENGTHS)
    assert all(row["prediction"] == truth(row["source"]) for row in predictions)
    assert len(list(Path("training-set").glob("*/*.jpg"))) == 40
    assert Path("report.html").exists()
    tasks = [task["data"] for task in json.loads(Path("third/tasks.json").read_text())]
    assert [task["guess"] == truth(task["source"]) for task in tasks] == [True] * 20


def test_the_tutorials_commands_lead_to_a_model():
    for line in code_in("docs/tutorial.md", "sh").splitlines():
        program, *words = shlex.split(line)
        if words[0] == "label":  # the reader's part
            rows = [row | {"label": truth(row["source"])} for row in rows_of(words[1])]
            Path(words[1]).write_bytes(csv_bytes([rows[0], *(row.values() for row in rows)]))
        assert not app(words, program, standalone_mode=False), line
    assert_is_finished(rows_of("predictions.csv"))


def test_the_python_tutorial_leads_to_a_model(monkeypatch):
    shown = []

    def answer(prompt):
        source, seconds = re.fullmatch(r"(.*) at (\d+) s: ", prompt).groups()
        assert number_in(np.asarray(shown[-1])) == int(seconds)
        return truth(source)

    monkeypatch.setattr(Image.Image, "show", lambda image: shown.append(image))
    monkeypatch.setattr("builtins.input", answer)
    names = names_after("docs/tutorial-python.md")

    assert_is_finished(names["predictions"].to_pylist())
    rounds = [names[name] for name in ("test_set", "first", "second", "third")]
    assert len({pick.id for round_ in rounds for pick in round_.samples}) == 90
    assert names["first"]._repr_html_().count("<img") == 20
    trained = names["trained"]
    assert (trained.model.version, trained.model.labels) == (2, 40)
    assert (trained.test["measured_on"], trained.test["accuracy"]["percent"]) == ("holdout", 100)
    assert "'heavvy' is one letter off 'heavy'" in names["slip"].notes[0]
    labelled = [sample for sample in names["store"].samples() if sample.label]
    assert [sample.label == truth(sample.source) for sample in labelled] == [True] * 70


def test_the_readmes_example_labels_a_pick():
    status = names_after("README.md")["store"].status()
    assert (status.selections, status.classes) == ({"round-1": 50}, {"heavy": 1})


def test_the_api_pages_examples_run():
    names = names_after("docs/python.md")
    assert number_in(np.asarray(names["image"])) == names["picks"].samples[0].time
    assert names["store"].status().forgotten == 1
