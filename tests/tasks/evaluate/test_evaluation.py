import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from stores import made_up_store, scenes

from framesift import open_store
from framesift.api.learning import assess_head
from framesift.execution.workers import Threads
from framesift.selectors.strategies import STRATEGIES
from framesift.tasks.evaluate import simulation
from framesift.tasks.evaluate.evaluation import Experiment, evaluate
from framesift.tasks.select.splits import for_testing, grouped


@given(st.integers(0, 2**32 - 1), st.integers(2, 30))
def test_no_group_is_on_both_sides_and_neither_side_is_empty(seed, count):
    rng = np.random.default_rng(seed)
    groups = np.arange(count).repeat(rng.integers(1, 9, count))
    is_test = for_testing(groups, rng.integers(4, size=len(groups)), seed)
    assert 0 < is_test.sum() < len(groups)
    assert not set(groups[is_test]) & set(groups[~is_test])


def test_still_scenes_with_arbitrary_labels_score_at_chance_under_every_strategy(store):
    made_up_store(store, scenes(0, 120, 4, classes=2, signal=0, dim=128))
    asked = Experiment(strategies=tuple(STRATEGIES), budget=120, rounds=2, seeds=2)
    found = evaluate(open_store(store).table(), asked, Threads())
    assert set(found.curves) == set(STRATEGIES)
    assert max(found.scores(name).mean() for name in found.curves) < 62, "a leak gives over 85"
    assert found.with_all_labels[:, 0].mean() < 62
    assert assess_head(open_store(store).table(), 0, Threads())[1].accuracy().percent < 62


def test_real_classes_are_learned_and_a_selector_saves_labels(store):
    made_up_store(store, scenes(0, 120, 4, classes=8))
    found = evaluate(open_store(store).table(), Experiment(budget=16, rounds=4, seeds=4), Threads())
    assert (found.counts, found.further[-1], found.noun) == ([4, 8, 12, 16], 80, "videos")
    assert found.scores("auto")[:, -1].mean() > 85
    assert found.gain("auto").points > 5
    assert found.saving("auto").random > found.saving("auto").own


def test_one_long_video_is_cut_into_blocks_with_gaps(store):
    walk = np.random.default_rng(0).normal(size=(2000, 64)).cumsum(axis=0)
    opened = made_up_store(store, {"/video/day.mp4": (walk, np.arange(2000) // 100 % 2)})
    groups = grouped(opened.table(), np.arange(2000), cut_videos=True)
    steps = np.diff(groups.rows)[np.diff(groups.numbers) > 0]
    assert len(steps) == 19
    assert steps.min() >= 19
    found = evaluate(
        open_store(store).table(),
        Experiment(strategies=(), budget=20, rounds=1, seeds=3),
        Threads(),
    )
    assert (found.noun, found.groups, found.test_groups) == ("blocks of time", 20, 6)
    assert found.with_all_labels[:, 0].mean() < 65, "with frames on both sides, it would be 99"


@pytest.mark.parametrize("labels_known", [False, True])
def test_a_strategy_sees_only_its_picks_labels_unless_all_are_known(
    store, monkeypatch, labels_known
):
    made_up_store(store, scenes(0, 10, 4))
    real, seen = simulation.select, []

    def spy(pool, *args, chosen, labels, **options):
        seen.append(
            set(np.flatnonzero(labels >= 0)) == set(range(len(pool)) if labels_known else chosen)
        )
        return real(pool, *args, chosen=chosen, labels=labels, **options)

    monkeypatch.setattr(simulation, "select", spy)
    evaluate(
        open_store(store).table(),
        Experiment(rounds=3, seeds=2, labels_known=labels_known),
        Threads(),
    )
    assert seen and all(seen)


def test_the_switch_of_rd_dpp_is_found(store):
    made_up_store(store, scenes(0, 60, 4))
    found = evaluate(
        open_store(store).table(), Experiment(strategies=("rd-dpp", "margin"), seeds=2), Threads()
    )
    assert found.switch("rd-dpp") in range(2, 10)
    assert found.switch("margin") is None
