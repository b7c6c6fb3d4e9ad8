"""The one Arrow type that holds each of our types, and the ways between Arrow and NumPy."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.model.errors import RuleError
from dq_ops.sql.types import FLOAT32, INTEGER, MOST_DIGITS, Type

TEXT = pa.large_string()
PLAIN = {"boolean": pa.bool_(), "text": TEXT, "null": TEXT, "binary": pa.large_binary()}


class NoKernelError(Exception):
    """No kernel is sure to give what DuckDB gives for these values."""


GIVING_UP = (NoKernelError, RuleError, pa.ArrowException, ArithmeticError, UnicodeError, RecursionError)


@lru_cache(maxsize=256)
def arrow_type(type: Type) -> pa.DataType:
    if type.kind in PLAIN:
        return PLAIN[type.kind]
    if type.kind == "float":
        return pa.float32() if type == FLOAT32 else pa.float64()
    if type.kind == "integer" and type.digits <= INTEGER.digits:
        return pa.int64()
    if type.exact and type.digits <= MOST_DIGITS:
        return pa.decimal128(type.digits, type.scale)
    if type.kind in ("date", "time", "timestamp", "duration"):
        return pa.decimal128(22, type.scale) if type.scale else pa.int64()
    raise NoKernelError


def conformed(values: Any, type: pa.DataType) -> Any:
    """An array or a scalar in that type. It raises if a value would change."""
    if values.type == type:
        return values
    if pa.types.is_integer(values.type) and pa.types.is_decimal(type):
        values = values.cast(pa.decimal128(20, 0))  # Arrow casts only to a decimal that has room for any integer
    if pa.types.is_floating(type) and pa.types.is_decimal(values.type):
        return values.cast(TEXT).cast(type)  # its direct cast can miss the nearest double
    return values.cast(type)


def to_numpy(values: Any, for_missing: Any = 0) -> Any:
    if isinstance(values, pa.Scalar):
        return values.as_py()
    if values.null_count:
        values = values.fill_null(for_missing)
    return values.to_numpy(zero_copy_only=False)


def missing_as(values: pa.Array, *operands: Any) -> pa.Array:
    """The values, which have no NULL and no offset, with a NULL wherever an operand has one."""
    present = None
    for operand in operands:
        if isinstance(operand, pa.Array) and operand.null_count:
            is_valid = pc.invert(operand.is_null())
            present = is_valid if present is None else pc.and_(present, is_valid)
    if present is None:
        return values
    return pa.Array.from_buffers(values.type, len(values), [present.buffers()[1], *values.buffers()[1:]])


def ends_of(values: pa.Array) -> tuple[Any, Any]:
    """The least value and the greatest. On doubles, NumPy takes a tenth of Arrow's time."""
    if values.type == pa.float64() and len(values) and not values.null_count:
        numbers = values.to_numpy()
        least = float(numbers.min())
        greatest = float(numbers.max())
        if least <= greatest:  # there is no NaN
            return least, greatest
    ends = pc.min_max(values)
    return ends["min"].as_py(), ends["max"].as_py()


def largest_size(numbers: pa.Array) -> Any:
    """The greatest absolute value, or 0."""
    return max(abs(end or 0) for end in ends_of(numbers))


def unscaled(decimals: Any) -> Any:
    """The digits of decimals as 64-bit integers in NumPy, with 0 for NULL."""
    if isinstance(decimals, pa.Scalar):
        decimals = pa.repeat(decimals, 1)
    if decimals.null_count:
        decimals = decimals.fill_null(0)
    words = np.frombuffer(decimals.buffers()[1], np.int64, 2 * len(decimals), 16 * decimals.offset)
    low = words[0::2]
    high = words[1::2]
    if (high != low >> 63).any():
        raise NoKernelError
    return low


def scaled(digits: Any, type: pa.DataType) -> pa.Array:
    """The reverse of `unscaled`. The digits must fit the type."""
    words = np.empty(2 * len(digits), np.int64)
    words[0::2] = digits
    words[1::2] = digits >> 63
    return pa.Array.from_buffers(type, len(digits), [None, pa.py_buffer(words)])


def text_parts(texts: pa.Array) -> tuple[Any, pa.Buffer]:
    """Where each text starts and the last one ends, counted from 0, and their bytes."""
    _, offsets, content = texts.buffers()
    starts = np.frombuffer(offsets, np.int64, len(texts) + 1, 8 * texts.offset)
    first = int(starts[0])
    end = int(starts[-1])
    return starts - first, content.slice(first, end - first) if content else pa.py_buffer(b"")
