"""Passes over a Dask array run as Dask tasks, on whichever scheduler or cluster is in use."""

from collections.abc import Callable, Iterable
from typing import Any

from dask.base import compute
from dask.delayed import delayed


def on_dask(function: Callable[..., Any], *columns: Iterable[Any]) -> Iterable[Any]:
    task = delayed(function, pure=False)
    return compute(*(task(*arguments) for arguments in zip(*columns, strict=True)))
