"""A store's box head: what it learns from, and what it makes of the store's objects."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np

from framesift.errors import TooFewLabelsError
from framesift.execution.progress import track
from framesift.execution.workers import Threads, Workers
from framesift.models.objects.examples import Examples, Truth
from framesift.models.objects.head import BoxHead, Proposals
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.selectors.scaling import widened
from framesift.storage.arrays import read_group
from framesift.storage.layouts import text_key
from framesift.storage.models import SOURCES
from framesift.storage.objects import Objects
from framesift.storage.table import SampleTable

MOST_FRAMES = 2000  # of more labelled frames, a head learns from a random share
DETECTORS = "detectors"  # an array of a model's group: the keys of those that it was trained on


@dataclass(frozen=True)
class BoxModel:
    head: BoxHead
    classes: list[str]  # of the head's outputs; classes that were merged since share a name


def proposals_of(objects: Objects) -> Proposals:
    keys = np.array(list(map(text_key, objects.class_names)), np.uint64)
    return Proposals(objects.features, objects.boxes, objects.scores, keys[objects.classes])


def training_frames(table: SampleTable, seed: int, wanted: np.ndarray | None = None) -> np.ndarray:
    """Return rows that people marked with boxes, in order. None is of the test set."""
    rows = np.array(sorted(table.boxes), np.int64)
    rows = rows[~table.held_out()[rows]]
    rows = rows if wanted is None else rows[wanted[rows]]
    return np.sort(np.random.default_rng(seed).permutation(rows)[:MOST_FRAMES])


def examples_of(table: SampleTable, objects: Objects, rows: np.ndarray) -> Examples:
    """`rows` are marked with boxes. The classes are the table's, and the features are unread."""
    codes = {name: code for code, name in enumerate(table.classes)}
    truth = [
        Truth(
            boxes=np.array([area for _, area in boxes], np.float32).reshape(-1, 4),
            classes=np.array([codes[name] for name, _ in boxes], np.int64),
        )
        for boxes in map(table.boxes.__getitem__, rows.tolist())
    ]
    found, frames = objects.of(rows)
    return Examples(proposals_of(objects)[found], frames, truth, len(codes))


def require_learnable(examples: Examples) -> None:
    if not any(len(truth.classes) for truth in examples.truth):
        raise TooFewLabelsError("no frame outside the test set has a box yet")
    if not examples.targets().any():
        raise TooFewLabelsError(
            "the detector found none of the labelled objects, and a model learns only from "
            "those: try another with `detect(detector=...)`"
        )


def fit(examples: Examples, seed: int, workers: Workers) -> tuple[BoxHead, str]:
    """Also return the device that it ran on."""
    require_learnable(examples)
    fitting = workers.completed(partial(fit_on_worker, seed=seed), [examples], wants_gpu=True)
    (result,) = track(fitting, "Training", 1)
    return result


def fit_on_worker(examples: Examples, seed: int) -> tuple[BoxHead, str]:
    from framesift.models.devices import best_device
    from framesift.models.objects.learner import fit_box_head

    return fit_box_head(examples, seed), best_device()


def detectors_of(objects: Objects, rows: np.ndarray) -> np.ndarray:
    """Return a key for each detector that some samples have their objects from."""
    segments = (objects.segments[at] for at in np.unique(objects.segment_of[rows]) if at >= 0)
    return np.unique(np.array([text_key(f"{at.detector} {at.weights}") for at in segments], "u8"))


def stored_model(table: SampleTable, objects: Objects) -> BoxModel | None:
    """Return None too if another detector has replaced the one whose faults it learned to mend."""
    if (model := table.model) is None:
        return None
    arrays = read_group(table.snapshot.folder, model.name)
    del arrays[SOURCES]
    if not np.isin(arrays.pop(DETECTORS), detectors_of(objects, np.arange(len(table)))).any():
        return None
    return BoxModel(BoxHead(**arrays), list(model.classes))


def fitted_model(
    table: SampleTable, objects: Objects, seed: int = 0, workers: Workers | None = None
) -> BoxModel | None:
    """Return a model of the present labels, which is not stored, if they allow one."""
    with suppress(TooFewLabelsError):
        examples = examples_of(table, objects, training_frames(table, seed))
        return BoxModel(fit(examples, seed, workers or Threads())[0], table.classes)
    return None


def apply(
    model: BoxModel, proposals: Proposals, fan_out: FanOut = map
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the model's classes, each object's probability of each, and its corrected box."""
    classes = list(dict.fromkeys(model.classes))
    outputs = np.empty((0, 4 + len(model.classes)), np.float32)
    if len(proposals.scores):
        columns = proposals.boxes, proposals.scores, proposals.classes
        outputs = Pool(proposals.features, fan_out).per_row(name_objects, *columns, head=model.head)
    merging = np.equal.outer(model.classes, classes).astype(np.float32)
    return classes, outputs[:, 4:] @ merging, outputs[:, :4]


def name_objects(
    block: Block, boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, head: BoxHead
) -> np.ndarray:
    probabilities, moved = head(Proposals(widened(block.raw), boxes, scores, classes))
    return np.hstack([moved, probabilities])
