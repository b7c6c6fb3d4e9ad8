"""One type for a column that the files of a folder store in several."""

import pyarrow as pa
from pyarrow import types as is_

from dq_ops.backends.arrow import converted, decimal_type, is_list, portable_type

UNITS = ["s", "ms", "us", "ns"]
WIDEST = {"text": pa.large_string(), "binary": pa.large_binary(), "date": pa.date32()}
MOST_DIGITS = 76


class NoCommonTypeError(Exception):
    """In any one type, some value would mean something else than it does in its own file."""


def common_type(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    """A checked cast to it either keeps a value or raises."""
    if one == other or is_.is_null(other):
        return one
    if is_.is_null(one):
        return other
    if is_.is_dictionary(one):
        return common_type(one.value_type, other)
    if is_.is_dictionary(other):
        return common_type(one, other.value_type)
    if is_.is_nested(one):
        return _common_nested(one, other)
    ours = portable_type(one)
    theirs = portable_type(other)
    if ours.numeric and theirs.numeric:
        return _common_number(one, other)
    if ours.kind != theirs.kind or ours.zoned != theirs.zoned:
        raise NoCommonTypeError
    if ours.kind in WIDEST:
        return WIDEST[ours.kind]
    if ours.kind not in ("timestamp", "duration", "time"):
        raise NoCommonTypeError
    finer = max(one, other, key=lambda type: UNITS.index(type.unit))
    if ours.zoned and one.tz != other.tz:
        return pa.timestamp(finer.unit, "UTC")
    return finer


def widened(values: pa.Array, type: pa.DataType) -> pa.Array:
    """The same values in a wider type. Arrow's own cast of a struct loses the items of any list of nulls in it."""
    if values.type == type:
        return values
    if is_.is_struct(values.type) and is_.is_struct(type):
        held = dict(zip(values.type.names, values.flatten(), strict=True))
        absent = pa.nulls(len(values))
        fields = [widened(held.get(field.name, absent), field.type) for field in type]
        return pa.StructArray.from_arrays(fields, fields=list(type), mask=values.is_null())
    if is_.is_list(values.type) and is_.is_list(type):
        offsets = pa.concat_arrays([values.offsets])  # a slice cannot go with a mask
        return pa.ListArray.from_arrays(offsets, widened(values.values, type.value_type), mask=values.is_null())
    return converted(values, type)


def _common_nested(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if is_.is_struct(one) and is_.is_struct(other):
        fields = {field.name: field.type for field in one}
        for field in other:
            fields[field.name] = common_type(fields.get(field.name, pa.null()), field.type)
        return pa.struct(fields)
    if is_.is_map(one) and is_.is_map(other):
        return pa.map_(common_type(one.key_type, other.key_type), common_type(one.item_type, other.item_type))
    if is_list(one) and is_list(other):
        return pa.list_(common_type(one.value_type, other.value_type))
    raise NoCommonTypeError


def _common_number(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    both = (one, other)
    if any(map(is_.is_floating, both)):
        # A float's 0.1 is not a double's, and a decimal's is neither's.
        if any(map(is_.is_integer, both)):
            return next(filter(is_.is_floating, both))
        raise NoCommonTypeError
    if all(map(is_.is_integer, both)) and pa.uint64() not in both:
        return pa.int64()
    exact = [portable_type(type) for type in both]
    scale = max(type.scale for type in exact)
    digits = scale + max(type.digits - type.scale for type in exact)
    if digits > MOST_DIGITS:
        raise NoCommonTypeError
    return decimal_type(digits, scale)
