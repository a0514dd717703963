"""Targets, and the commands that take labels back. They run in this process, for speed."""

import csv
import json
from pathlib import Path

import pytest

from framesift import open_store
from framesift.cli.commands import app
from framesift.errors import BadValueError

WEATHER, TRAFFIC = ["dry", "wet"], ["free", "jam"]


@pytest.fixture
def say(filled, tmp_path, monkeypatch, capsys):
    """Run a command on the store, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        words = [*map(str, words), "--store", filled]
        assert (app(words, "framesift", standalone_mode=False) or 0) == status
        return capsys.readouterr().out

    return run


@pytest.fixture
def ask(say):
    return lambda *words, **options: json.loads(say(*words, "--json", **options))


def label_file(names, clips=6):
    rows = "".join(f"clip-{n}.mp4,{names[n % len(names)]}\n" for n in range(clips))
    Path("labels.csv").write_text(f"video,label\n{rows}")
    return "labels.csv"


def column(file, name):
    return {row[name] for row in csv.DictReader(Path(file).read_text("utf-8-sig").splitlines())}


@pytest.fixture
def two_targets(ask):
    for target, names in {"weather": WEATHER, "Traffic": TRAFFIC}.items():
        assert ask("label", label_file(names), "--target", target)["target"] == target.lower()


@pytest.mark.usefixtures("two_targets")
def test_each_target_has_its_own_classes_model_and_training_set(ask):
    targets = {"weather": WEATHER, "traffic": TRAFFIC}
    versions = {name: ask("train", "--target", name)["model"]["version"] for name in targets}
    for name, classes in targets.items():
        target = "--target", name
        assert list(ask("classes", *target)["classes"]) == classes
        assert ask("status", *target)["model"]["classes"] == classes
        assert ask("predict", *target)["model"] == versions[name]
        assert column("predictions.csv", "prediction") == set(classes)
        assert ask("export", "--labelled", "--to", name, *target)["exported"] == 36
        assert {still.parent.name for still in Path(name).glob("*/*.jpg")} == set(classes)
    evaluated = ask("evaluate", "--target", "weather", "--budget", 4, "--seeds", 2)
    assert (evaluated["test"]["classes"], evaluated["model"]) == (WEATHER, None)
    with pytest.raises(BadValueError, match="no model of 'light'"):
        ask("predict", "--target", "light")
    with pytest.raises(BadValueError, match="'light' has no label"):
        ask("train", "--target", "light")


@pytest.mark.parametrize("command", ["select", "replay"])
def test_a_frame_picked_for_one_target_is_still_on_offer_for_another(ask, say, command):
    first, other, again = (
        ask(command, "--budget", 5, "--target", name) for name in ("weather", "light", "weather")
    )
    assert [round_["target"] for round_ in (first, other, again)] == ["weather", "light", "weather"]
    assert other["samples"] == first["samples"]
    assert not {pick["id"] for pick in first["samples"]} & {pick["id"] for pick in again["samples"]}
    assert ask("export", "--to", "light", "--target", "light")["selection"] == "round-2"
    assert "framesift label --target weather" in say("export", "--to", "latest")
    assert "as round-4 for weather" in say(command, "--budget", 1), "the last round's target"


def test_a_stream_and_folder_names_take_a_target(ask, clips):
    streamed = ask("stream", clips / "clip-0.mp4", "--budget", 2, "--target", "weather")
    assert (streamed["target"], bool(streamed["samples"])) == ("weather", True)
    ask("ingest", clips, "--folder-labels", "--target", "place")
    assert list(ask("status")["targets"]) == ["place"]


def test_undo_takes_back_one_import_at_a_time(ask, say):
    ask("label", label_file(WEATHER))
    ask("label", label_file(["wet", "fog"], clips=2))
    ask("train")
    undone = ask("label", "--undo")
    assert (undone["targets"], undone["annotations"]) == (["classes"], 2)
    assert ask("status")["classes"] == {"dry": 18, "wet": 18}
    assert "2 labels changed since" in say("status")
    assert "Took back" in say("label", "--undo")
    assert ask("status")["labelled"] == 0


def test_another_questions_answers_replace_labels_only_when_asked_to(ask):
    ask("label", label_file(WEATHER))
    with pytest.raises(BadValueError, match="`target=`"):
        ask("label", label_file(TRAFFIC))
    assert ask("status")["classes"] == {"dry": 18, "wet": 18}
    assert ask("label", label_file(TRAFFIC), "--replace")["labelled"] == 36
    assert ask("status")["classes"] == {"free": 18, "jam": 18}


@pytest.mark.usefixtures("two_targets")
def test_unlabel_takes_back_one_targets_labels_and_can_be_undone(ask, filled):
    ids = [sample.id for sample in open_store(filled).samples()[:2]]
    assert ask("unlabel", *ids, "--target", "weather") == {"target": "weather", "unlabelled": 2}
    assert ask("status")["targets"] == {"weather": 34, "traffic": 36}
    ask("label", "--undo")
    assert ask("status")["targets"] == {"weather": 36, "traffic": 36}


def test_classes_are_renamed_and_merged_in_the_model_too(ask, say):
    ask("label", label_file(["dry", "fog", "wet"]))
    ask("train")
    renamed = ask("classes", "--rename", "dry", "Sunny")["classes"]
    assert list(renamed.items()) == [("sunny", 12), ("fog", 12), ("wet", 12)]
    assert ask("classes", "--rename", "fog", "wet")["classes"] == {"sunny": 12, "wet": 24}
    assert {"wet"} <= set(ask("predict")["classes"]) <= {"sunny", "wet"}
    assert ask("status")["model"]["classes"] == ["sunny", "wet"]
    assert "1  wet  (frames: 24)" in say("classes")


def test_a_ban_holds_until_it_is_lifted(ask, clips):
    clip = clips / "clip-0.mp4"
    with pytest.raises(BadValueError, match="`yes=`"):
        ask("forget", clips)
    assert ask("forget", clip)["samples"] == 6
    assert ask("ingest", clips)["samples"] == 0
    assert ask("forget", clip, "--lift")["sources"] == [str(clip)]
    assert ask("ingest", clips)["samples"] == 6


def test_check_fails_until_what_a_repair_dropped_is_ingested_again(ask, say, filled, clips):
    opened = open_store(filled)
    for entry in list(opened.folder.entries(next(iter(opened.snapshot.segments)))):
        opened.folder.remove(entry.name)
    repaired = ask("check", "--repair", status=1)
    assert (repaired["problems"], bool(repaired["lacking"])) == ([], True)
    assert "The store is incomplete" in say("check", status=1)
    ask("ingest", clips)
    assert "The store is sound" in say("check")
