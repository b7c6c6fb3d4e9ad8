"""Kernels that read stored values, or text, in the form that expressions use."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.arrow import INSTANT, WALL_CLOCK
from dq_ops.backends.local.kernels.arrays import (
    NoKernelError,
    arrow_type,
    largest_size,
    missing_as,
    scaled,
    to_numpy,
)
from dq_ops.backends.local.kernels.numbers import MOST_EXACT_POWER, Kernels, nan_to_null
from dq_ops.backends.local.kernels.zones import shifted
from dq_ops.sql.expr import Expr
from dq_ops.sql.types import DAY, DOUBLE, FAR_AWAY

CENTURIES = 1000 * 365 * DAY  # either side of 1970; further off, calendars differ
UNITS = ("year", "quarter", "month", "day", "hour", "minute")
SAFE_DIGITS = 15
"""A double is so near to a number of this many digits that rounding it gives the digits back."""


def _as_stored(expr: Expr, values: pa.Array) -> pa.Array:
    return values


def _read_date(expr: Expr, dates: pa.Array) -> pa.Array:
    return dates.cast(pa.date32()).cast(pa.int32())


def _read_micros(expr: Expr, values: pa.Array) -> pa.Array:
    if getattr(values.type, "unit", None) != "us":
        raise NoKernelError
    return values.cast(pa.int64())


def _read_timestamp(expr: Expr, timestamps: pa.Array) -> pa.Array:
    if expr.type.scale and timestamps.type.unit == "ns":
        nanos = to_numpy(timestamps.cast(pa.int64()))
        return missing_as(scaled(nanos, arrow_type(expr.type)), timestamps)
    micros = _read_micros(expr, timestamps)
    if largest_size(micros) >= FAR_AWAY:  # it may stand for infinity
        raise NoKernelError
    return micros


def _parsed(texts: pa.Array, type: pa.DataType) -> pa.Array:
    try:
        return texts.cast(type)
    except pa.ArrowInvalid:  # we allow spaces around a value, and Arrow does not
        return pc.utf8_trim(texts, " ").cast(type)


def _parse_number(expr: Expr, texts: pa.Array) -> pa.Array:
    doubles = _parsed(texts, pa.float64())
    if expr.type == DOUBLE:
        return doubles
    if not expr.type.exact:
        raise NoKernelError
    scale = expr.type.scale
    most_digits = min(SAFE_DIGITS, expr.type.digits)
    if scale > MOST_EXACT_POWER or largest_size(doubles) >= 10.0 ** (most_digits - scale):
        return _parsed(texts, pa.decimal128(38, scale))
    # This takes half the time of Arrow's own cast to a decimal.
    digits = np.rint(to_numpy(doubles) * 10.0**scale).astype(np.int64)
    type = arrow_type(expr.type)
    return missing_as(scaled(digits, type) if pa.types.is_decimal(type) else pa.array(digits), texts)


def _parse_time(type: pa.DataType, expr: Expr, texts: pa.Array) -> pa.Array:
    return _parsed(texts, type).cast(pa.int64())


def _extract(expr: Expr, values: pa.Array) -> pa.Array:
    micros = values.cast(pa.int64())
    if expr.detail not in UNITS or largest_size(micros) > CENTURIES:
        raise NoKernelError
    return pc.call_function(expr.detail, [micros.cast(WALL_CLOCK)])


READINGS: Kernels = {
    "read_integer": _as_stored,
    "read_decimal": _as_stored,
    "read_boolean": _as_stored,
    "read_text": _as_stored,
    "read_binary": _as_stored,
    "read_array": _as_stored,
    "read_struct": _as_stored,
    "read_map": _as_stored,
    "read_float": nan_to_null,
    "read_date": _read_date,
    "read_time": _read_micros,
    "read_duration": _read_micros,
    "read_timestamp": _read_timestamp,
    "field": lambda expr, structs: pc.struct_field(structs, [structs.type.get_field_index(expr.detail)]),
    "parse": _parse_number,
    "parse_date": lambda expr, texts: _read_date(expr, _parsed(texts, pa.date32())),
    "parse_wall_clock": partial(_parse_time, WALL_CLOCK),
    "parse_instant": partial(_parse_time, INSTANT),
    "to_instant": shifted,
    "to_wall_clock": shifted,
    "extract": _extract,
    "store_date": lambda expr, days: days.cast(pa.int32()).cast(pa.date32()),
    "store_instant": lambda expr, micros: micros.cast(pa.int64()).cast(INSTANT),
}
