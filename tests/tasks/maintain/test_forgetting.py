import os
import pty
import shutil
from pathlib import Path

import made_up
import pytest
from command import call, result_of
from footage import aged, write_video
from stores import made_up_store, scenes

from framesift import open_store
from framesift.errors import BadValueError, StorageError
from framesift.storage.files import Folder
from framesift.storage.records import BOXES, Location

RANDOM = "7f" * 16


def test_every_copy_of_its_features_and_pixels_goes_and_nothing_else(any_store):
    opened = made_up.filled(any_store, [0, 1], [2])
    open_store(any_store).compact()  # leaves a retired copy
    made_up.written(opened.folder, [1])  # and a dead writer another
    made_up.train(opened, numbers=[0, 2])
    ours, other = made_up.sample(1, 2), made_up.sample(0, 2)
    going = [
        f"stills/{ours}.jpg",
        f"stills/.{ours}.jpg.{RANDOM}.draft",
        f"clips/{ours}-00005000.mp4",
    ]
    going += [f"checkpoints/{RANDOM}.safetensors", "reports/federated-1/cam.safetensors"]
    staying = [
        "models/mine/net.pt",
        "checkpoints/mine.safetensors",
        f"stills/{other}.jpg",
        "serve/notes.json",
    ]
    for name in going + staying:
        opened.folder.write(name, b"x")
    opened.folder.write("reports/round-1.html", f'<li title="{ours}">'.encode())
    opened.folder.write("reports/round-2.html", f'<li title="{other}">'.encode())
    assert len(made_up.holders(opened, 1)) == 3

    result = open_store(any_store).forget(made_up.path(1))
    assert (result.sources, result.samples, result.reports) == ([made_up.path(1)], 5, 1)
    assert made_up.holders(opened, 1) == []
    names = [*going, "reports/round-1.html", *staying, "reports/round-2.html"]
    assert [name for name in names if opened.folder.read(name)] == names[-5:]
    assert made_up.contents(open_store(any_store).table()) == made_up.expected([0, 2])
    assert open_store(any_store).status().model and open_store(any_store).check().problems == []


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("/video/cam-1/00001.mp4", [1]),
        ("00001.mp4", [1]),
        ("cam-1/00004.mp4", [4]),
        ("/video/cam-1/", [1, 4]),
        (made_up.source(2).id.upper(), [2]),
        (made_up.sample(3, 1), [3]),
        (f"to-label/{made_up.sample(3, 1)}.jpg", [3]),
        ("rtsp://gate/live", [0]),
        ("rtsp://me:hunter2@gate/live?token=1", [0]),
        ("/copies/Süd [1].mp4", [2]),
    ],
)
def test_the_ways_to_name_sources(store, name, numbers):
    opened = made_up.filled(store, range(5))
    for url, number in [("rtsp://gate/live?token=***", 0), ("/copies/Su\u0308d [1].mp4", 2)]:
        made_up.commit(opened, Location(url, "1", made_up.source(number).digest))
    assert open_store(store).forget([name], yes=True).sources == list(map(made_up.path, numbers))


@pytest.mark.parametrize("name", ["/video/cam", "video", "1.mp4", "*", "", "00000.mp4"])
def test_a_name_that_fits_nothing_or_several_forgets_nothing(store, name):
    opened = made_up.filled(store, range(3))
    made_up.commit(opened, Location("/other/00000.mp4", "1", made_up.source(1).digest))
    with pytest.raises(BadValueError):
        open_store(store).forget([made_up.path(2), name], yes=True)
    assert open_store(store).status().sources == 3


def test_labels_boxes_and_the_models_made_of_them_go_after_asking(store):
    opened, asked = made_up.filled(store, [0, 1]), []
    made_up.annotate(opened, {made_up.sample(0, 0): "car", made_up.sample(1, 0): "bus"})
    made_up.annotate(opened, {made_up.sample(1, 1): (("van", (0, 0, 1, 1)),)}, BOXES)
    model = made_up.train(opened)

    def confirm(loss):
        asked.append(loss)
        if len(asked) == 1:  # one more label comes while the user thinks
            made_up.annotate(opened, {made_up.sample(1, 2): "bus"})
        return True

    open_store(store).forget(made_up.path(1), yes=confirm)
    assert [(loss.samples, loss.labels, loss.models) for loss in asked] == [(5, 2, 1), (5, 3, 1)]
    made_up.annotate(opened, {made_up.sample(1, 3): "bus"})  # from an import that began earlier
    now = open_store(store).status()
    assert (now.classes, now.boxes, now.model, now.forgotten) == ({"car": 1}, {}, None, 1)
    assert not Path(store, model.name).exists()
    assert len(open_store(store).select(9).samples) == 4


def test_the_command_asks_at_a_terminal_and_refuses_without_one(store):
    made_up.annotate(made_up.filled(store, [0, 1]), {made_up.sample(n, 0): "car" for n in (0, 1)})
    words = "forget", made_up.path(0), "--store", store

    def answering(answer):
        keyboard, terminal = pty.openpty()
        with os.fdopen(keyboard, "wb", 0) as keys, os.fdopen(terminal) as stdin:
            keys.write(answer)
            return call(*words, stdin=stdin)

    with Path(os.devnull).open() as nothing:
        refused = call(*words, stdin=nothing)
    assert refused.returncode == 2 and "5 samples, 1 label: add --yes" in refused.stderr
    assert (answering(b"\n").returncode, open_store(store).status().labelled) == (2, 2)
    assert (answering(b"y\n").returncode, open_store(store).status().labelled) == (0, 1)
    assert result_of("forget", made_up.path(1), "--yes", "--store", store)["labels"] == 1
    assert open_store(store).status().samples == 0


