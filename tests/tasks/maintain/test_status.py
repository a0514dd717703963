import made_up

from framesift import open_store
from framesift.cli.commands.maintenance import status_lines
from framesift.storage.records import BOXES, Location, Picks, Selection, Stretch
from framesift.tasks.maintain import status as status_module


def steps(store):
    return [step.command.split()[0] for step in open_store(store).status().next]


def test_the_next_step_follows_the_loop(store, monkeypatch):
    opened = made_up.filled(store)
    assert steps(store) == ["ingest"]
    made_up.add(opened, [0, 1])
    assert steps(store) == ["select"]
    first, second = (pick.id for pick in open_store(store).select(2).samples)
    made_up.annotate(opened, {first: "car"})
    assert (steps(store), open_store(store).status().awaiting) == (
        ["export", "label"],
        {"round-1": 1},
    )
    made_up.annotate(opened, {second: "bus"})
    assert steps(store) == ["train", "select"]
    made_up.train(opened)
    assert steps(store) == ["predict", "select"]
    made_up.annotate(opened, {second: "van"})
    assert (steps(store), open_store(store).status().model.newer_labels) == (["train", "select"], 1)
    made_up.commit(opened, *made_up.registered([2]))  # an ingest was stopped
    monkeypatch.setattr(status_module, "MANY_SEGMENTS", 1)
    assert steps(store) == ["ingest", "train", "select", "compact"]


def test_it_shows_kinds_cameras_boxes_the_test_set_and_failures(store):
    opened = made_up.filled(store, range(4))
    picks, held = (made_up.sample(0, 1), made_up.sample(0, 2)), made_up.source(0).id
    boxes = {picks[0]: (("van", (0, 0, 1, 1)),) * 2, made_up.sample(1, 0): ()}
    made_up.annotate(opened, boxes, BOXES)
    made_up.commit(
        opened,
        made_up.source(1, kind="image", camera="gate"),
        Selection("round-1", made_up.NOW, "holdout", "", 0, held=(Stretch(held, 0, None),)),
        Picks("round-1", picks, (0, 0), ("", "")),
        Location("/video/empty.mp4", failure="it is empty"),
    )
    assert list(status_lines(open_store(store).status()))[2:14] == [
        "Sources     4 (3 videos, 1 image)",
        "Cameras     3 (cam-0 2, cam-2 1, gate 1)",
        "Samples     20",
        "Unchecked   20, for junk: reembed looks at them",
        "Labelled    2",
        "Boxes       2 (van 2)",
        "Selections  1, the latest round-1 (2 picks)",
        "To label    1 pick (round-1 1)",
        "Test set    2 samples, of 5 held out of the pool",
        "Model       none yet",
        "Failed      1",
        "  /video/empty.mp4: it is empty",
    ]
    result = open_store(store).release("round-1")
    assert (result.released, result.kept, open_store(store).status().held_out) == (1, 1, 5)


def test_the_next_steps_name_the_target_where_there_is_a_choice(store):
    opened = made_up.filled(store, [0])
    opened.label({made_up.sample(0, 0): "wet", made_up.sample(0, 1): "dry"}, target="road state")
    assert [step.command for step in opened.status().next] == [
        "train --target 'road state'",
        "select --budget 50 --target 'road state'",
    ]
