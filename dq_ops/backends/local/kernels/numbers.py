"""Kernels that compare, calculate and convert. Each gets the expression, and then the values of its operands."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import (
    TEXT,
    NoKernelError,
    arrow_type,
    conformed,
    largest_size,
    missing_as,
    scaled,
    to_numpy,
    unscaled,
)
from dq_ops.sql.expr import Expr
from dq_ops.sql.primitives import Op

Kernels = dict[Op, Callable[..., pa.Array]]
EXACT_IN_A_DOUBLE = 2**53
MOST_EXACT_POWER = 22  # of ten, in a double
MOST_PLAIN_DECIMALS = 6  # with more, Arrow prints an exponent


def _compare(function: Callable[[Any, Any], pa.Array], expr: Expr, left: Any, right: Any) -> pa.Array:
    """The operands have one type, but for a bound, which fits the type of the value."""
    if pa.types.is_floating(left.type) or pa.types.is_floating(right.type):
        type = left.type if left.type == right.type else pa.float64()
    else:
        type = left.type
    return function(conformed(left, type), conformed(right, type))


@lru_cache(maxsize=1024)
def _members(expr: Expr) -> pa.Array:
    return without_negative_zero(pa.array(expr.detail, arrow_type(expr.args[0].type)))


def without_negative_zero(values: pa.Array) -> pa.Array:
    """Arrow's hash tables tell it from zero."""
    if pa.types.is_floating(values.type):
        return pc.add(values, pa.scalar(0, values.type))
    return values


def _is_in(expr: Expr, values: pa.Array) -> pa.Array:
    return missing_as(pc.is_in(without_negative_zero(values), _members(expr)), values)


def _calculate(function: Callable[..., pa.Array], expr: Expr, *operands: Any) -> pa.Array:
    type = arrow_type(expr.type)
    return function(*(conformed(operand, type) for operand in operands))


def _calculate_exactly(function: Callable[..., pa.Array], expr: Expr, *operands: Any) -> pa.Array:
    if all(pa.types.is_integer(operand.type) for operand in operands):
        return function(*operands)
    # In no more digits than each has, since Arrow refuses a result that could have over 38.
    types = [pa.decimal128(arg.type.digits, arg.type.scale) for arg in expr.args]
    return function(*map(conformed, operands, types))


def _divide(expr: Expr, left: Any, right: Any) -> pa.Array:
    if expr.type.kind != "float":
        raise NoKernelError
    return _calculate(pc.divide_checked, expr, left, right)


def _remainder(expr: Expr, left: Any, right: Any) -> pa.Array:
    if left.type != right.type:
        raise NoKernelError
    if pa.types.is_decimal(left.type):
        divisors = unscaled(right)
        digits = np.fmod(unscaled(left), np.where(divisors, divisors, 1))
        return missing_as(scaled(digits, left.type), left, right)
    with np.errstate(invalid="ignore"):  # of infinity it is NaN
        remainders = np.fmod(to_numpy(left), to_numpy(right, 1))
    return missing_as(pa.array(remainders), left, right)


def _floor_divide(expr: Expr, values: Any, unit: Any) -> pa.Array:
    if values.type != pa.int64() or unit.type != pa.int64():
        raise NoKernelError
    return missing_as(pa.array(to_numpy(values) // to_numpy(unit, 1)), values, unit)


def nan_to_null(expr: Expr, values: pa.Array) -> pa.Array:
    is_nan = pc.is_nan(values)
    return pc.if_else(is_nan, pa.scalar(None, values.type), values) if is_nan.true_count else values


def decimals_as_doubles(decimals: pa.Array) -> pa.Array:
    """One division of two exact doubles gives the nearest double."""
    scale = decimals.type.scale
    if scale > MOST_EXACT_POWER or float(largest_size(decimals)) * 10**scale >= EXACT_IN_A_DOUBLE:
        return conformed(decimals, pa.float64())
    return missing_as(pa.array(unscaled(decimals) / 10.0**scale), decimals)


def _is_printed_plainly(type: pa.DataType) -> bool:
    return bool(pa.types.is_decimal(type) and type.scale <= MOST_PLAIN_DECIMALS and type.scale < type.precision)


def _cast(expr: Expr, values: pa.Array) -> pa.Array:
    source = values.type
    target = arrow_type(expr.type)
    if target == TEXT:
        if source in (pa.int64(), pa.bool_(), TEXT) or _is_printed_plainly(source):
            return values.cast(TEXT)
    elif target == pa.float64():
        if pa.types.is_decimal(source):
            return decimals_as_doubles(values)
        if source != TEXT:
            return values.cast(target, safe=False)  # a large integer is rounded to the nearest
    elif target == pa.int64() and source != TEXT:
        return values.cast(target)
    elif expr.type.exact and expr.args[0].type.exact:
        return conformed(values, target)
    raise NoKernelError


NUMBERS: Kernels = {
    "=": partial(_compare, pc.equal),
    "!=": partial(_compare, pc.not_equal),
    "<": partial(_compare, pc.less),
    "<=": partial(_compare, pc.less_equal),
    ">": partial(_compare, pc.greater),
    ">=": partial(_compare, pc.greater_equal),
    "in": _is_in,
    "+": partial(_calculate, pc.add_checked),
    "-": partial(_calculate, pc.subtract_checked),
    "*": partial(_calculate, pc.multiply_checked),
    "/": _divide,
    "exact+": partial(_calculate_exactly, pc.add_checked),
    "exact-": partial(_calculate_exactly, pc.subtract_checked),
    "exact*": partial(_calculate_exactly, pc.multiply_checked),
    "%": _remainder,
    "exact%": _remainder,
    "float%": _remainder,
    "floor_divide": _floor_divide,
    "float_floor": partial(_calculate, pc.floor),
    "abs": partial(_calculate, pc.abs_checked),
    "sqrt": partial(_calculate, pc.sqrt_checked),
    "ln": partial(_calculate, pc.ln_checked),
    "nan_to_null": nan_to_null,
    "cast": _cast,
}