@pytest.mark.parametrize(
    ("name", "sources"),
    [(".", 2), ("/video/cam-1", 1), (f"{made_up.sample(1, 2)}.jpg", 1), (made_up.sample(1, 2), 1)],
)
def test_more_than_the_named_file_never_goes_unasked(store, monkeypatch, tmp_path, name, sources):
    opened = made_up.filled(store, [0, 1])
    for number in (0, 1):
        made_up.commit(opened, Location(f"{tmp_path}/{number}", "1", made_up.source(number).digest))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadValueError, match=f"ban {sources} whole source.*00001.mp4.* samples"):
        opened.forget(name)
    assert (opened.status().samples, opened.status().forgotten) == (10, 0)


def test_a_model_goes_with_a_source_whose_unlabelled_frames_are_its_landmarks(store):
    videos = scenes(0, 7, 6)
    videos["/video/cam/006.mp4"] = videos["/video/cam/006.mp4"][0], None
    opened = made_up_store(store, videos)
    opened.train()
    with pytest.raises(BadValueError, match="1 trained model"):
        opened.forget("006.mp4")
    assert opened.forget("006.mp4", yes=True).models == 1
    assert (opened.folder.entries("models"), opened.status().model) == ([], None)


def test_a_model_that_was_being_trained_meanwhile_is_not_stored(store, monkeypatch):
    opened, create = made_up_store(store, scenes(0, 7, 6)), Folder.create

    def forget_first(*args):
        monkeypatch.setattr(Folder, "create", create)
        open_store(store).forget("006.mp4", yes=True)
        return create(*args)

    monkeypatch.setattr(Folder, "create", forget_first)
    with pytest.raises(StorageError, match="again"):
        opened.train()
    assert (opened.folder.entries("models"), opened.refresh().status().model) == ([], None)


def test_once_the_ban_is_lifted_ingest_brings_back_its_samples_labels_and_picks(filled, clips):
    opened = open_store(filled)
    opened.label({pick.id: "bus" for pick in opened.select(16, per_source=2).samples})
    before = opened.samples(), opened.status().selections
    with pytest.raises(BadValueError, match="not forgotten"):
        opened.forget("clip-3.mp4", lift=True)
    opened.forget("clip-3.mp4", yes=True)
    assert opened.ingest(clips).added == 0
    assert opened.forget("clip-3.mp4", lift=True).sources == [str(clips / "clip-3.mp4")]
    assert opened.ingest(clips).added == 1
    assert (opened.samples(), opened.status().selections) == before


def test_a_writer_that_was_at_work_cannot_bring_it_back(store):
    opened = made_up.filled(store, [0, 1])
    made_up.annotate(opened, {made_up.sample(1, 0): "bus"})
    open_store(store).forget(made_up.path(1), yes=True)
    with pytest.raises(StorageError, match="was forgotten"):
        made_up.add(opened, [1])
    assert made_up.holders(opened, 1) == []
    opened.folder.write(f"stills/{made_up.sample(1, 0)}.jpg", b"pixels")
    assert open_store(store).compact().removed == 1


def test_no_ingest_brings_it_back_under_any_name_or_grown(tmp_path, store, tiny):
    inbox = tmp_path / "inbox"
    clip = write_video(inbox / "a.ts", seconds=12)
    recording = clip.read_bytes()

    def record(path, twelfths):
        path.write_bytes(recording[: len(recording) // 188 * twelfths // 12 * 188])
        aged(path)

    record(clip, 4)
    write_video(inbox / "other.ts", scene=1)
    open_store(store, create=True).ingest(inbox, embedder=tiny)
    open_store(store).forget([str(clip)], yes=True)

    def stays_out():
        result = open_store(store, create=True).ingest(inbox)
        return (result.added, result.failed, open_store(store).status().samples) == (0, [], 6)

    assert stays_out()
    shutil.copy2(clip, inbox / "copy.ts")
    assert stays_out()
    record(clip, 8)
    assert stays_out()
    record(inbox / "grown-and-renamed.ts", 12)
    assert stays_out()
    write_video(clip, scene=2)
    assert open_store(store, create=True).ingest(inbox).added == 1, (
        "the path is free for another recording"
    )


def test_a_round_can_be_exported_and_released_with_picks_gone(filled, clips, tmp_path):
    picks = open_store(filled).select(16, per_source=2).samples
    open_store(filled).export(tmp_path / "first")
    open_store(filled).forget([picks[0].id], yes=True)
    kept = {pick.id for pick in picks if pick.source != picks[0].source}
    assert {path.stem for path in Path(filled, "stills").iterdir()} == kept
    assert open_store(filled).export(tmp_path / "second").exported == len(kept) == 14
    assert open_store(filled).release("round-1").released == 14

    open_store(filled).select(2)
    open_store(filled).forget([str(clips)], yes=True)
    assert open_store(filled).export(tmp_path / "third", "round-2").exported == 0
    assert open_store(filled).release("round-2").released == 0
