import dask.array
import numpy as np
import pytest
from distributed import Client, get_task_stream

from framesift import Limits, open_store, select
from framesift.selectors import herding
from framesift.selectors.ledger import Ledger
from framesift.selectors.pool import Pool
from framesift.selectors.round import Round
from framesift.selectors.sample_space import SampleSpace


def dull_hours(dull, noise, contrast, frames=200_000, seed=0):
    """Return features, and each frame's rare scene or −1. Twelve scenes last 20 frames each."""
    rng = np.random.default_rng(seed)
    scenes = rng.normal(size=(dull, 96))
    rare = scenes[rng.integers(dull, size=12)] + contrast * rng.normal(size=(12, 96))
    shown = np.arange(frames) * dull // frames
    for scene, start in enumerate(20 * rng.choice(frames // 20, 12, replace=False)):
        shown[start : start + 20] = dull + scene
    grain = noise * rng.standard_normal((frames, 96), np.float32)
    return 4 + np.vstack([scenes, rare]).astype(np.float32)[shown] + grain, (shown - dull).clip(-1)


@pytest.mark.parametrize(
    ("dull", "noise", "contrast"), [(4, 0, 1), (4, 0.02, 0.3), (5, 0.4, 1.4), (1, 0.1, 0.3)]
)
def test_it_finds_scenes_of_20_frames_among_200_000(dull, noise, contrast):
    features, scenes = dull_hours(dull, noise, contrast)
    assert set(scenes[select(features, 60).indices]) == set(range(-1, 12))


def test_a_rare_scene_is_not_picked_again_in_the_next_round():
    features, scenes = dull_hours(4, 0.3, 1.4, 40_000)
    first = select(features, 30)
    assert any("rare scene" in reason for reason in first.reasons)
    assert (scenes[select(features, 30, chosen=first.indices).indices] < 0).all()


def test_lone_glitches_do_not_swallow_the_budget():
    rng = np.random.default_rng(0)
    features = (
        rng.normal(size=(30, 64))[rng.integers(30, size=8000)] + rng.normal(size=(8000, 64)) / 2
    )
    features[:400] = 4 * rng.normal(size=(400, 64))
    assert (select(features, 40).indices < 400).sum() <= 2


def test_it_goes_where_the_model_is_uncertain():
    features = np.random.default_rng(0).normal(size=(9000, 8))
    uncertain = features[:, 0] > 1.5
    probabilities = np.where(uncertain[:, None], [0.5, 0.5], [0.999, 0.001])
    assert uncertain[select(features, 20, probabilities=probabilities).indices].mean() >= 0.9


def test_with_labels_and_no_model_it_goes_where_the_classes_meet():
    features = np.random.default_rng(0).normal(size=(3000, 4))
    labels = np.where(np.arange(3000) < 200, features[:, 0] > 0, -1)
    blind, guided = (
        np.abs(features[select(features, 30, chosen=range(200), labels=known).indices, 0]).mean()
        for known in (None, labels)
    )
    assert guided < blind / 2


def test_with_every_label_known_a_small_class_among_a_large_one_is_picked():
    features, labels = np.random.default_rng(0).normal(size=(2000, 8)), np.arange(2000) // 1960
    assert labels[select(features, 20, labels=labels).indices].any()


@pytest.mark.parametrize("shape", [(200, 30), (30, 200)])
def test_whitening_divides_each_axis_by_a_power_of_its_variance(shape):
    rows, others = np.random.default_rng(0).standard_normal((2, *shape), np.float32)
    space = SampleSpace(rows)
    variances, axes = np.linalg.eigh(space.points.T.astype(float) @ space.points)
    factors = (variances / (0.05 * variances.mean()) + 1) ** -0.15
    np.testing.assert_allclose(space.whitened(others), others @ axes * factors @ axes.T, atol=1e-4)


def test_lazy_herding_picks_what_the_plain_loop_picks():
    rng = np.random.default_rng(0)
    features, uncertainty = rng.normal(size=(300, 10)), rng.random(300)
    ledger, unknown = Ledger(25, np.arange(3), Limits().checked(300)), np.full(300, -1)
    now = Round(Pool.of(features), ledger, unknown, None, None, rng)
    herd = herding.Herd(now, np.arange(300), np.ones(300), uncertainty, unknown)
    herd.pick(25)
    kernel, picks = herd._kernel.astype(float), [0, 1, 2]
    for _ in range(25):
        gains = np.maximum(kernel - kernel[picks].max(axis=0), 0) @ uncertainty * uncertainty**0.25
        picks.append(int(gains.argmax()))
    assert ledger.picks == picks[3:]


def test_the_ucsd_clips_foreign_first_frames_get_no_more_than_their_share(ucsd, store):
    open_store(store, create=True).ingest(ucsd)
    features = np.asarray(open_store(store).features())
    foreign = np.array([sample.time == 0 for sample in open_store(store).samples()])
    picks = np.concatenate([select(features, 50, seed=seed).indices for seed in range(5)])
    assert foreign[picks].mean() <= foreign.mean()


@pytest.mark.parametrize("workers", [1, 3])
def test_a_dask_arrays_passes_run_on_the_cluster_and_give_the_same_picks(workers):
    features, _ = dull_hours(4, 0.1, 1, 12_000)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with Client(n_workers=workers, **options), get_task_stream() as stream:
        picks = select(dask.array.from_array(features, (700 * workers, 40)), 30).indices
    assert picks.tolist() == select(features, 30).indices.tolist()
    assert any("score_novelty" in str(job["key"]) for job in stream.data)
