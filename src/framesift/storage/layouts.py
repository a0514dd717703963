"""How records of one type become the columns of a table."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from hashlib import blake2b
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import inspect

R = TypeVar("R")

KEY = "key"  # a column of 64-bit numbers, by which rows are sorted and found
SCALARS = {
    inspect.StrType: pa.string(),
    inspect.LiteralType: pa.string(),
    inspect.IntType: pa.int64(),
    inspect.FloatType: pa.float64(),
    inspect.BoolType: pa.bool_(),
    inspect.DateTimeType: pa.timestamp("us", "UTC"),
}


def id_key(source_id: str) -> int:
    return int(source_id, 16)


def text_key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


@dataclass(frozen=True)
class Layout(Generic[R]):
    record: type[R]
    field: str  # by which records are found
    key: Callable[[Any], int]  # of that field's value
    is_unique: bool = True  # a later record with the same key replaces an earlier one
    categories: tuple[str, ...] = ()  # columns of few distinct texts; properties may be among them

    @cached_property
    def stored_schema(self) -> pa.Schema:
        fields = {field.name: field.type for field in _arrow_type(inspect.type_info(self.record))}
        return pa.schema({KEY: pa.uint64()} | fields | dict.fromkeys(self.categories, pa.string()))

    @cached_property
    def schema(self) -> pa.Schema:
        """In memory, categories are dictionary-encoded."""
        category = pa.dictionary(pa.int32(), pa.string())
        return pa.schema(
            field.with_type(category) if field.name in self.categories else field
            for field in self.stored_schema
        )

    def keys(self, values: Iterable[Any]) -> np.ndarray:
        return np.fromiter(map(self.key, values), np.uint64)

    def to_columns(self, records: Sequence[R]) -> pa.Table:
        def values(name: str) -> Any:
            if name == KEY:
                return self.keys(getattr(record, self.field) for record in records)
            column = [getattr(record, name) for record in records]
            return msgspec.to_builtins(column, builtin_types=[datetime])

        return pa.table({name: values(name) for name in self.schema.names}, self.schema)

    def to_records(self, columns: pa.Table) -> list[R]:
        return msgspec.convert(columns.to_pylist(), list[self.record])  # type: ignore[name-defined]


def _arrow_type(kind: inspect.Type) -> pa.DataType:
    match kind:
        case inspect.UnionType():  # with None, which every column may hold
            return _arrow_type(kind.types[0])
        case inspect.VarTupleType():
            return pa.list_(_arrow_type(kind.item_type))
        case inspect.TupleType():
            return pa.list_(_arrow_type(kind.item_types[0]))
        case inspect.StructType():
            return pa.struct({field.name: _arrow_type(field.type) for field in kind.fields})
    return SCALARS[type(kind)]


def categories(column: pa.ChunkedArray) -> tuple[list[Any], np.ndarray]:
    """Return a category column's distinct values with None last, and each row's position."""
    values = column.combine_chunks()
    names = [*values.dictionary.to_pylist(), None]
    return names, values.indices.fill_null(len(names) - 1).to_numpy()


def recoded(column: pa.ChunkedArray, codes: Mapping[Any, int]) -> np.ndarray:
    """Return the code of each row's category, or −1 where it has none."""
    names, positions = categories(column)
    return np.array([codes.get(name, -1) for name in names])[positions]
