"""Rounds for the target `boxes`, exported with predicted boxes and imported again."""

import json
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import pytest
from holding import hold_out

from framesift import open_store
from framesift.storage.records import Picks, Selection

TRUCK = ("truck", (0.25, 0.125, 0.5, 0.25))


@pytest.fixture
def ids(filled):
    """A round of three frames, picked in another order than the store's."""
    store = open_store(filled)
    ids = tuple(store.samples()[row].id for row in (7, 2, 4))
    round_ = Selection("round-1", datetime.now(UTC), "random", "by hand", 0, target="boxes")
    store.journal.commit(lambda _: [round_, Picks(round_.id, ids, (0.0,) * 3, ("",) * 3)])
    return ids


@pytest.fixture
def suggesting(monkeypatch, ids):
    def suggested(table, rows):
        return [((), ()) if table.id_of(row) == ids[2] else ((TRUCK,), (0.75,)) for row in rows]

    monkeypatch.setattr("framesift.tasks.export.round.suggested_boxes", suggested)


def boxes_by_id(store):
    table = open_store(store).table("boxes")
    return {table.id_of(row): boxes for row, boxes in table.boxes.items()}


def offered(config):
    return [label.get("value") for label in ElementTree.parse(config).iter("Label")]


def test_label_studio_offers_the_predictions_and_returns_those_submitted(
    filled, ids, suggesting, tmp_path
):
    (tmp_path / "old.csv").write_text("video,time,class,x,y,w,h\nclip-7,0,van,9,9,20,20")
    open_store(filled).label(tmp_path / "old.csv")
    earlier = boxes_by_id(filled)
    result = open_store(filled).export(tmp_path / "out", format="label-studio", classes="Bus,van")
    tasks, config = map(Path, result.documents)
    assert (result.guessed, offered(config)) == (2, ["van", "truck", "bus"])
    with pytest.raises(ValueError, match="no row with a label"):
        open_store(filled).label(tasks, accept_guesses=True)
    content = json.loads(tasks.read_text())
    content[1]["annotations"] = content[1]["predictions"]
    tasks.write_text(json.dumps(content))
    open_store(filled).label(tasks)
    assert boxes_by_id(filled) == earlier | {ids[1]: (TRUCK,)}


def test_cvat_predictions_come_back_only_if_guesses_are_accepted(filled, ids, suggesting, tmp_path):
    annotations, _ = open_store(filled).export(tmp_path / "out", format="cvat").documents
    result = open_store(filled).label(annotations)
    assert (len(result.unmatched), boxes_by_id(filled)) == (2, {})
    assert open_store(filled).label(annotations, accept_guesses=True).as_guessed == 2
    assert boxes_by_id(filled) == {ids[0]: (TRUCK,), ids[1]: (TRUCK,)}


@pytest.mark.parametrize("format", ["label-studio", "cvat"])
def test_a_test_set_gets_no_predicted_boxes(filled, ids, suggesting, tmp_path, format):
    hold_out(filled, ids[0])
    result = open_store(filled).export(tmp_path / "out", target="boxes", format=format)
    assert (result.exported, result.guessed) == (1, 0)
    assert not any("truck" in Path(file).read_text() for file in result.documents)


def test_with_no_objects_and_no_classes_there_is_still_a_rectangle_tool(filled, ids, tmp_path):
    result = open_store(filled).export(tmp_path / "out", format="label-studio")
    assert (result.guessed, offered(result.documents[1])) == (0, ["object"])
