import os
import pty
import shutil
from pathlib import Path

import made_up
import pytest
from command import call, result_of
from footage import aged, write_video

from framesift import open_store
from framesift.errors import BadValueError, StorageError
from framesift.storage.records import Box, Boxes, Labels, Location
from framesift.tasks.export.round import export
from framesift.tasks.ingest.ingest import ingest
from framesift.tasks.maintain.checking import check
from framesift.tasks.maintain.compaction import compact
from framesift.tasks.maintain.forgetting import Loss, forget
from framesift.tasks.maintain.status import status
from framesift.tasks.select.picks import release
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import select_samples

RANDOM = "7f" * 16


def test_every_copy_of_its_features_and_pixels_goes_and_nothing_else(any_store):
    opened = made_up.filled(any_store, [0, 1], [2])
    compact(any_store)  # leaves a retired copy
    made_up.written(opened.folder, [1])  # and a dead writer another
    made_up.train(opened)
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

    result = forget(any_store, [made_up.path(1)], None)
    assert (result.sources, result.samples, result.reports) == ([made_up.path(1)], 5, 1)
    assert made_up.holders(opened, 1) == []
    names = [*going, "reports/round-1.html", *staying, "reports/round-2.html"]
    assert [name for name in names if opened.folder.read(name)] == names[-5:]
    assert made_up.contents(open_store(any_store).table()) == made_up.expected([0, 2])
    assert status(any_store).model and check(any_store).problems == []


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
    assert forget(store, [name], None).sources == list(map(made_up.path, numbers))


@pytest.mark.parametrize("name", ["/video/cam", "video", "1.mp4", "*", "", "00000.mp4"])
def test_a_name_that_fits_nothing_or_several_forgets_nothing(store, name):
    opened = made_up.filled(store, range(3))
    made_up.commit(opened, Location("/other/00000.mp4", "1", made_up.source(1).digest))
    with pytest.raises(BadValueError):
        forget(store, [made_up.path(2), name], None)
    assert status(store).sources == 3


def test_labels_boxes_and_the_models_made_of_them_go_after_asking(store):
    opened, asked = made_up.filled(store, [0, 1]), []
    made_up.annotate(opened, {made_up.sample(0, 0): "car", made_up.sample(1, 0): "bus"})
    boxes = Boxes(made_up.sample(1, 1), (Box("van", (0, 0, 1, 1)),))
    made_up.commit(opened, Labels(made_up.NOW, "boxes.json", (), (boxes,)))
    model = made_up.train(opened)

    def confirm(loss):
        asked.append(loss)
        if len(asked) == 1:  # one more label comes while the user thinks
            made_up.annotate(opened, {made_up.sample(1, 2): "bus"})

    forget(store, [made_up.path(1)], confirm)
    assert asked == [Loss(2, 1), Loss(3, 1)]
    made_up.annotate(opened, {made_up.sample(1, 3): "bus"})  # from an import that began earlier
    now = status(store)
    assert (now.classes, now.boxes, now.model, now.forgotten) == ({"car": 1}, {}, None, 1)
    assert not Path(store, model.name).exists()
    assert len(select_samples(store, Request("9")).samples) == 4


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
    assert refused.returncode == 2 and "1 label for good: add --yes" in refused.stderr
    assert (answering(b"\n").returncode, status(store).labelled) == (2, 2)
    assert (answering(b"y\n").returncode, status(store).labelled) == (0, 1)
    assert result_of("forget", made_up.path(1), "--yes", "--store", store)["labels"] == 1
    assert status(store).samples == 0


def test_a_writer_that_was_at_work_cannot_bring_it_back(store):
    opened = made_up.filled(store, [0, 1])
    made_up.annotate(opened, {made_up.sample(1, 0): "bus"})
    forget(store, [made_up.path(1)], lambda _: None)
    with pytest.raises(StorageError, match="labels were forgotten"):
        made_up.train(opened)
    assert opened.folder.entries("models") == []
    made_up.train(open_store(store))
    with pytest.raises(StorageError, match="was forgotten"):
        made_up.add(opened, [1])
    assert made_up.holders(opened, 1) == []
    opened.folder.write(f"stills/{made_up.sample(1, 0)}.jpg", b"pixels")
    assert compact(store).removed == 1


def test_no_ingest_brings_it_back_under_any_name_or_grown(tmp_path, store, tiny):
    inbox = tmp_path / "inbox"
    clip = write_video(inbox / "a.ts", seconds=12)
    recording = clip.read_bytes()

    def record(path, twelfths):
        path.write_bytes(recording[: len(recording) // 188 * twelfths // 12 * 188])
        aged(path)

    record(clip, 4)
    write_video(inbox / "other.ts", scene=1)
    ingest([str(inbox)], store, embedder=tiny)
    forget(store, [str(clip)], None)

    def stays_out():
        result = ingest([str(inbox)], store)
        return (result.added, result.failed, status(store).samples) == (0, [], 6)

    assert stays_out()
    shutil.copy2(clip, inbox / "copy.ts")
    assert stays_out()
    record(clip, 8)
    assert stays_out()
    record(inbox / "grown-and-renamed.ts", 12)
    assert stays_out()
    write_video(clip, scene=2)
    assert ingest([str(inbox)], store).added == 1, "the path is free for another recording"


def test_a_round_can_be_exported_and_released_with_picks_gone(filled, clips, tmp_path):
    picks = select_samples(filled, Request("16", per_source=2)).samples
    export(filled, str(tmp_path / "first"))
    forget(filled, [picks[0].id], None)
    kept = {pick.id for pick in picks if pick.source != picks[0].source}
    assert {path.stem for path in Path(filled, "stills").iterdir()} == kept
    assert export(filled, str(tmp_path / "second")).exported == len(kept) == 14
    assert release(filled, "round-1").released == 14

    select_samples(filled, Request("2"))
    forget(filled, [str(clips)], None)
    assert export(filled, str(tmp_path / "third"), "round-2").exported == 0
    assert release(filled, "round-2").released == 0
