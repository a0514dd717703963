"""Train and evaluate for boxes, with a detector that is off and lacks a class."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from footage import write_video
from streets import write_labels, write_predictions, write_street

from framesift import open_store
from framesift.api.scheduled_rounds import deliver
from framesift.errors import BadValueError
from framesift.execution.workers import Threads
from framesift.models.objects import learner
from framesift.models.objects.examples import Truth
from framesift.storage.objects import Objects
from framesift.tasks.evaluate.box_simulation import BoxTrial, box_rounds
from framesift.tasks.predict.box_heads import examples_of
from framesift.tasks.train.box_splits import box_fold

pytestmark = pytest.mark.xdist_group("box reports")


@pytest.fixture(scope="module")
def street(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("street")
    truth = write_street(folder / "images", frames=80, rare=range(1, 80, 6))
    store = open_store(folder / "store", create=True)
    store.ingest(folder / "images", embedder=tiny)
    store.detect(predictions=write_predictions(folder / "predictions.csv", truth))
    return truth, folder / "store"


@pytest.fixture
def opened(street, store):
    return open_store(shutil.copytree(street[1], store))


@pytest.fixture
def label(street, opened, tmp_path):
    def import_boxes(picks=None):
        names = picks and [Path(pick.source).name for pick in picks.samples]
        opened.label(write_labels(tmp_path / "labels.csv", street[0], names))

    return import_boxes


@pytest.fixture
def fits(monkeypatch):
    """The number of frames that each head was fitted on."""
    sizes, fit = [], learner.fit_box_head

    def counted(examples, *args):
        sizes.append(len(examples.truth))
        return fit(examples, *args)

    monkeypatch.setattr(learner, "fit_box_head", counted)
    return sizes


def test_the_model_and_the_detector_are_scored_on_the_test_set(street, opened, label, fits, capfd):
    tested = opened.select(holdout=24).samples
    label()
    learned = opened.train()
    test, names = learned.test, [box[0] for p in tested for box in street[0][Path(p.source).name]]
    assert (test["measured_on"], test["samples"], test["trained_on"]) == ("holdout", 24, 56)
    assert {name: row["boxes"] for name, row in test["classes"].items()} == {
        name: names.count(name) for name in ("car", "bus", "tractor")
    }
    assert (fits, learned.curves, learned.gains) == ([56, 28], {}, None)
    assert test["classes"]["tractor"]["detector"] is None
    # The detector's boxes overlap the true ones by 0.54: right at one threshold of ten.
    assert test["classes"]["bus"]["detector"] == pytest.approx({"map50": 100, "map50_95": 10})
    assert test["detector"]["map50"] == pytest.approx(test["shared"]["detector"]["map50"] * 2 / 3)
    assert (test["reached"], test["model"]["map50"] > 90) == (100, True)
    assert test["model"]["map50_95"] > 50
    saved = json.loads(opened.folder.read("reports/model-1.json"))
    assert saved["test"] == test
    assert "unknown to it" in Path(learned.report).read_text("utf-8")
    assert capfd.readouterr() == ("", "")


def test_what_the_detector_never_saw_bounds_the_model_and_is_shown(street, opened, tmp_path):
    truth = {name: [*boxes, ("sign", 0, 100, 8, 107)] for name, boxes in street[0].items()}
    opened.label(write_labels(tmp_path / "labels.csv", truth))
    learned = opened.train()
    test, signs = learned.test, learned.test["classes"]["sign"]
    assert (test["measured_on"], signs["reached"], signs["model"]["map50"]) == ("labels", 0, 0)
    assert test["reached"] == pytest.approx(100 - 100 * signs["boxes"] / test["boxes"])
    misses = Path(learned.report).read_text("utf-8").partition("The worst misses")[2]
    assert misses.count("data:image/jpeg") == 6


def test_scores_among_picks_are_said_to_be_biased_and_claim_no_saving(opened, label):
    label(opened.select(20, target="boxes"))
    quality, saving, _ = opened.evaluate(budget=4, rounds=1, seeds=2).answers
    assert "biased" in quality["detail"]
    assert saving["short"] == "Not measurable yet"


def test_curves_count_frames_and_boxes_and_random_goes_on(opened, label):
    label()
    with pytest.raises(BadValueError, match="labels_known"):
        opened.evaluate(labels_known=True)
    learned = opened.evaluate(budget=4, rounds=2, seeds=2)
    auto, random = learned.curves["auto"], learned.curves["random"]
    assert (auto["labels"], random["labels"][-1], learned.model) == ([2, 4], 20, None)
    for curve in (auto, random):
        each = np.divide(curve["boxes"], curve["labels"])
        assert 3 <= each.min() <= each.max() <= 5
    assert random["map50"][-1] > random["map50"][0]
    assert learned.gains["strategies"]["auto"]["boxes"]["own"] == round(auto["boxes"][-1])
    assert Path(learned.report).read_text("utf-8").count("data:image/png") == 2


def test_a_simulated_round_sees_only_the_boxes_of_its_picks(opened, label):
    label()
    table = opened.table("boxes")
    objects, rows = Objects(table), np.arange(len(table))
    pool = examples_of(table, objects, rows)
    rest = pool, table.features, rows, table.classes, objects.class_names, "auto", [4, 8], 0

    def picks():
        trial = BoxTrial(pool.read(), *rest)
        return [chosen.tolist() for chosen, _ in box_rounds(trial, 0)]

    first, both = picks()
    for frame in np.setdiff1d(rows, first):
        pool.truth[frame] = Truth(np.empty((0, 4), np.float32), np.empty(0, np.int64))
    assert picks() == [first, both]
    assert len(set(both)) == 8


def test_a_round_shows_suggested_boxes_and_a_test_set_none(opened):
    test, round_ = (
        opened.select(**asked, target="boxes") for asked in ({"holdout": 3}, {"budget": 3})
    )
    pages = [deliver(opened, at.selection, None, Threads()).url for at in (test, round_)]
    plain, drawn = (Path(page).read_text("utf-8") for page in pages)
    assert ["boxes are predictions" in page for page in (plain, drawn)] == [False, True]
    assert round_.samples[0].reason in drawn
    assert "Coverage" not in drawn


def test_one_frame_gives_a_model_and_says_why_there_is_no_test(opened, label):
    label(opened.select(1, target="boxes"))
    learned = opened.train()
    assert (learned.model.labels, learned.test) == (1, None)
    assert "fewer than two images" in learned.unmeasured


def test_with_few_videos_a_gap_lies_between_training_and_testing(tiny, store, tmp_path):
    opened = open_store(store, create=True)
    opened.ingest(write_video(tmp_path / "a.mp4", seconds=60, fps=1), embedder=tiny)
    rows = "".join(f"a.mp4,{time},car,9,9,20,20\n" for time in range(60))
    (tmp_path / "boxes.csv").write_text(f"video,time,class,x,y,w,h\n{rows}")
    opened.label(tmp_path / "boxes.csv")
    folds = box_fold(opened.table("boxes"), 0)
    (fold,) = folds.each
    assert folds.noun == "blocks of time"
    assert np.abs(fold.train[:, None] - fold.test).min() > 1
