import made_up
import pytest
from stores import made_up_store, scenes

from framesift.errors import BadValueError


def test_a_rename_reaches_labels_the_test_set_and_the_model(store):
    opened = made_up_store(store, scenes(0, 12, 6))
    opened.select(holdout=6)
    opened.train()
    before = opened.predict()["prediction"].to_pylist()
    listed = opened.classes(rename=("Class 1", "Bus")).classes
    assert list(listed.items()) == [("class 0", 24), ("bus", 24), ("class 2", 24)]
    after = opened.predict()["prediction"].to_pylist()
    assert after == [name.replace("class 1", "bus") for name in before]
    assert opened.status().model.newer_labels == 0


def test_a_merge_adds_up_labels_and_probabilities_and_asks_for_training(store):
    opened = made_up_store(store, scenes(0, 12, 6))
    opened.train()
    assert opened.classes(rename=("class 1", "class 2")).classes == {"class 0": 24, "class 2": 48}
    assert set(opened.predict()["prediction"].to_pylist()) == {"class 0", "class 2"}
    assert "train" in [step.command for step in opened.status().next]
    assert len(opened.select(3).samples) == 3


def test_the_same_file_again_does_not_undo_a_rename(store):
    opened, (a, b, c) = made_up.filled(store, [0]), (made_up.sample(0, at) for at in range(3))
    opened.label({a: "lorry", b: "car"})
    opened.classes(rename=("lorry", "hgv"))
    opened.classes(rename=("hgv", "truck"))
    assert opened.label({a: "lorry", b: "car"}).notes == []
    assert opened.classes().classes == {"car": 1, "truck": 1}
    assert "was renamed 'truck'" in opened.label({c: "lorry"}).notes[0]


def test_boxes_are_renamed_too_and_an_unknown_class_is_named(store):
    opened = made_up.filled(store, [0])
    made_up.annotate(opened, {made_up.sample(0, 0): (("van", (0, 0, 1, 1)),) * 2}, "boxes")
    assert opened.classes(rename=("van", "car")).classes == {"car": 2}
    with pytest.raises(BadValueError, match="no class 'van': it has car"):
        opened.classes(rename=("van", "bus"))
