"""An engine's values as the Arrow columns of a state."""

import hashlib
import json
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dq_ops.incremental.merging import cannot_merge
from dq_ops.incremental.names import spelled
from dq_ops.sql.expr import Expr
from dq_ops.sql.types import FLOAT32, INTEGER, MOST_DIGITS, Type, decimal, decode

HASH = Type("binary", digits=16)
"""Stands for a sensitive value. It can be told from another, and nothing more."""
UNSCALED = decimal(MOST_DIGITS, 12)  # for PostgreSQL's numeric, which has no fixed scale
ARROW_TYPES = {"text": pa.string(), "null": pa.string(), "boolean": pa.bool_(), "binary": pa.binary()}


def held(type: Type) -> Type:
    return UNSCALED if type.digits > MOST_DIGITS else type


def arrow_type(type: Type) -> pa.DataType:
    """Times are integers, as they are in expressions."""
    type = held(type)
    if type.nested or type.kind in ("json", "other"):
        raise cannot_merge(f"a state cannot hold {type.kind} values")
    if type.kind == "float":
        return pa.float32() if type == FLOAT32 else pa.float64()
    if type.scale or (type.exact and type.digits > INTEGER.digits):
        return pa.decimal128(MOST_DIGITS, type.scale)
    return ARROW_TYPES.get(type.kind, pa.int64())


def alike(values: Sequence[Any], type: Type) -> Sequence[Any]:
    """Drivers give these in ways of their own, which would hash differently."""
    return [decode(value, type) for value in values] if type == FLOAT32 or type.kind == "binary" else values


def to_column(values: Sequence[Any], type: Type) -> pa.Array:
    """Nothing is rounded, except to a double."""
    if type == HASH:
        texts = (None if value is None else spelled(value).encode() for value in values)
        return pa.array([text and hashlib.sha256(text).digest()[: HASH.digits] for text in texts], pa.binary())
    target = arrow_type(type)
    try:
        if pa.types.is_decimal(target):
            return pa.array([None if value is None else Decimal(str(value)) for value in values], target)
        is_integer = target == pa.int64()
        converted = values
        if is_integer or pa.types.is_floating(target):
            convert = int if is_integer else float
            converted = [None if value is None else convert(value) for value in values]
        column = pa.array(converted, target)
        may_be_rounded = is_integer or type == FLOAT32
        if not may_be_rounded or alike(column.to_pylist(), type) == list(values):
            return column
    except (pa.ArrowException, OverflowError, TypeError, ValueError):  # its text quotes the value
        pass
    raise cannot_merge(f"some partition has values that do not fit this one's type, {type.kind}")


def conformed_key(column: pa.ChunkedArray, key: Expr, type: Type) -> pa.ChunkedArray:
    """A struct or a map is stored as JSON. Each engine writes that in its own way, and a state may hold it unsorted."""
    if key.op != "sorted_json" or type == HASH:
        return conformed(column, type)
    parsed = (json.loads(text or "null", parse_float=_Digits) for text in column.to_pylist())
    return pa.array([None if value is None else _sorted_json(value) for value in parsed], pa.string())


class _Digits(str):
    """A number in JSON, which must not be rounded."""


def _sorted_json(value: Any) -> str:
    if isinstance(value, dict):
        members = (f"{_sorted_json(name)}:{_sorted_json(value[name])}" for name in sorted(value))
        return "{" + ",".join(members) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_sorted_json, value)) + "]"
    return value if isinstance(value, _Digits) else json.dumps(value, ensure_ascii=False)


def conformed(column: pa.ChunkedArray, type: Type) -> pa.ChunkedArray:
    """A stored column in the type that this run's expressions expect."""
    return column if column.type == arrow_type(type) else to_column(column.to_pylist(), type)
