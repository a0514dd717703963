import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from framesift import open_store
from framesift.tasks.labels import import_labels
from framesift.tasks.request import Request
from framesift.tasks.simulation import Split, simulate, split_by_source
from framesift.tasks.training import evaluate, train
from framesift.tasks.workers import Threads


@given(st.integers(0, 2**32 - 1), st.integers(2, 30))
def test_no_video_is_on_both_sides_and_neither_side_is_empty(seed, videos):
    rng = np.random.default_rng(seed)
    sources = np.arange(videos).repeat(rng.integers(1, 9, videos))
    is_test = split_by_source(sources, rng.integers(4, size=len(sources)), seed)
    assert 0 < is_test.sum() < len(sources)
    assert not set(sources[is_test]) & set(sources[~is_test])


def test_still_scenes_with_arbitrary_labels_score_at_chance_and_real_classes_above_it():
    rng = np.random.default_rng(0)
    sources = np.arange(200).repeat(5)
    labels, scenes = sources % 2, rng.normal(size=(200, 256))[sources]
    is_test = split_by_source(sources, labels, 0)
    arbitrary, real = (
        simulate(Split(features, labels, is_test, [10, 40], 0), "auto")
        for features in (scenes, scenes + labels[:, None])
    )
    assert arbitrary.with_all_labels[0] < 68
    assert real.curves["auto"][-1, 0] > 90


def test_too_few_labels_give_a_reason_and_enough_give_curves_and_a_model(filled, tmp_path):
    def after(*rows):
        (tmp_path / "labels.csv").write_text("\n".join(["video,label,start,end", *rows]))
        import_labels(str(tmp_path / "labels.csv"), filled)
        return evaluate(filled, Request("4"), 4, None, Threads())

    assert "has a label" in evaluate(filled, Request("4"), 4, None, Threads())
    assert "one class" in after("clip-0.mp4,wet")
    assert train(filled, 0, Threads()) is None
    assert "one video" in after("clip-0.mp4,dry,0,2")
    assert after("clip-1.mp4,dry", "clip-2.mp4,wet").counts == [1, 2, 3, 4]
    train(filled, 0, Threads())
    assert open_store(filled).journal.latest().model.classes == ("dry", "wet")
