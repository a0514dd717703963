"""The stored model's guesses. They need no torch."""

import numpy as np

from framesift.models.head import Head
from framesift.selectors.pool import Block, FanOut, Pool
from framesift.selectors.scaling import widened
from framesift.storage.arrays import read_array
from framesift.storage.records import Model
from framesift.storage.table import SampleTable


def probabilities(
    table: SampleTable, model: Model, rows: np.ndarray | slice = slice(None), fan_out: FanOut = map
) -> np.ndarray:
    """Return rows × the model's classes."""
    features = table.features[rows]
    if not features.shape[0]:
        return np.empty((0, len(model.classes)), np.float32)
    arrays = (read_array(features.folder, f"{model.name}/{key}") for key in Head.__annotations__)
    return Pool(features, fan_out).per_row(predict_block, head=Head(*arrays))


def guesses(table: SampleTable, rows: np.ndarray) -> list[tuple[str, float]] | None:
    """Return each row's likeliest label and its probability, or None if there is no model."""
    if (model := table.catalogue.model) is None:
        return None
    chances = probabilities(table, model, rows)
    labels = [model.classes[code] for code in chances.argmax(axis=1)]
    return list(zip(labels, chances.max(axis=1).tolist(), strict=True))


def predict_block(block: Block, head: Head) -> np.ndarray:
    return head.probabilities(widened(block.raw))
