from pathlib import Path

import pytest
from footage import write_video
from sources import write_image

from framesift import Store


@pytest.fixture
def inbox(tmp_path):
    write_video(tmp_path / "in/bus/a.mp4", 2)
    write_image(tmp_path / "in/car/b.png", scene=1)
    return tmp_path / "in"


@pytest.fixture
def opened(store):
    return Store(store, create=True)


@pytest.fixture
def take(opened, inbox, tiny):
    return lambda **options: opened.ingest(inbox, embedder=tiny, folder_labels=True, **options)


def labels(opened, target=None):
    return sorted((Path(at.source).name, at.label) for at in opened.samples(target=target))


def move(path, folder):
    (new := path.parents[1] / folder).mkdir(exist_ok=True)
    path.rename(new / path.name)


def test_a_folders_name_never_undoes_a_persons_correction(opened, take, inbox):
    take()
    opened.label({"a.mp4": "tram", "b.png": "van"}, replace=True)
    corrected = [("a.mp4", "tram")] * 2 + [("b.png", "van")]
    take()
    assert labels(opened) == corrected
    move(inbox / "bus/a.mp4", "lorry"), move(inbox / "car/b.png", "lorry")
    take()
    assert labels(opened) == corrected


def test_the_same_folders_do_not_bring_back_a_label_that_was_taken_back(opened, take):
    take()
    opened.unlabel([opened.samples()[0].id, "b.png"])
    take()
    assert [at.label for at in opened.samples()] == [None, "bus", None]


def test_a_folder_keeps_the_new_name_of_its_class(opened, take, inbox):
    take()
    opened.classes(rename=("bus", "coach"))
    write_image(inbox / "bus/c.png", scene=2)
    take()
    assert opened.classes().classes == {"coach": 3, "car": 1}


def test_a_file_that_moved_gets_its_new_folders_label(opened, take, inbox):
    take()
    move(inbox / "bus/a.mp4", "car"), move(inbox / "car/b.png", "bus")
    assert take().samples == 0
    assert labels(opened) == [("a.mp4", "car")] * 2 + [("b.png", "bus")]
    move(inbox / "car/a.mp4", "bus")
    take()
    assert labels(opened) == [("a.mp4", "bus")] * 2 + [("b.png", "bus")]


def test_folder_labels_go_to_the_target_that_is_named(opened, take):
    take(target="weather")
    assert labels(opened, "weather") == [("a.mp4", "bus")] * 2 + [("b.png", "car")]
    assert labels(opened, "classes") == [("a.mp4", None)] * 2 + [("b.png", None)]
    assert opened.status().targets == {"weather": 3}
    with pytest.raises(ValueError, match="name another `target=`"):
        take(target="boxes")
