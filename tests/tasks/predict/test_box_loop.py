"""Select, train and predict for boxes, with a detector that is off and lacks a class."""

import json
import shutil
from posixpath import basename

import numpy as np
import pytest
from command import result_of
from streets import HEIGHT, WIDTH, write_labels, write_predictions, write_street

from framesift import open_store
from framesift.errors import BadValueError, TooFewLabelsError
from framesift.execution.cluster import dask_workers
from framesift.models.objects.geometry import overlaps
from framesift.selectors.strategies import STRATEGIES

pytestmark = pytest.mark.xdist_group("streets")

RARE = ("007.png", "031.png", "050.png")
KNOWN = [f"{number:03d}.png" for number in range(32)]


@pytest.fixture(scope="module")
def street(tmp_path_factory, tiny):
    """The truth, a store with objects, and one that is also trained on the `KNOWN` frames."""
    folder = tmp_path_factory.mktemp("street")
    truth = write_street(folder / "images")
    store = open_store(folder / "detected", create=True)
    store.ingest(folder / "images", embedder=tiny)
    store.detect(predictions=write_predictions(folder / "predictions.csv", truth))
    trained = open_store(shutil.copytree(folder / "detected", folder / "trained"))
    trained.label(write_labels(folder / "labels.csv", truth, KNOWN))
    trained.train()
    return truth, folder


@pytest.fixture
def truth(street):
    return street[0]


@pytest.fixture
def detected(street, store):
    return open_store(shutil.copytree(street[1] / "detected", store))


@pytest.fixture
def trained(street, store):
    return open_store(shutil.copytree(street[1] / "trained", store))


def names(picks):
    return [basename(pick.source) for pick in picks.samples]


def test_a_first_round_finds_a_look_that_the_detector_has_no_name_for(detected):
    picks = detected.select(5, target="boxes")
    assert set(names(picks)) & set(RARE)
    assert "a likely bus, of which none is labelled" in {pick.reason for pick in picks.samples}


def test_the_model_names_a_class_that_the_detector_lacks_and_moves_boxes_onto_objects(
    trained, truth
):
    rows = trained.predict(min_score=0.5).to_pylist()
    errors = []
    for name in truth.keys() - KNOWN:
        own = [row for row in rows if row["source"].endswith(name)]
        assert sorted(row["prediction"] for row in own) == sorted(box[0] for box in truth[name])
        found = np.array([[row[key] for key in ("left", "top", "width", "height")] for row in own])
        true = np.array([box[1:] for box in truth[name]]) / ([WIDTH, HEIGHT] * 2)
        errors += [*overlaps(np.c_[true[:, :2], true[:, 2:] - true[:, :2]], found).max(axis=1)]
    assert np.mean(errors) > 0.85  # the detector's is 0.54


def test_the_rarest_class_comes_first_and_says_so_with_or_without_a_stored_model(
    trained, street, tmp_path
):
    untrained = open_store(shutil.copytree(street[1] / "detected", tmp_path / "untrained"))
    untrained.label(street[1] / "labels.csv")
    for store in (trained, untrained):
        picks = store.select(2)
        reasons = {basename(pick.source): pick.reason for pick in picks.samples}
        assert reasons["050.png"] == "a likely tractor, of which 2 are labelled"
        assert not set(names(picks)) & set(KNOWN)


def test_favour_leans_toward_a_class_and_refuses_one_that_is_unknown(detected, truth):
    def buses(**options):
        picks = detected.select(10, target="boxes", dry_run=True, **options)
        return sum(box[0] == "bus" for name in names(picks) for box in truth[name])

    assert buses(favour="Bus") > buses(favour="car")
    with pytest.raises(BadValueError, match=r"'tram' is no class .*: use car"):
        buses(favour="bus,tram")
    with pytest.raises(BadValueError, match='needs `target="boxes"`'):
        detected.select(5, favour="bus")


