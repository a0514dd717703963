import made_up
from msgspec.structs import replace

from framesift.cli.commands.maintenance import status_lines
from framesift.storage.records import Box, Boxes, Labels, Location, Selection, Stretch
from framesift.tasks.maintain import status as status_module
from framesift.tasks.maintain.status import status
from framesift.tasks.select.picks import release
from framesift.tasks.select.request import Request
from framesift.tasks.select.selection import select_samples


def steps(store):
    return [step.command.split()[0] for step in status(store).next]


def test_the_next_step_follows_the_loop(store, monkeypatch):
    opened = made_up.filled(store)
    assert steps(store) == ["ingest"]
    made_up.add(opened, [0, 1])
    assert steps(store) == ["select"]
    first, second = (pick.id for pick in select_samples(store, Request("2")).samples)
    made_up.annotate(opened, {first: "car"})
    assert (steps(store), status(store).awaiting) == (["export", "label"], {"round-1": 1})
    made_up.annotate(opened, {second: "bus"})
    assert steps(store) == ["train", "select"]
    made_up.train(opened)
    assert steps(store) == ["predict", "select"]
    made_up.annotate(opened, {second: "van"})
    assert (steps(store), status(store).model.newer_labels) == (["train", "select"], 1)
    made_up.commit(opened, *made_up.registered([2]))  # an ingest was stopped
    monkeypatch.setattr(status_module, "MANY_SEGMENTS", 1)
    assert steps(store) == ["ingest", "train", "select", "compact"]


def test_it_shows_kinds_cameras_boxes_the_test_set_and_failures(store):
    opened = made_up.filled(store, range(4))
    picks, held = (made_up.sample(0, 1), made_up.sample(0, 2)), made_up.source(0).id
    boxes = Boxes(picks[0], (Box("van", (0, 0, 1, 1)),) * 2), Boxes(made_up.sample(1, 0), ())
    test = Selection("round-1", made_up.NOW, "holdout", "", 0, picks, (0, 0), ("", ""))
    made_up.commit(
        opened,
        made_up.source(1, kind="image", camera="gate"),
        replace(test, held=(Stretch(held, 0, None),)),
        Labels(made_up.NOW, "boxes.json", (), boxes),
        Location("/video/empty.mp4", failure="it is empty"),
    )
    assert list(status_lines(status(store)))[2:13] == [
        "Sources     4 (3 videos, 1 image)",
        "Cameras     3 (cam-0 2, gate 1, cam-2 1)",
        "Samples     20",
        "Labelled    2",
        "Boxes       2 (van 2)",
        "Selections  1, the latest round-1 (2 picks)",
        "To label    1 pick (round-1 1)",
        "Test set    2 samples, of 5 held out of the pool",
        "Model       none yet",
        "Failed      1",
        "  /video/empty.mp4: it is empty",
    ]
    result = release(store, "round-1")
    assert (result.released, result.kept, status(store).held_out) == (1, 1, 0)
