"""The stored model's guesses. They need no torch.

A fine-tuned network's were noted when it was trained. Samples that came later, or whose frames
were gone, get those of the head that was trained with it.
"""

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
    table: SampleTable, model: Model, rows: np.ndarray | slice = slice(None), fan_out: FanOut = map
) -> tuple[list[str], np.ndarray]:
    """Return the model's classes, and rows × those. Classes that were merged since add up."""
    features, classes = table.features[rows], list(dict.fromkeys(model.classes))
    if not features.shape[0]:
        return classes, np.empty((0, len(classes)), np.float32)
    arrays = read_group(features.folder, model.name)
    arrays.pop(SOURCES, None)
    noted = [arrays.pop(key) for key in NOTED if key in arrays]
    chances = Pool(features, fan_out).per_row(predict_block, head=Head(**arrays))
    if noted:
        keys = np.rec.fromarrays(noted[:2]), np.rec.fromarrays(_keys(table, rows))
        _, theirs, ours = np.intersect1d(*keys, assume_unique=True, return_indices=True)
        chances[ours] = noted[2][theirs]
    if len(classes) < len(model.classes):
        chances = chances @ np.equal.outer(model.classes, classes).astype(np.float32)
    return classes, chances


def probabilities_by_class(table: SampleTable, fan_out: FanOut) -> np.ndarray:
    """Return all rows × the table's classes, and then any that only its model still knows."""
    assert table.model
    classes, chances = probabilities(table, table.model, fan_out=fan_out)
    columns = list(dict.fromkeys([*table.classes, *classes]))
    padded = np.zeros((len(table), len(columns)), np.float32)
    padded[:, list(map(columns.index, classes))] = chances
    return padded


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


def _keys(table: SampleTable, rows: np.ndarray | slice) -> list[np.ndarray]:
    return [table.source_keys[table.sources[rows]], table.times[rows]]
