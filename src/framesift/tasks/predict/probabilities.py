"""The stored model's guesses. They need no torch.

A fine-tuned network's were noted when it was trained. Samples that came later, or whose frames
were gone, get those of the head that was trained with it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from framesift.models.head import Head
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.selectors.scaling import widened
from framesift.storage.arrays import read_group
from framesift.storage.models import SOURCES
from framesift.storage.records import Model
from framesift.storage.table import SampleTable

NOTED = "noted_sources", "noted_times", "noted_probabilities"


def probabilities(
    table: SampleTable, model: Model, rows: np.ndarray | slice, fan_out: FanOut = map
) -> tuple[list[str], np.ndarray]:
    """Return the model's classes, and rows × those."""
    return _scored(table, model, rows, fan_out, predict_block)[:2]


def verdicts(
    table: SampleTable, model: Model, rows: np.ndarray, fan_out: FanOut = map
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """As `probabilities`, and whether each row is unlike all that was labelled."""
    classes, chances, marks = _scored(table, model, rows, fan_out, judge_block)
    return classes, chances, marks.sum(axis=1) > 0


def probabilities_by_class(table: SampleTable, fan_out: FanOut) -> np.ndarray:
    """Return all rows × the table's classes, and then any that only its model still knows.

    These steer selection, so they are uncalibrated, as in a simulation of it.
    """
    assert table.model
    classes, chances, _ = _scored(table, table.model, slice(None), fan_out, steer_block)
    columns = list(dict.fromkeys([*table.classes, *classes]))
    padded = np.zeros((len(table), len(columns)), np.float32)
    padded[:, list(map(columns.index, classes))] = chances
    return padded


def merged(classes: Sequence[str], chances: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Add up the columns of classes that were merged since the model was trained."""
    names = list(dict.fromkeys(classes))
    if len(names) < len(classes):
        chances = chances @ np.equal.outer(classes, names).astype(np.float32)
    return names, chances


def _scored(
    table: SampleTable,
    model: Model,
    rows: np.ndarray | slice,
    fan_out: FanOut,
    score: Callable[[Block, Head], np.ndarray],
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Also return the columns that `score` gives after the probabilities."""
    features, count = table.features[rows], len(model.classes)
    outputs = np.empty((0, count), np.float32)
    if features.shape[0]:
        arrays = read_group(features.folder, model.name)
        arrays.pop(SOURCES, None)
        noted = [arrays.pop(key) for key in NOTED if key in arrays]
        outputs = Pool(features, fan_out).per_row(score, head=Head(**arrays))
        if noted:
            keys = np.rec.fromarrays(noted[:2]), np.rec.fromarrays(_keys(table, rows))
            _, theirs, ours = np.intersect1d(*keys, assume_unique=True, return_indices=True)
            outputs[ours, :count] = noted[2][theirs]
    return *merged(model.classes, outputs[:, :count]), outputs[:, count:]


def guesses(table: SampleTable, rows: np.ndarray) -> list[tuple[str, float]]:
    """Return each row's likeliest class and its probability."""
    assert table.model
    classes, chances = probabilities(table, table.model, rows)
    labels = [classes[code] for code in chances.argmax(axis=1)]
    return list(zip(labels, chances.max(axis=1).tolist(), strict=True))


def noted_guesses(
    table: SampleTable, rows: np.ndarray, chances: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the arrays under which a model's group keeps them."""
    return dict(zip(NOTED, (*_keys(table, rows), chances), strict=True))


def predict_block(block: Block, head: Head) -> np.ndarray:
    return head.probabilities(widened(block.raw))


def steer_block(block: Block, head: Head) -> np.ndarray:
    return predict_block(block, replace(head.sharpened(1), examples=None))


def judge_block(block: Block, head: Head) -> np.ndarray:
    return np.column_stack(head.judged(widened(block.raw)))


def _keys(table: SampleTable, rows: np.ndarray | slice) -> list[np.ndarray]:
    return [table.source_keys[table.sources[rows]], table.times[rows]]
