"""`auto` for boxes: pick the frame F that maximises

    Σ_t max(0, max_{x in F} k(x, t) − max_{chosen s} k(s, t)) / effort_F^α

over target objects t, which are drawn by their weight. k(x, t) = exp(2 (cos(x, t) − 1)).

Crowded frames cover most, and cost most to label. So α rises while the round's picks take more
effort than is allowed, and falls while they take less.
"""

from dataclasses import dataclass

import numpy as np

from framesift.selectors.ledger import Ledger
from framesift.selectors.object_pool import ObjectPool
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.selectors.scaling import Scaling

TARGETS, SHARPNESS = 2500, 2
ALPHA, ALPHAS = 0.4, (0.25, 1.25)  # at the allowed effort, and its limits
ALPHA_PER_FRAME = 0.15  # for each frame's worth of effort that the picks are over
NOTABLE = 0.3  # a class's part of a gain, as a share of the largest part


@dataclass(frozen=True)
class Costs:
    """Each array has an entry a frame."""

    worth: np.ndarray  # multiplies its gain
    effort: np.ndarray  # of labelling it, in boxes
    allowed: float  # the picks' mean effort

    def factors(self, frames: np.ndarray, picks: list[int]) -> np.ndarray:
        excess = (self.effort[picks] / self.allowed - 1).sum()
        alpha = np.clip(ALPHA + ALPHA_PER_FRAME * excess, *ALPHAS)
        return self.worth[frames] / self.effort[frames] ** alpha


def herd_frames(
    objects: ObjectPool,
    ledger: Ledger,
    candidates: np.ndarray,
    known: np.ndarray,
    costs: Costs,
    most: int,
    rng: np.random.Generator,
    fan_out: FanOut,
) -> None:
    """Take up to `most` frames. `candidates` are the objects on offer, and `known` those chosen."""
    chances = (objects.weights * (ledger.open * ledger.priority)[objects.frames]).astype(float)
    targets, counts = np.unique(
        rng.choice(len(chances), TARGETS, p=chances / chances.sum()), return_counts=True
    )
    weights = (counts / TARGETS).astype(np.float32)
    sample = np.sort(rng.choice(len(chances), min(len(chances), TARGETS), replace=False))
    scaling = Pool.of(np.asarray(objects.features[sample])).scaling
    assert scaling
    points = scaling.unit(np.asarray(objects.features[targets]))
    frames, kernel = _similarities(objects, candidates, points, scaling, fan_out)
    covered = _similarities(objects, known, points, scaling, fan_out)[1].max(axis=0, initial=0)

    gains = np.maximum(kernel - covered, 0) @ weights
    for _ in range(most):
        if ledger.done or not (is_open := ledger.open[frames]).any():
            return
        factors = costs.factors(frames, ledger.picks)
        scores, at = np.where(is_open, gains * factors, -1), -1
        while at != (at := int(scores.argmax())):  # gains only fall, so only the best is recomputed
            lifts = np.maximum(kernel[at] - covered, 0) * weights
            gains[at] = lifts.sum()
            scores[at] = gains[at] * factors[at]
        ledger.take(frames[at], gains[at], _reason(objects, frames[at], lifts, targets))
        np.maximum(covered, kernel[at], out=covered)


def _similarities(
    objects: ObjectPool, rows: np.ndarray, points: np.ndarray, scaling: Scaling, fan_out: FanOut
) -> tuple[np.ndarray, np.ndarray]:
    """Return the frames of some objects, and those frames × the targets."""
    frames, places = np.unique(objects.frames[rows], return_inverse=True)
    nearest = np.full((len(frames), len(points)), -1, np.float32)
    pool = Pool(objects.features[rows], fan_out, scaling)
    for some, cosines in pool.map(score_objects, places, points=points) if len(rows) else ():
        nearest[some] = np.maximum(nearest[some], cosines)
    return frames, np.exp(SHARPNESS * (nearest - 1))


def score_objects(
    block: Block, frames: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a block's frames, and for each the highest cosine of its objects with each target."""
    some, starts = np.unique(frames, return_index=True)
    each = np.split(block.rows() @ points.T, starts[1:])
    return some, np.stack([cosines.max(axis=0) for cosines in each])


def _reason(objects: ObjectPool, frame: int, lifts: np.ndarray, targets: np.ndarray) -> str:
    """Of the classes that make up much of the frame's gain, name the rarest."""
    own = objects.probabilities[slice(*objects.frames.searchsorted([frame, frame + 1]))].max(axis=0)
    shares = objects.probabilities[targets] * objects.class_weights
    by_class = lifts @ (shares / shares.sum(axis=1, keepdims=True))
    gains = (by_class + 1e-12) * own
    code = int(np.argmax((gains >= NOTABLE * gains.max()) * objects.class_weights))
    count = objects.labelled[code]
    labelled = f"{count:,} are" if count > 1 else f"{count or 'none'} is"
    chance = "likely" if own[code] >= 0.5 else "possible"
    favoured = "; a class that you favour" * bool(objects.interest[code] > 1)
    return f"a {chance} {objects.classes[code]}, of which {labelled} labelled{favoured}"
