"""Arrow tables, and Arrow's types as ours."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeAlias
from uuid import UUID

import numpy as np
import pyarrow as pa
from pyarrow import types as is_

from dq_ops.sql import types
from dq_ops.sql.types import Type

Array: TypeAlias = pa.Array | pa.ChunkedArray
WALL_CLOCK = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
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


def is_list(type: pa.DataType) -> bool:
    """Of any of Arrow's five kinds."""
    return bool(is_.is_nested(type)) and hasattr(type, "value_field")


@lru_cache(maxsize=256)
def portable_type(type: pa.DataType) -> Type:
    if is_.is_dictionary(type):
        return portable_type(type.value_type)
    if isinstance(type, pa.BaseExtensionType):
        return types.TEXT if type == pa.uuid() else portable_type(type.storage_type)
    if is_.is_decimal(type):
        return Type("decimal", type.precision, type.scale)
    if is_.is_timestamp(type):
        return Type("timestamp", scale=3 if type.unit == "ns" else 0, zoned=type.tz is not None)
    if is_.is_struct(type):
        return Type("struct", fields=tuple((field.name, portable_type(field.type)) for field in type))
    if is_.is_map(type):
        return Type("map", item=portable_type(type.item_type))
    if is_list(type):
        return Type("array", item=portable_type(type.value_type))
    return next((portable for test, portable in SIMPLE if test(type)), Type("other"))


def decimal_type(digits: int, scale: int) -> pa.DataType:
    digits = max(digits, scale, 1)
    return pa.decimal128(digits, scale) if digits <= types.MOST_DIGITS else pa.decimal256(digits, scale)


def leaves(type: pa.DataType) -> Iterator[pa.DataType]:
    """The types at the ends of its lists, structs and maps, in order."""
    if is_.is_struct(type) or is_.is_map(type) or is_list(type):
        for position in range(type.num_fields):
            yield from leaves(type.field(position).type)
    else:
        yield type


def leaf_arrays(array: pa.Array) -> Iterator[pa.Array]:
    if is_.is_struct(array.type):
        for field in array.flatten():
            yield from leaf_arrays(field)
    elif is_.is_map(array.type):
        yield from leaf_arrays(array.values)
    elif is_list(array.type):
        yield from leaf_arrays(array.flatten())
    else:
        yield array


def retyped(type: pa.DataType, change: Callable[[pa.DataType], pa.DataType]) -> pa.DataType:
    """The type with each of its leaves changed, in order."""
    if is_.is_struct(type):
        return pa.struct([field.with_type(retyped(field.type, change)) for field in type])
    if is_.is_map(type):
        key = retyped(type.key_type, change)
        item = retyped(type.item_type, change)
        return type if (key, item) == (type.key_type, type.item_type) else pa.map_(key, item)
    if is_list(type):
        item = retyped(type.value_type, change)
        return type if item == type.value_type else pa.list_(item)
    return change(type)


def _engine_leaf(type: pa.DataType) -> pa.DataType:
    if isinstance(type, pa.BaseExtensionType):
        return pa.string() if type == pa.uuid() else engine_type(type.storage_type)
    if is_.is_dictionary(type) and portable_type(type) != types.TEXT:
        return engine_type(type.value_type)
    if is_.is_decimal(type):
        fits = 0 <= type.scale <= type.precision <= types.MOST_DIGITS
        return pa.decimal128(type.precision, type.scale) if fits else pa.string()
    if is_.is_float16(type):
        return pa.float32()
    if is_.is_timestamp(type):
        return pa.timestamp("ns" if type.unit == "ns" else "us", type.tz and "UTC")
    if is_.is_time(type):
        return pa.time64("us")
    return pa.duration("us") if is_.is_duration(type) else type


def engine_type(type: pa.DataType) -> pa.DataType:
    """A type in which engines read the same values without rounding them."""
    return retyped(type, _engine_leaf)


def converted(array: Array, type: pa.DataType) -> Array:
    """The same values in another type. It raises if one of them would change."""
    if array.type == type:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), type)
    if pa.uuid() in leaves(array.type) and pa.uuid() not in leaves(type):  # a cast would give their bytes
        return pa.array(map(_uuids_as_text, array.to_pylist()), type)
    if isinstance(array.type, pa.BaseExtensionType):
        return converted(array.cast(array.type.storage_type), type)
    if is_.is_dictionary(array.type):
        return converted(array.cast(array.type.value_type), type)
    return array.cast(type)


def table_of(columns: Sequence[Array], size: int) -> pa.Table:
    """With no names to speak of. It has that many rows even if it has no column."""
    return pa.table([*columns, pa.nulls(size)], names=[""] * (len(columns) + 1)).remove_column(len(columns))


def without_dictionaries(type: pa.DataType) -> pa.DataType:
    return retyped(type, lambda leaf: leaf.value_type if is_.is_dictionary(leaf) else leaf)


def in_few_arrays(column: Array) -> Array:
    """In one, unless it has dictionaries that cannot be merged in their own type."""
    if isinstance(column, pa.Array):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    try:
        return column.combine_chunks()
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column


def in_one_array(column: Array) -> pa.Array:
    """Without a copy, if it is one already. Dictionaries that cannot be merged are decoded."""
    merged = in_few_arrays(column)
    if isinstance(merged, pa.Array):
        return merged
    return merged.cast(without_dictionaries(merged.type)).combine_chunks()


def rows_where(column: Array, keep: pa.BooleanArray) -> Array:
    """`filter`, also for the layouts in which Arrow can only slice."""
    with suppress(pa.ArrowNotImplementedError):
        return column.filter(keep)
    edges = np.flatnonzero(np.diff(keep.to_numpy(zero_copy_only=False), prepend=False, append=False)).tolist()
    whole = pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    runs = [whole[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    return in_few_arrays(pa.chunked_array([chunk for run in runs for chunk in run.chunks], column.type))


def _uuids_as_text(value: object) -> object:
    if isinstance(value, dict):
        return {key: _uuids_as_text(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(_uuids_as_text, value))
    return str(value) if isinstance(value, UUID) else value


def _in_microseconds(leaf: pa.DataType) -> pa.DataType:
    return pa.timestamp("us", leaf.tz) if is_.is_timestamp(leaf) else leaf


def normalised(array: Array) -> Array:
    """The same values in their engine type. Timestamps keep nanoseconds only if they have some."""
    array = converted(array, engine_type(array.type))
    with suppress(pa.ArrowInvalid):
        return converted(array, retyped(array.type, _in_microseconds))
    return array


def unreadable(name: str) -> str:
    return f"{name} holds values that no engine can read unchanged"


def as_json(value: Any) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)


def cast_exactly(values: Any, type: pa.DataType) -> Any:
    """The values in that type, or None if they do not come back from it as they were."""
    if values.type == type:
        return values
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    try:
        stored = values.cast(type)
        back = stored.cast(values.type)
    except pa.ArrowException:
        return None
    # NaN does not equal itself, but its text does.
    return stored if back.equals(values) or repr(back.to_pylist()) == repr(values.to_pylist()) else None
