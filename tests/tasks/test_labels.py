import shutil

import pytest
from footage import aged, write_video

from framesift import open_store
from framesift.tasks.ingest import ingest
from framesift.tasks.labels import import_labels


@pytest.fixture
def label(tmp_path, store):
    def give(*lines):
        (tmp_path / "labels.csv").write_text("\n".join(lines), encoding="utf-8")
        return import_labels(str(tmp_path / "labels.csv"), store)

    return give


def first_clip(store):
    return [sample.label for sample in open_store(store).samples()[:6]]


def test_the_narrowest_label_wins_and_then_the_newest(filled, label):
    label("id,label", f"{open_store(filled).samples()[2].id},bus")
    label("video,label,start,end", "clip-0.mp4,car,1,0:04")
    assert label("video,label", "clip-0.mp4,wet").labelled == 6
    assert first_clip(filled) == ["wet", "car", "bus", "car", "wet", "wet"]
    label("video,label,time", "CLIP-0,dry,", "clip-0.mp4,van,5")
    assert first_clip(filled) == ["dry", "car", "bus", "car", "dry", "van"]
    assert "wet" in [old.name for old in open_store(filled).journal.latest().labels]


def test_importing_a_file_again_adds_no_record(filled, label):
    for _ in range(2):
        assert label("video,label", "clip-0.mp4,wet").labelled == 6
    assert len(open_store(filled).journal.latest().labels) == 1


def test_rows_that_fit_nothing_or_contradict_are_reported_and_the_rest_kept(filled, label):
    result = label(
        "id,video,label,start,end",
        "1,clip-0.mp4,wet",
        "0123456789abcdef-00000000,clip-0.mp4,car",
        ",clip-9.mp4,wet",
        ",clip-1.mp4,wet",
        ",clip-1.mp4,dry",
        ",clip-2.mp4,car,0,3",
        ",clip-2.mp4,bus,2,5",
        ",clip-3.mp4,car,soon,3",
        ",clip-3.mp4,car,4,3",
        ",clip-3.mp4,car,60,70",
    )
    assert [row.row for row in result.unmatched] == list(range(3, 12))
    assert [sample.label for sample in open_store(filled).samples()] == ["wet"] * 6 + [None] * 42


def test_a_name_that_fits_two_sources_needs_its_folder(tmp_path, store, tiny, label):
    north = write_video(tmp_path / "in/north/0800.mp4", 1, scene=1)
    write_video(tmp_path / "in/south/0800.mp4", 1, scene=2)
    aged(shutil.copy(north, tmp_path / "in/second-name.mp4"))
    ingest([str(tmp_path / "in")], store, embedder=tiny)
    result = label("video,label", "0800.mp4,a", r"south\0800.mp4,b", "second-name.mp4,c")
    assert [(row.row, "fits 2 sources" in row.reason) for row in result.unmatched] == [(2, True)]
    assert [sample.label for sample in open_store(store).samples()] == ["c", "b"]
