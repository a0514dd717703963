"""Open ready-made features as blocks of rows. Nothing is ever unpickled."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import zarr
from numpy.lib import format as npy

from framesift.errors import SourceError

MOST_ROWS, MOST_COLUMNS = 20_000_000, 16_384
BLOCK_VALUES = 2**22
LARGEST_READ = 2**30  # bytes that are held at once: a Fortran array, or a chunk
# In a file of several arrays, the first of these that is there holds the features, or the labels.
FEATURE_NAMES = ("features", "embeddings", "x", "x_train", "data")
LABEL_NAMES = ("label", "labels", "class", "classes", "category", "target")
LABEL_ARRAYS = (*LABEL_NAMES, "y", "y_train")


@dataclass(frozen=True)
class FeatureRows:
    blocks: Callable[[], Iterator[np.ndarray]]  # reads them from the start
    labels: np.ndarray | None = None
    columns: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # columns of ids or text


@dataclass(frozen=True)
class _Array:
    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Callable[[], Iterator[np.ndarray]]


def check_shape(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        raise SourceError(
            f"its {rows:,} rows of {columns:,} values are past the limit of {MOST_ROWS:,} rows "
            f"and {MOST_COLUMNS:,} columns: split it, or reduce its dimension"
        )
    if not rows or not columns:
        raise SourceError("it has no rows of numbers")


def block_rows(columns: int) -> int:
    return max(1, BLOCK_VALUES // max(1, columns))


def in_blocks(values: Any) -> Iterator[np.ndarray]:
    step = block_rows(int(np.prod(values.shape[1:])))
    return (np.asarray(values[start : start + step]) for start in range(0, values.shape[0], step))


def from_npy(stream: IO[bytes], label_name: str | None) -> FeatureRows:
    return _chosen({"features": _npy(stream)}, label_name)


def from_npz(stream: IO[bytes], label_name: str | None) -> FeatureRows:
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    return _chosen({at.removesuffix(".npy"): _npy(archive.open(at)) for at in names}, label_name)


def from_zarr(url: str, label_name: str | None) -> FeatureRows:
    opened = zarr.open(url if "://" in url else Path(url), mode="r")
    arrays = dict(opened.arrays()) if isinstance(opened, zarr.Group) else {"features": opened}
    return _chosen(
        {key: _Array(at.shape, at.dtype, partial(_zarr_blocks, at)) for key, at in arrays.items()},
        label_name,
    )


def _zarr_blocks(array: Any) -> Iterator[np.ndarray]:
    _check_read(np.prod(array.chunks, dtype=float) * array.dtype.itemsize, "use smaller chunks")
    return in_blocks(array)


def _npy(stream: IO[bytes]) -> _Array:
    is_first = npy.read_magic(stream) == (1, 0)
    header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
    shape, is_fortran, dtype = header(stream)
    start = stream.tell()

    def read(rows: int) -> np.ndarray:
        size = rows * int(np.prod(shape[1:])) * dtype.itemsize
        _check_read(size, "save it in C order, with numpy.ascontiguousarray")
        if len(data := stream.read(size)) < size:
            raise SourceError("it is cut short")
        return np.frombuffer(data, dtype).reshape(
            rows, *shape[1:], order="F" if is_fortran else "C"
        )

    def blocks() -> Iterator[np.ndarray]:
        stream.seek(start)
        if is_fortran:
            return in_blocks(read(shape[0]))
        step = block_rows(int(np.prod(shape[1:])))
        return (read(min(step, shape[0] - row)) for row in range(0, shape[0], step))

    return _Array(shape, dtype, blocks)


def _check_read(size: float, remedy: str) -> None:
    if size > LARGEST_READ:
        raise SourceError(f"it would take more than {LARGEST_READ >> 30} GiB at once: {remedy}")


def _chosen(arrays: Mapping[str, _Array], label_name: str | None) -> FeatureRows:
    arrays = {name.lower(): array for name, array in arrays.items()}
    matrices = [name for name, array in arrays.items() if len(array.shape) == 2]
    names = [name for name in FEATURE_NAMES if name in arrays] or matrices or list(arrays)
    if not names or (len(names) > 1 and names[0] not in FEATURE_NAMES):
        raise SourceError(f"none of its arrays is called 'features': it has {sorted(arrays)}")
    features = _plain(arrays[names[0]], "biuf", "numbers")
    if len(features.shape) != 2:
        raise SourceError(f"its shape is {features.shape}: save a row of features for each sample")
    check_shape(*features.shape)
    wanted = [label_name.lower()] if label_name else LABEL_ARRAYS
    if not (name := next((name for name in wanted if name in arrays), None)):
        if label_name:
            raise SourceError(f"it has no array {label_name!r}: it has {sorted(arrays)}")
        return FeatureRows(features.blocks)
    labels = _plain(arrays[name], "biufUST", "numbers or text")
    if labels.shape not in (features.shape[:1], (features.shape[0], 1)):
        raise SourceError(f"its {name!r} has the shape {labels.shape}: save one label for each row")
    return FeatureRows(features.blocks, np.concatenate(list(labels.blocks())).ravel())


def _plain(array: _Array, kinds: str, wanted: str) -> _Array:
    if array.dtype.kind not in kinds:
        held = "Python objects, which are never unpickled" if array.dtype.hasobject else array.dtype
        raise SourceError(f"it holds {held}: save plain {wanted}")
    return array