def test_favour_finds_a_class_that_only_the_detector_knows_so_far(detected, truth, tmp_path):
    detected.label(write_labels(tmp_path / "cars.csv", truth, ["001.png", "002.png", "003.png"]))
    picks = detected.select(2, favour="bus").samples
    assert picks[0].reason == "a likely bus, of which none is labelled; a class that you favour"


def test_a_model_does_not_correct_the_boxes_of_another_detector(trained, truth, tmp_path):
    trained.detect(predictions=write_labels(tmp_path / "exact.csv", truth))
    with pytest.raises(BadValueError, match="were replaced"):
        trained.predict()
    trained.train()
    assert len(trained.predict(min_score=0.5)) == sum(map(len, truth.values()))


def test_a_budget_in_boxes_is_spent_and_not_passed(trained, truth):
    picks = trained.select("30 boxes")
    assert 25 <= sum(len(truth[name]) for name in names(picks)) <= 31


def test_a_budget_in_bytes_holds_for_boxes_too(trained, tmp_path):
    assert len(trained.select("100kB").samples) > 3
    assert 80_000 < trained.export(tmp_path / "picks").bytes <= 100_000


@pytest.mark.parametrize("strategy", [name for name in STRATEGIES if name != "auto"])
def test_every_strategy_picks_frames_by_their_objects(trained, strategy):
    picks = names(trained.select(6, strategy=strategy))
    assert len(set(picks) - set(KNOWN)) == 6


def test_dask_workers_give_the_picks_of_one_process(trained):
    with dask_workers(None, 2) as workers:
        for strategy in ("auto", "rd-dpp"):
            asked = {"strategy": strategy, "dry_run": True}
            alone = trained.select(6, **asked)
            assert names(trained.select(6, scheduler=workers, **asked)) == names(alone)


@pytest.mark.parametrize("to", ["boxes.csv", "boxes.json", "boxes"])
def test_predictions_are_read_back_as_predictions_and_never_as_labels(trained, tmp_path, to):
    for _ in range(2):  # the second replaces the first
        rows = trained.predict(to=tmp_path / to, min_score=0.5)
    with pytest.raises(BadValueError, match="predictions"):
        trained.label(tmp_path / to)
    done = trained.detect(predictions=tmp_path / to)
    assert (done.frames, done.objects, done.unmatched) == (60, len(rows), [])


@pytest.mark.parametrize("name", ["mine.csv", "mine.json", "mine/000.txt"])
def test_predict_replaces_no_file_of_the_users(trained, tmp_path, name):
    (file := tmp_path / name).parent.mkdir(exist_ok=True)
    file.write_text("0 0.5 0.5 0.1 0.1\n")
    with pytest.raises(BadValueError, match="something other than predictions"):
        trained.predict(to=tmp_path / name.partition("/")[0])
    assert file.read_text() == "0 0.5 0.5 0.1 0.1\n"


def test_the_command_says_which_frames_it_left_out(trained, tmp_path):
    write_street(tmp_path / "more", frames=2, seed=1)
    trained.ingest(tmp_path / "more")
    done = result_of("predict", "--format", "coco", "--store", trained.url, cwd=tmp_path)
    written = json.loads((tmp_path / "predictions.json").read_text())
    assert (done["samples"], done["undetected"]) == (60, 2)
    assert (len(written["images"]), len(written["annotations"])) == (60, done["boxes"])


def test_the_model_follows_a_merge_of_classes_and_outlasts_another_embedder(trained):
    trained.classes(rename=("tractor", "car"))
    trained.reembed("resnet18")
    assert set(trained.predict()["prediction"].to_pylist()) == {"bus", "car"}


def test_labels_on_which_the_detector_found_nothing_give_the_cause(detected, tmp_path):
    detected.label(write_labels(tmp_path / "cones.csv", {"001.png": [("cone", 0, 104, 4, 108)]}))
    with pytest.raises(TooFewLabelsError, match="found none of the labelled objects"):
        detected.train()
    assert len(detected.select(3).samples) == 3
