"""A driver's Python values as Arrow, and one type for all of a column. No value changes on the way."""

import json
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types as is_

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK, Array, decimal_type, portable_type
from dq_ops.backends.database.relation import TIME, Column
from dq_ops.sql.types import DAY

MIXED = pa.large_string()
"""The type of a batch whose values have none in common. It holds their texts, which serve only to list failing rows."""
AS_THEY_ARE = (str, bytes, int, float, bool, date, timedelta)
NUMBERS = {"integer", "decimal"}


def mixed(values: Iterable[Any]) -> pa.Array:
    texts = _each(lambda value: str(value).encode(errors="replace"), list(values))
    return pa.array(texts, MIXED)


def plain_array(values: Sequence[Any]) -> pa.Array:
    """Of values that can only be text, bytes, floats and integers of 64 bits. It spares a look at each one's class."""
    try:
        array = pa.array(values)
    except (pa.ArrowException, OverflowError):
        return any_array(values)
    return any_array(values) if is_.is_binary(array.type) else array  # Arrow takes text beside bytes for bytes


def any_array(values: Sequence[Any]) -> pa.Array:
    """Arrow alone would cut a datetime to a date, or drop a zone, if the first value had none."""
    classes = set(map(type, values)) - {type(None)}
    try:
        return _array_of(values, classes)
    except (pa.ArrowException, ValueError, TypeError, OverflowError):
        return mixed(values)


def _array_of(values: Sequence[Any], classes: set[type]) -> pa.Array:
    if not classes:
        return pa.nulls(len(values))
    if classes <= {int, Decimal}:
        return _exact_numbers(values, classes)
    if classes == {int, float} or (len(classes) == 1 and classes.issubset(AS_THEY_ARE)):
        return pa.array(values)
    if classes <= {datetime} or classes <= {time}:
        return _times(values, classes)
    if classes <= {bytes, bytearray, memoryview}:
        return pa.array(_each(bytes, values), pa.binary())
    if classes <= {UUID} or all(issubclass(each, str) for each in classes):
        return pa.array(_each(str, values), pa.string())
    if classes & {dict, list}:  # JSON, which the driver has parsed
        return pa.array(_each(json.dumps, values), pa.string())
    return mixed(values)


def _each(change: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    return [None if value is None else change(value) for value in values]


def _exact_numbers(values: Sequence[Any], classes: set[type]) -> pa.Array:
    if classes == {int}:
        try:
            return pa.array(values, pa.int64())
        except OverflowError:
            pass
    numbers = pa.array(_each(Decimal, values) if int in classes else values)
    if not is_.is_decimal(numbers.type) or numbers.null_count != values.count(None):
        return mixed(values)  # NaN or infinity
    return numbers


def _times(values: Sequence[Any], classes: set[type]) -> pa.Array:
    are_zoned = {value.tzinfo is not None for value in values if value is not None}
    if are_zoned == {False}:
        return pa.array(values, TIME if time in classes else WALL_CLOCK)
    if are_zoned == {True} and datetime in classes:
        return pa.array(values, INSTANT)
    return mixed(values)


def common_type(types: Collection[pa.DataType]) -> pa.DataType | None:
    """The one that may hold the values of all these."""
    present = {type for type in types if not is_.is_null(type)}
    kinds = {portable_type(type).kind for type in present}
    if MIXED in present:
        return None
    if len(present) < 2:
        return next(iter(present), pa.null())
    if kinds == {"integer", "float"}:
        return pa.float64()
    if kinds <= NUMBERS and any(map(is_.is_decimal, present)):
        sizes = [portable_type(type) for type in present]
        scale = max(size.scale for size in sizes)
        digits = scale + max(size.digits - size.scale for size in sizes)
        return decimal_type(digits, scale) if digits <= 76 else None
    if len(kinds) > 1:
        return None
    try:
        return pa.unify_schemas([pa.schema({"v": type}) for type in present], promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def fitted(array: Array, type: pa.DataType, column: Column) -> Array | None:
    """The same values in that type, or None if one would change."""
    if array.type == type:
        return array
    if array.null_count == len(array):
        return pa.nulls(len(array), type)
    try:
        return None if array.type == MIXED else _cast(array, type, column)
    except pa.ArrowException:
        return None


def _cast(array: Array, type: pa.DataType, column: Column) -> Array | None:
    stored = portable_type(array.type)
    wanted = portable_type(type)
    match stored.kind, wanted.kind:
        case "text", "time" if column.is_spelled:
            return pc.binary_join_element_wise("1970-01-01T", array, "").cast(WALL_CLOCK).cast(type)
        case "text", "date" | "timestamp" | "decimal" if column.is_spelled:
            return array.cast(type)
        case "integer", "boolean":
            return array.cast(type) if _is_within(array, 0, 1) else None
        case "integer", "decimal":  # Arrow wants room for 19 digits, whatever the values
            return array.cast(pa.decimal128(20, 0)).cast(type)
        case "duration", "time":
            ticks = array.cast(pa.duration("us")).cast(pa.int64())
            return ticks.cast(type) if _is_within(ticks, 0, DAY - 1) else None
        case "float", "float":
            narrow = array.cast(type)
            is_same = pc.or_(pc.equal(narrow.cast(array.type), array), pc.is_nan(array))
            return narrow if pc.all(is_same).as_py() else None
        case ("integer", "float") | ("decimal", "integer"):
            return array.cast(type)
    is_alike = stored.kind == wanted.kind and stored.zoned == wanted.zoned
    return array.cast(type) if is_alike else None


def _is_within(integers: Array, low: int, high: int) -> bool:
    ends = pc.min_max(integers).as_py()
    return bool(low <= ends["min"] and ends["max"] <= high)
