from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from framesift.selectors import by_objects, object_herding
from framesift.selectors.by_objects import select_frames
from framesift.selectors.limits import Limits
from framesift.selectors.object_pool import ObjectPool

FRAMES, NONE = 40, np.empty(0, np.int64)


def made_up(seed, objects=150):
    rng = np.random.default_rng(seed)
    probabilities = rng.dirichlet([1, 0.3, 0.1, 0.2], objects)[:, :3].astype(np.float32)
    return ObjectPool(
        features=rng.normal(size=(objects, 6)).astype(np.float32) + 3,
        frames=np.sort(rng.integers(FRAMES - 2, size=objects)),
        sizes=rng.uniform(0, 0.3, objects),
        probabilities=probabilities,
        classes=["car", "bus", "bicycle"],
        labelled=[9, 1, 0],
        is_learned=True,
        interest=np.ones(3),
    )


def literal_picks(pool, targets, chosen, budget):
    """Each step scores every frame from scratch, by the formula in object_herding.py."""
    rows = pool.features - pool.features.mean(axis=0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    kernel = np.exp(object_herding.SHARPNESS * (rows @ rows[targets].T - 1))
    counts = pool.probabilities.sum(axis=1)
    is_seen, chosen = counts >= by_objects.FAINT, list(chosen)

    def coverage(frames):
        return kernel[np.isin(pool.frames, frames) & is_seen].max(axis=0, initial=0).sum()

    def effort(frames):
        return np.mean([2 + counts[pool.frames == frame].sum() for frame in frames])

    def gain(frame):
        excess = sum(effort([pick]) / allowed - 1 for pick in picks)
        power = np.clip(0.4 + 0.15 * excess, 0.25, 1.25)
        return (coverage([*chosen, *picks, frame]) - covered) / effort([frame]) ** power

    offered, picks = set(pool.frames[is_seen]) - set(chosen), []
    allowed = 1.03 * effort(offered)
    if chosen:
        allowed = np.clip(2 * allowed - effort(chosen), 0.75 * effort(offered), allowed)
    for _ in range(budget):
        covered = coverage(chosen + picks)
        picks.append(max(offered - set(picks), key=gain))
    return picks


@given(st.integers(0, 1000), st.integers(0, 3))
def test_auto_picks_what_the_literal_greedy_loop_does(seed, earlier):
    pool, chosen = made_up(seed), np.arange(earlier)
    p = pool.probabilities.astype(float)
    rarity = (p**1.5 / ((p**1.5).sum(axis=0) + 5)).sum(axis=1)
    weights = rarity * np.sqrt(1.05 - p.max(axis=1) / p.sum(axis=1)) * pool.sizes.clip(0.008, 0.17)
    assert np.allclose(pool.weights, weights, rtol=1e-3)
    offered = np.setdiff1d(pool.frames[pool.presence >= by_objects.FAINT], chosen)
    weights = pool.weights.astype(float) * np.isin(pool.frames, offered)
    targets = np.random.default_rng(seed).choice(
        len(weights), object_herding.TARGETS, p=weights / weights.sum()
    )
    picked = select_frames(pool, FRAMES, 5, chosen=chosen, seed=seed)
    assert picked.indices.tolist() == literal_picks(pool, targets, chosen, 5)


@pytest.mark.parametrize("strategy", ["auto", "rd-dpp", "margin", "k-center"])
def test_limits_hold_when_only_some_frames_are_compared_at_once(strategy, monkeypatch):
    monkeypatch.setattr(by_objects, "CANDIDATES", 6)
    cameras = np.arange(FRAMES) % 4
    limits = Limits(
        eligible=np.arange(FRAMES) > 3,
        quotas=[(cameras, 2)],
        positions=np.arange(FRAMES),
        min_gap=2,
    )
    asked = {"strategy": strategy, "chosen": np.array([20]), "limits": limits}
    picks = select_frames(made_up(0), FRAMES, 30, **asked).indices
    assert np.bincount(cameras[picks]).tolist() == [2] * 4
    assert picks.min() > 3 and np.diff(np.sort([*picks, 20])).min() >= 2


@given(st.integers(0, 1000), st.integers(3, 40))
def test_a_budget_in_boxes_holds(seed, most):
    pool = replace(made_up(seed), boxes_per_object=1.5)
    picks = select_frames(pool, FRAMES, most, chosen=NONE, most_boxes=most).indices
    boxes = np.maximum(1.5 * np.bincount(pool.frames, pool.presence, FRAMES), 1)
    left = most - boxes[picks].sum()
    assert -1e-4 < left < boxes[np.setdiff1d(pool.frames[pool.presence >= 0.05], picks)].min()


def test_frames_with_no_object_are_never_picked():
    pool = made_up(1)
    picks = select_frames(pool, FRAMES, FRAMES, chosen=NONE).indices
    assert sorted(picks) == np.unique(pool.frames[pool.presence >= by_objects.FAINT]).tolist()


def test_coding_rate_scores_of_frames_fan_out():
    jobs = []

    def fan_out(function, *columns):
        jobs.append(function.__name__)
        return map(function, *columns)

    asked = {"strategy": "rd-dpp-diversity", "chosen": np.arange(3)}
    spread = select_frames(made_up(2), FRAMES, 5, fan_out=fan_out, **asked)
    assert "score_packets" in jobs
    assert spread.indices.tolist() == select_frames(made_up(2), FRAMES, 5, **asked).indices.tolist()
