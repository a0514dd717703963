import made_up
import pytest

from framesift.errors import BadValueError

A, B = made_up.sample(0, 0), made_up.sample(0, 1)


def labels(opened, **options):
    return [sample.label for sample in opened.samples(**options)[:3]]


def test_each_undo_takes_back_one_import_with_the_classes_that_it_brought(store):
    opened = made_up.filled(store, [0])
    opened.label({A: "bus"})
    opened.label({A: "van", B: "bus"})
    assert opened.label(undo=True).annotations == 2
    assert (labels(opened), opened.classes().classes) == (["bus", None, None], {"bus": 1})
    opened.label({B: "car"})
    assert labels(opened) == ["bus", "car", None]
    for _ in range(2):
        opened.label(undo=True)
    with pytest.raises(BadValueError, match="no import"):
        opened.label(undo=True)
    assert opened.label({A: "bus"}).labelled == opened.status().labelled == 1


def test_undo_can_be_held_to_one_target(store):
    opened = made_up.filled(store, [0])
    opened.label({A: "wet"}, target="weather")
    opened.label({A: "jam"}, target="density")
    assert opened.label(undo=True, target="weather").targets == ["weather"]
    assert opened.status().targets == {"density": 1}


def test_an_unlabelled_sample_has_no_label_of_any_breadth_and_is_on_offer_again(store):
    opened = made_up.filled(store, [0])
    opened.label({made_up.path(0): "wet"})
    opened.label({A: "dry", B: "wet"})
    assert opened.unlabel([f"out/{A}.jpg", A]).unlabelled == 1
    assert (labels(opened), opened.select(9, dry_run=True).pool) == ([None, "wet", "wet"], 4)
    assert opened.unlabel(A).unlabelled == 0
    opened.label(undo=True)
    assert labels(opened) == ["dry", "wet", "wet"]
    opened.unlabel(A)
    opened.label({made_up.path(0): "wet"})
    assert labels(opened) == ["wet"] * 3


def test_one_wrong_id_unlabels_nothing(store):
    opened = made_up.filled(store, [0])
    opened.label({A: "dry"})
    with pytest.raises(BadValueError, match="No label was taken back"):
        opened.unlabel([A, made_up.sample(0, 99)])
    assert labels(opened)[0] == "dry"
