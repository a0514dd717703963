"""`select_frames`: pick frames for a detector, by the objects in them."""

from dataclasses import replace
from typing import Any

import numpy as np

from framesift.selectors.api import open_round, select_packets
from framesift.selectors.ledger import Ledger, Selection
from framesift.selectors.limits import Limits
from framesift.selectors.object_herding import Costs, herd_frames
from framesift.selectors.object_pool import ObjectPool
from framesift.selectors.pool import FanOut
from framesift.selectors.round import COVERAGE, DIVERSITY

OVERHEAD = 2  # opening a frame takes a labeller as long as this many boxes
ALLOWED, LEAST_ALLOWED = 1.03, 0.75  # the effort of picks, over that of random ones
FAINT, LIKELY = 0.05, 0.3  # an object's probability of being there
CANDIDATES, CHOSEN = 3000, 3000  # frames that are compared at once
PICKS_PER_DRAW = 500


def select_frames(
    objects: ObjectPool,
    frames: int,
    budget: int,
    *,
    strategy: str = "auto",
    chosen: np.ndarray,
    mode: str | None = None,
    seed: int = 0,
    limits: Limits | None = None,
    most_boxes: int | None = None,
    fan_out: FanOut = map,
) -> Selection:
    """As `select`, for so many `frames`. A frame with no object worth a label is not picked.

    `most_boxes` stops the round before its picks are expected to need more.
    """
    boxes, limits = objects.expected_boxes(frames), limits or Limits()
    if most_boxes:
        limits = replace(limits, costs=np.maximum(boxes, 1), allowance=most_boxes)
    ledger, rng = open_round(frames, budget, chosen, limits, mode, seed)
    least = FAINT if strategy == "auto" else LIKELY
    worth = np.bincount(objects.frames, objects.weights * (objects.presence >= least), frames)
    ledger.open &= worth > 0
    effort = OVERHEAD + boxes
    costs = Costs(
        worth=ledger.priority if most_boxes else ledger.worth,
        effort=effort,
        allowed=_allowed(effort[ledger.open], effort[ledger.chosen]),
    )
    while not ledger.done:
        candidates = _drawn(
            np.flatnonzero(ledger.open), worth * costs.worth / effort, CANDIDATES, rng
        )
        known = np.intersect1d(ledger.chosen, objects.frames[objects.presence >= least])
        known = _drawn(known, worth + worth.max() * 1e-6, CHOSEN, rng)
        if strategy == "auto":
            pair = objects.rows_of(candidates, least), objects.rows_of(known, least)
            herd_frames(objects, ledger, *pair, costs, PICKS_PER_DRAW, rng, fan_out)
            mode = COVERAGE
        else:
            known = ledger.chosen[np.isin(ledger.chosen, known)]  # oldest first
            options = {"strategy": strategy, "mode": mode, "seed": seed, "fan_out": fan_out}
            mode = _as_packets(objects, ledger, candidates, known, limits.checked(frames), options)
    return ledger.selection(mode or DIVERSITY)


def _allowed(offered: np.ndarray, earlier: np.ndarray) -> float:
    """Return the mean effort that a round's picks may take.

    Unfamiliar frames have more boxes than a model expects. Their labels show it, and the next
    round makes up for it.
    """
    usual = offered.sum() / max(len(offered), 1)
    excess = max(earlier.mean() - ALLOWED * usual, 0) if len(earlier) else 0
    return max(ALLOWED * usual - excess, LEAST_ALLOWED * usual)


def _drawn(
    frames: np.ndarray, weights: np.ndarray, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Return all of some frames, or `most` of them drawn by weight, in order."""
    if len(frames) <= most:
        return frames
    keys = rng.exponential(size=len(frames)) / weights[frames]
    return frames[np.sort(np.argpartition(keys, most)[:most])]


def _as_packets(
    objects: ObjectPool,
    ledger: Ledger,
    candidates: np.ndarray,
    chosen: np.ndarray,
    limits: Limits,
    options: dict[str, Any],
) -> str:
    """Run a strategy on some frames, each a packet of its likely objects. Return its mode."""
    frames = np.union1d(candidates, chosen)
    rows = objects.rows_of(frames, LIKELY)
    probabilities = None
    if objects.is_learned and len(objects.classes) > 1:
        probabilities = objects.probabilities[rows] / objects.presence[rows, None]
    picked = select_packets(
        objects.features[rows],
        frames.searchsorted(objects.frames[rows]),
        ledger.wanted,
        chosen=frames.searchsorted(chosen),
        probabilities=probabilities,
        limits=replace(limits.of(frames), eligible=ledger.open[frames]),
        **options,
    )
    for frame, score, reason in zip(
        frames[picked.indices], picked.scores, picked.reasons, strict=True
    ):
        if ledger.open[frame]:
            ledger.take(frame, score, reason)
    return picked.mode
