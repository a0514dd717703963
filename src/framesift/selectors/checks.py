"""Turn what callers pass into arrays and numbers, or say what is wrong with it."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from framesift.errors import BadValueError


def as_matrix(values: Any, name: str) -> Any:
    """Return a 2-D array of numbers. Zarr and Dask arrays stay unread."""
    if hasattr(values, "detach"):  # a torch tensor, perhaps on a GPU or in bfloat16
        values = values.detach().cpu()
        values = (values.float() if values.element_size() < 4 else values).numpy()
    if isinstance(values, np.ndarray) or not isinstance(getattr(values, "dtype", None), np.dtype):
        try:
            values = np.asarray(values)
        except ValueError as error:
            raise BadValueError(f"{name} must have rows of equal length") from error
    if values.shape == (0,):
        return np.empty((0, 0))
    if len(values.shape) != 2:
        raise BadValueError(f"{name} must be samples × dimensions, but has shape {values.shape}")
    if values.dtype.kind not in "biuf":
        raise BadValueError(f"{name} must hold real numbers, but holds {values.dtype}")
    if values.shape[0] and not values.shape[1]:
        raise BadValueError(f"{name} has no columns")
    return values


def as_finite_rows(values: Any, name: str) -> np.ndarray:
    """Return a matrix in memory, in float64."""
    rows = np.asarray(as_matrix(values, name), np.float64)
    require_finite(rows, name)
    return rows


def require_finite(rows: np.ndarray, name: str, first_row: int = 0) -> None:
    bad = np.flatnonzero(~np.isfinite(rows).all(axis=1))
    if len(bad):
        row = first_row + bad[0]
        raise BadValueError(f"row {row} of {name} is NaN or infinite: drop or repair it")


def as_integers(values: Any, name: str, rows: int | None = None) -> np.ndarray:
    array = np.asarray(values.cpu() if hasattr(values, "cpu") else values)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise BadValueError(f"{name} must be a flat list of integers")
    if rows not in (None, len(array)):
        raise BadValueError(f"{name} has {len(array)} entries for {rows} rows")
    return array.astype(np.int64, copy=False)


def as_column(values: Any, rows: int, name: str) -> np.ndarray:
    column = np.asarray(values)
    if column.shape != (rows,) or column.dtype.kind not in "biuf":
        raise BadValueError(f"{name} must hold one number for each of the {rows} rows")
    require_finite(column[:, None], name)
    return column.astype(np.float64, copy=False)


def as_chosen(values: Any, rows: int) -> np.ndarray:
    """Return distinct row numbers, in their order."""
    chosen = as_integers([] if values is None else values, "chosen")
    outside = chosen[(chosen < 0) | (chosen >= rows)]
    if len(outside):
        raise BadValueError(f"chosen holds row {outside[0]}, but there are {rows} rows")
    return chosen[np.sort(np.unique(chosen, return_index=True)[1])]


def as_probabilities(values: Any, rows: int) -> np.ndarray | None:
    if values is None:
        return None
    probabilities = np.asarray(as_matrix(values, "probabilities"), np.float32)
    if len(probabilities) != rows:
        raise BadValueError(f"probabilities has {len(probabilities)} rows, features has {rows}")
    require_finite(probabilities, "probabilities")
    if probabilities.min(initial=0) < 0 or probabilities.max(initial=0) > 1.001:
        raise BadValueError("probabilities must lie between 0 and 1: apply softmax to logits")
    return probabilities if probabilities.shape[1] > 1 else None  # one class is always certain


def as_labels(values: Any, rows: int, name: str) -> np.ndarray:
    """Return one integer a row, −1 where the class is unknown."""
    if values is None:
        return np.full(rows, -1)
    labels = as_integers(values, name, rows)
    if labels.min(initial=0) < -1:
        raise BadValueError(f"{name} holds {labels.min()}: use -1 for an unknown class")
    return labels


def as_count(value: Any, name: str, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise BadValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)


def as_positive(value: Any, name: str) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise BadValueError(f"{name} must be a number above zero, not {value!r}")
    return float(value)
