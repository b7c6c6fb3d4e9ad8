"""A file's columns as the table's, which may have been added, renamed or dropped since the file was written."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import pyarrow as pa

from dq_ops.backends.arrow import Array, cast_exactly, in_one_array, is_list, portable_type
from dq_ops.model.errors import DataError
from dq_ops.sql.types import TEXT

FIELD_ID = b"PARQUET:field_id"


class Columns(ABC):
    table: str
    """For messages."""

    @abstractmethod
    def positions(self, wanted: Sequence[pa.Field], stored: Sequence[pa.Field]) -> list[int | None]:
        """For each of the table's columns or a struct's fields, where a file has it."""

    def default(self, field: pa.Field) -> pa.Scalar:
        """What it holds in the rows of a file that lacks it."""
        return pa.scalar(None)

    def as_column(self, values: Array, field: pa.Field) -> Array:
        """Text that is in a dictionary stays there."""
        if pa.types.is_dictionary(values.type) and portable_type(values.type) == portable_type(field.type) == TEXT:
            return values
        if pa.types.is_nested(field.type):
            values = in_one_array(values)
        return self._as_type(values, field.type, field.name)

    def _as_type(self, values: Array, type: pa.DataType, column: str) -> Array:
        if pa.types.is_null(values.type):
            return pa.nulls(len(values), type)
        if pa.types.is_struct(type) and pa.types.is_struct(values.type):
            return self._as_struct(values, type, column)
        if pa.types.is_map(type) and pa.types.is_map(values.type):
            keys = self._as_type(values.keys, type.key_type, column)
            items = self._as_type(values.items, type.item_type, column)
            return pa.MapArray.from_arrays(_offsets(values), keys, items, type, mask=values.is_null())
        if is_list(type) and is_list(values.type):
            lists = values.cast(pa.list_(values.type.value_field))
            items = self._as_type(lists.values, type.value_type, column)
            return pa.ListArray.from_arrays(_offsets(lists), items, type, mask=lists.is_null())
        stored = cast_exactly(values, type) if _is_same_kind(values.type, type) else None
        if stored is None:
            raise DataError(f"{self.table}: {column!r} is {type} in the table, and {values.type} in one of its files")
        return stored

    def _as_struct(self, values: pa.StructArray, type: pa.StructType, column: str) -> pa.StructArray:
        children = []
        for field, position in zip(type, self.positions(list(type), list(values.type)), strict=True):
            child = pa.repeat(self.default(field), len(values)) if position is None else values.field(position)
            children.append(self._as_type(child, field.type, column))
        return pa.StructArray.from_arrays(children, fields=list(type), mask=values.is_null())


def positions_by_id(stored: Sequence[pa.Field]) -> dict[bytes, int]:
    """Empty for a file that was written with no ids."""
    ids = [(field.metadata or {}).get(FIELD_ID) for field in stored]
    return {id: position for position, id in enumerate(ids) if id is not None}


def _offsets(lists: pa.Array) -> pa.Array:
    """A copy, since Arrow builds no lists with nulls from a slice."""
    return pa.array(lists.offsets.to_numpy())


def _is_same_kind(stored: pa.DataType, wanted: pa.DataType) -> bool:
    if wanted == pa.uuid() and stored == wanted.storage_type:
        return True
    first = portable_type(stored)
    second = portable_type(wanted)
    return first.kind == second.kind or (first.numeric and second.numeric)
