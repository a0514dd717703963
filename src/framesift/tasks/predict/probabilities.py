"""The stored model's guesses. They need no torch.

A fine-tuned network's were noted when it was trained. Samples that came later, or whose frames
were gone, get those of the head that was trained with it.
"""

import numpy as np

from framesift.models.head import Head
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.selectors.scaling import widened
from framesift.storage.arrays import read_group
from framesift.storage.records import Model
from framesift.storage.table import SampleTable

NOTED = "noted_sources", "noted_times", "noted_probabilities"


def probabilities(
    table: SampleTable, model: Model, rows: np.ndarray | slice = slice(None), fan_out: FanOut = map
) -> np.ndarray:
    """Return rows × the model's classes."""
    features = table.features[rows]
    if not features.shape[0]:
        return np.empty((0, len(model.classes)), np.float32)
    arrays = read_group(features.folder, model.name)
    noted = [arrays.pop(key) for key in NOTED if key in arrays]
    chances = Pool(features, fan_out).per_row(predict_block, head=Head(**arrays))
    if noted:
        keys = np.rec.fromarrays(noted[:2]), np.rec.fromarrays(_keys(table, rows))
        _, theirs, ours = np.intersect1d(*keys, assume_unique=True, return_indices=True)
        chances[ours] = noted[2][theirs]
    return chances


def guesses(
    table: SampleTable, rows: np.ndarray, fan_out: FanOut = map
) -> list[tuple[str, float]] | None:
    """Return each row's likeliest label and its probability, or None if there is no model."""
    if (model := table.catalogue.model) is None:
        return None
    chances = probabilities(table, model, rows, fan_out)
    labels = [model.classes[code] for code in chances.argmax(axis=1)]
    return list(zip(labels, chances.max(axis=1).tolist(), strict=True))


def noted_guesses(
    table: SampleTable, rows: np.ndarray, chances: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the arrays under which a model's group keeps them."""
    return dict(zip(NOTED, (*_keys(table, rows), chances), strict=True))


def predict_block(block: Block, head: Head) -> np.ndarray:
    return head.probabilities(widened(block.raw))


def _keys(table: SampleTable, rows: np.ndarray | slice) -> list[np.ndarray]:
    sources = np.array([int(source, 16) for source in table.source_ids], np.uint64)
    return [sources[table.sources[rows]], table.times[rows]]
