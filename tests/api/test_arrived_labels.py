import os

import pytest
from footage import aged, write_video

from framesift import open_store
from framesift.api.arrived_labels import import_arrived, note_trained, untrained_labels
from framesift.api.inbox import list_inbox


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def write(path, **labels):
    rows = "".join(f"clip-{name[1:]}.mp4,{label}\n" for name, label in labels.items())
    path.write_text(f"video,label\n{rows}")
    return aged(path)


def sweep(inbox, store, target=None):
    return import_arrived(list_inbox(str(inbox), []).labels, open_store(store), target)


def labels(store):
    return {
        s.source.rpartition("-")[2][:-4]: s.label for s in open_store(store).samples() if s.label
    }


def test_an_old_file_does_not_undo_a_correction_even_if_touched_or_renamed(inbox, filled, tmp_path):
    file = write(inbox / "a.csv", c0="car")
    assert list(sweep(inbox, filled)[0]) == [str(file)]
    open_store(filled).label(write(tmp_path / "mended.csv", c0="bus"), replace=True)
    for change in (
        lambda: None,
        lambda: os.utime(file, (1, 1)),
        lambda: file.rename(inbox / "b.CSV"),
    ):
        change()
        assert sweep(inbox, filled) == ({}, [])
    assert labels(filled) == {"0": "bus"}
    write(inbox / "b.CSV", c0="van", c1="bus")
    sweep(inbox, filled)
    assert labels(filled) == {"0": "van", "1": "bus"}


def test_labels_that_come_before_their_video_wait_for_it(inbox, filled, tmp_path):
    write(inbox / "a.csv", c0="car", c20="van")
    sweep(inbox, filled)
    open_store(filled).label(write(tmp_path / "mended.csv", c0="bus"), replace=True)
    assert sweep(inbox, filled) == ({}, [])
    open_store(filled).ingest(write_video(inbox / "clip-20.mp4", scene=20))
    sweep(inbox, filled)
    assert labels(filled) == {"0": "bus", "20": "van"}


def test_a_recorders_own_file_is_refused_once_and_stops_no_other(inbox, filled):
    (inbox / "clip.json").write_text('{"camera": 3}')
    os.utime(inbox / "clip.json", (1, 1))
    write(inbox / "a.csv", c0="car")
    imported, refused = sweep(inbox, filled)
    assert (len(imported), [failure.source for failure in refused]) == (1, [f"{inbox}/clip.json"])
    assert sweep(inbox, filled) == ({}, [])


def test_a_file_that_answers_another_question_is_refused_once(inbox, filled):
    open_store(filled).label({"clip-0.mp4": "car"})
    write(inbox / "weather.csv", c0="wet")
    _, (refused,) = sweep(inbox, filled)
    assert "`target=`" in refused.reason
    assert (sweep(inbox, filled), labels(filled)) == (({}, []), {"0": "car"})


def test_an_import_that_was_undone_does_not_come_back(inbox, filled):
    write(inbox / "a.csv", c0="car", c20="van")
    sweep(inbox, filled)
    open_store(filled).label(undo=True)
    open_store(filled).ingest(write_video(inbox / "clip-20.mp4", scene=20))
    sweep(inbox, filled)
    assert labels(filled) == {"20": "van"}


def test_training_is_due_only_while_labels_are_new(inbox, filled):
    store = open_store(filled)
    assert untrained_labels(store) is None
    for change in (
        lambda: store.label(write(inbox / "a.csv", c0="car")),
        lambda: store.label(write(inbox / "a.csv", c0="bus"), replace=True),
        lambda: store.label(undo=True),
    ):
        change()
        due = untrained_labels(store)
        assert due
        note_trained(store, *due)
        assert untrained_labels(store) is None


def test_boxes_that_arrive_make_their_target_due_and_no_other(inbox, filled):
    (inbox / "a.csv").write_text("video,time,class,x,y,w,h\nclip-7,0,van,9,9,20,20")
    aged(inbox / "a.csv")
    sweep(inbox, filled)
    store = open_store(filled)
    assert untrained_labels(store)[0] == untrained_labels(store, "boxes")[0] == "boxes"
    assert untrained_labels(store, "classes") is None
    note_trained(store, *untrained_labels(store))
    assert untrained_labels(store, "boxes") is None


def test_training_one_target_does_not_make_another_due(inbox, filled):
    store, targets = open_store(filled), {"weather": "wet", "traffic": "jam"}
    for target, label in targets.items():
        write(inbox / f"{target}.csv", c0=label)
        sweep(inbox, filled, target)
        note_trained(store, *untrained_labels(store, target))
    assert store.status().targets == {"weather": 6, "traffic": 6}
    assert [untrained_labels(store, target) for target in targets] == [None, None]


def test_a_model_from_before_serve_stays_until_labels_change(filled):
    store = open_store(filled)
    store.label({"clip-0.mp4": "wet", "clip-1.mp4": "dry"})
    store.train()
    assert untrained_labels(store) is None
    store.label({"clip-2.mp4": "wet"})
    assert untrained_labels(store)
