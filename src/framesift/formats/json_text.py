"""Decode JSON with errors that name the file, and encode it with indentation."""

from typing import Any, TypeVar

import msgspec

from framesift.errors import BadValueError

T = TypeVar("T")


def from_json(text: str, name: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadValueError(f"{name} cannot be read ({error}): export it again") from None


def json_bytes(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"
