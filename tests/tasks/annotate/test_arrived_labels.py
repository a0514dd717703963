import os

import pytest
from footage import aged, write_video

from framesift import open_store
from framesift.tasks.annotate.arrived_labels import import_arrived, note_trained, untrained_labels
from framesift.tasks.annotate.importing import import_labels
from framesift.tasks.ingest.inbox import list_inbox
from framesift.tasks.ingest.ingest import ingest


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def write(path, **labels):
    rows = "".join(f"clip-{name[1:]}.mp4,{label}\n" for name, label in labels.items())
    path.write_text(f"video,label\n{rows}")
    return aged(path)


def sweep(inbox, store):
    return import_arrived(list_inbox(str(inbox), []).labels, store)


def labels(store):
    return {
        s.source.rpartition("-")[2][:-4]: s.label for s in open_store(store).samples() if s.label
    }


def test_an_old_file_does_not_undo_a_correction_even_if_touched_or_renamed(inbox, filled, tmp_path):
    file = write(inbox / "a.csv", c0="car")
    assert list(sweep(inbox, filled)[0]) == [str(file)]
    import_labels(str(write(tmp_path / "mended.csv", c0="bus")), filled)
    for change in (
        lambda: None,
        lambda: os.utime(file, (1, 1)),
        lambda: file.rename(inbox / "b.CSV"),
    ):
        change()
        assert sweep(inbox, filled) == ({}, [])
    assert labels(filled) == {"0": "bus"}
    write(inbox / "b.CSV", c0="van")
    sweep(inbox, filled)
    assert labels(filled) == {"0": "van"}


def test_labels_that_come_before_their_video_wait_for_it(inbox, filled, tmp_path):
    write(inbox / "a.csv", c0="car", c20="van")
    sweep(inbox, filled)
    import_labels(str(write(tmp_path / "mended.csv", c0="bus")), filled)
    assert sweep(inbox, filled) == ({}, [])
    ingest([str(write_video(inbox / "clip-20.mp4", scene=20))], filled)
    sweep(inbox, filled)
    assert labels(filled) == {"0": "bus", "20": "van"}


def test_a_recorders_own_file_is_refused_once_and_stops_no_other(inbox, filled):
    (inbox / "clip.json").write_text('{"camera": 3}')
    os.utime(inbox / "clip.json", (1, 1))
    write(inbox / "a.csv", c0="car")
    imported, refused = sweep(inbox, filled)
    assert (len(imported), [failure.source for failure in refused]) == (1, [f"{inbox}/clip.json"])
    assert sweep(inbox, filled) == ({}, [])


def test_training_is_due_only_while_labels_are_new(inbox, filled):
    assert untrained_labels(filled) is None
    for label in ("car", "bus"):
        import_labels(str(write(inbox / "a.csv", c0=label)), filled)
        mark = untrained_labels(filled)
        assert mark
        note_trained(filled, mark)
        assert untrained_labels(filled) is None
