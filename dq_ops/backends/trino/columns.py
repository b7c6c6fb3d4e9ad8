"""Trino's types as Arrow's, and back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyarrow import types as is_

from dq_ops.backends.arrow import is_list
from dq_ops.backends.table_names import identifier
from dq_ops.backends.trino.errors import TOO_FINE

AS_STORED = "{0}"
AS_TEXT = "CAST({0} AS VARCHAR)"
SAME = {
    "boolean": pa.bool_(),
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "integer": pa.int32(),
    "bigint": pa.int64(),
    "real": pa.float32(),
    "double": pa.float64(),
    "varchar": pa.string(),
    "varbinary": pa.binary(),
    "date": pa.date32(),
    "interval day to second": pa.duration("us"),
}
READ_AS_TEXT = {
    "char": "rtrim(CAST({0} AS VARCHAR), ' ')",  # its padding is no part of the value
    "json": "json_format({0})",
    **dict.fromkeys(("uuid", "ipaddress", "time with time zone", "interval year to month", "unknown"), AS_TEXT),
}
NAMES = {
    **{type: name for name, type in SAME.items()},
    pa.uint8(): "smallint",
    pa.uint16(): "integer",
    pa.uint32(): "bigint",
    pa.uint64(): "decimal(20, 0)",
    pa.time64("us"): "time(6)",
    **dict.fromkeys((pa.null(), pa.large_string(), pa.string_view()), "varchar"),
    **dict.fromkeys((pa.large_binary(), pa.binary_view()), "varbinary"),
}


class UnknownTypeError(Exception):
    """One side has no type for the other's."""


@dataclass(frozen=True)
class Column:
    name: str
    declared: str
    """Its type in Trino."""
    type: pa.DataType | None
    """None if its values cannot be read, as those of a sketch or a geometry cannot."""
    stored: str
    """Its name in SQL, which goes by position."""
    value: str
    """The SQL for its values in `type`."""


def column_from(described: Mapping[str, Any], stored: str) -> Column:
    readings: list[str] = []
    try:
        type = _arrow_type(described["typeSignature"], readings)
    except UnknownTypeError:
        return Column(described["name"], described["type"], None, stored, stored)
    value = stored
    if set(readings) != {AS_STORED}:
        in_order = iter(readings)
        value = with_leaves(stored, type, lambda leaf, _: next(in_order).format(leaf))
        value = f"CAST({value} AS {type_name(type)})"
    return Column(described["name"], described["type"], type, stored, value)


def _arrow_type(signature: Mapping[str, Any], readings: list[str]) -> pa.DataType:
    """For each type at the ends of its arrays, structs and maps, it adds to `readings` the SQL that reads it."""
    name = signature["rawType"]
    arguments = [argument["value"] for argument in signature["arguments"]]
    if name == "array":
        return pa.list_(_arrow_type(arguments[0], readings))
    if name == "map":
        return pa.map_(_arrow_type(arguments[0], readings), _arrow_type(arguments[1], readings))
    if name == "row":
        fields = []
        for number, field in enumerate(arguments):
            inner = _arrow_type(field["typeSignature"], readings)
            if "fieldName" in field:
                fields.append((field["fieldName"]["name"], inner))
            else:
                fields.append((f"field{number}", inner))
                readings[-1] = f"({readings[-1]})"  # not as stored, so that the cast gives the field its name
        return pa.struct(fields)
    type, reading = _leaf(name, arguments)
    readings.append(reading)
    return type


def _leaf(name: str, sizes: list[int]) -> tuple[pa.DataType, str]:
    if name in SAME:
        return SAME[name], AS_STORED
    if name in READ_AS_TEXT:
        return pa.string(), READ_AS_TEXT[name]
    if name == "decimal":
        return pa.decimal128(*sizes), AS_STORED
    if name == "time":
        type = pa.time64("us")
        most_digits = 6
    elif name in ("timestamp", "timestamp with time zone"):
        type = pa.timestamp("us" if sizes[0] <= 6 else "ns", None if name == "timestamp" else "UTC")
        most_digits = 9
    else:
        raise UnknownTypeError(name)
    if sizes[0] <= most_digits:
        return type, AS_STORED
    coarser = f"CAST({{0}} AS {type_name(type)})"
    return type, f"IF({coarser} <> {{0}}, fail('{TOO_FINE}'), {coarser})"


def type_name(type: pa.DataType) -> str:
    if is_.is_struct(type) and type.num_fields:
        return f"row({', '.join(f'{identifier(field.name)} {type_name(field.type)}' for field in type)})"
    if is_.is_map(type):
        return f"map({type_name(type.key_type)}, {type_name(type.item_type)})"
    if is_list(type):
        return f"array({type_name(type.value_type)})"
    if is_.is_dictionary(type):
        return type_name(type.value_type)
    if is_.is_decimal(type):
        return f"decimal({type.precision}, {type.scale})"
    if is_.is_timestamp(type):
        return f"timestamp({9 if type.unit == 'ns' else 6}){' with time zone' if type.tz else ''}"
    if type not in NAMES:
        raise UnknownTypeError(str(type))
    return NAMES[type]


def with_leaves(value: str, type: pa.DataType, change: Callable[[str, pa.DataType], str], depth: int = 0) -> str:
    """The SQL for a value with each of its leaves changed, in order. Its structs lose the names of their fields."""
    item = f"item{depth}"
    if is_.is_struct(type):
        fields = [with_leaves(f"{value}[{n}]", field.type, change, depth) for n, field in enumerate(type, 1)]
        return f"IF({value} IS NOT NULL, ROW({', '.join(fields)}))"
    if is_.is_map(type):
        key = with_leaves(f"{item}[1]", type.key_type, change, depth + 1)
        held = with_leaves(f"{item}[2]", type.item_type, change, depth + 1)
        return f"map_from_entries(transform(map_entries({value}), {item} -> ROW({key}, {held})))"
    if is_list(type):
        return f"transform({value}, {item} -> {with_leaves(item, type.value_type, change, depth + 1)})"
    return change(value, type)
