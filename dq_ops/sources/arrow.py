"""Arrow tables, and Arrow's types as ours."""

from contextlib import suppress
from functools import lru_cache
from typing import TypeAlias

import pyarrow as pa
from pyarrow import types as is_

from dq_ops.model.errors import RuleError
from dq_ops.sources.base import Source, first_text
from dq_ops.sql import types
from dq_ops.sql.types import Type

Array: TypeAlias = pa.Array | pa.ChunkedArray
SIMPLE = [
    (is_.is_uint64, types.decimal(20, 0)),
    (is_.is_integer, types.INTEGER),
    (is_.is_float64, types.DOUBLE),
    (is_.is_floating, types.FLOAT32),
    (is_.is_boolean, types.BOOLEAN),
    (is_.is_string, types.TEXT),
    (is_.is_large_string, types.TEXT),
    (is_.is_string_view, types.TEXT),
    (is_.is_binary, Type("binary")),
    (is_.is_large_binary, Type("binary")),
    (is_.is_fixed_size_binary, Type("binary")),
    (is_.is_binary_view, Type("binary")),
    (is_.is_date, types.DATE),
    (is_.is_time, types.TIME),
    (is_.is_duration, types.DURATION),
    (is_.is_interval, types.DURATION),
    (is_.is_null, types.NULL),
]


@lru_cache(maxsize=256)
def portable_type(type: pa.DataType) -> Type:
    if is_.is_dictionary(type):
        return portable_type(type.value_type)
    if is_.is_decimal(type):
        return Type("decimal", type.precision, type.scale)
    if is_.is_timestamp(type):
        return Type("timestamp", scale=3 if type.unit == "ns" else 0, zoned=type.tz is not None)
    if is_.is_struct(type):
        return Type("struct", fields=tuple((field.name, portable_type(field.type)) for field in type))
    if is_.is_map(type):
        return Type("map", item=portable_type(type.item_type))
    if is_.is_nested(type) and hasattr(type, "value_type"):
        return Type("array", item=portable_type(type.value_type))
    return next((portable for test, portable in SIMPLE if test(type)), Type("other"))


def normalised(array: Array) -> Array:
    """The same values, in a type that engines read without rounding."""
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        if type.extension_name == "arrow.uuid":
            return pa.array([value and str(value) for value in array.to_pylist()], pa.string())
        return normalised(array.cast(type.storage_type))
    if is_.is_dictionary(type) and portable_type(type) != types.TEXT:
        return normalised(array.cast(type.value_type))
    if is_.is_decimal(type) and (type.precision > types.MOST_DIGITS or type.scale < 0):
        return array.cast(pa.string())
    if is_.is_decimal(type) and not is_.is_decimal128(type):
        return array.cast(pa.decimal128(type.precision, type.scale))
    if is_.is_float16(type):
        return array.cast(pa.float32())
    if is_.is_timestamp(type):
        with suppress(pa.ArrowInvalid):  # it has nanoseconds, so it keeps them
            return array.cast(pa.timestamp("us", type.tz and "UTC"))
    elif is_.is_time(type) or is_.is_duration(type):
        return array.cast(pa.time64("us") if is_.is_time(type) else pa.duration("us"))
    return array


class ArrowSource(Source):
    """Converts only the columns that rules read."""

    def __init__(self, table: pa.Table) -> None:
        self.table, self.names, self.row_count = table, table.column_names, len(table)
        self.loaded: dict[int, Array] = {}

    def convert(self, position: int) -> Array:
        return self.table.column(position)

    def column(self, position: int) -> Array:
        if position not in self.loaded:
            try:
                self.loaded[position] = normalised(self.convert(position))
            except (pa.ArrowException, ValueError, TypeError, OverflowError):
                raise RuleError(f"{self.names[position]} holds values that no engine can read unchanged") from None
        return self.loaded[position]

    def type_of(self, position: int) -> Type:
        return portable_type(self.column(position).type)

    def example(self, name: str) -> str:
        return first_text(self.column(self.names.index(name))) if name in self.names else ""

    def type_names(self) -> dict[str, str]:
        return {field.name: portable_type(field.type).kind for field in self.table.schema}

    def to_arrow(self, limit: int | None = None) -> pa.Table:
        return self.table
