"""Comparison and arithmetic that round nothing, with every conversion spelled out so that no engine picks its own."""

import math
import operator
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from dq_ops.model.errors import RuleError
from dq_ops.sql.expr import Expr, case, constant, lit, null
from dq_ops.sql.primitives import Arithmetic, Comparison, Op
from dq_ops.sql.types import (
    ANY_DECIMAL,
    BOOLEAN,
    DATE,
    DOUBLE,
    DURATION,
    FLOAT32,
    INTEGER,
    MOST_DIGITS,
    NULL,
    TEXT,
    Type,
    decimal,
    to_float32,
)

COMPARISONS: dict[Comparison, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRRORED: dict[Comparison, Comparison] = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
"""With the operands changed over."""
OPPOSITES: dict[Comparison, Comparison] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
EXACT: dict[Arithmetic, Op] = {"+": "exact+", "-": "exact-", "*": "exact*", "%": "exact%"}
SAFE_SCALE = 6  # Spark keeps this many decimals however wide a result is


def apply(left: Expr, op: Comparison | Arithmetic, right: Expr) -> Expr:
    match op:
        case "+" | "-" | "*" | "/" | "%":
            return calculate(left, op, right)
    return compare(left, op, right)


def cast(value: Expr, type: Type) -> Expr:
    """Convert between numeric types."""
    if value.type == type:
        return value
    if value.is_literal and value.detail is None:
        return null(type)
    if value.is_literal and type.kind == "float":
        return constant(to_float32(float(value.detail)) if type == FLOAT32 else float(value.detail), type)
    if type.kind == "float" and value.type.kind == "decimal" and value.type.digits > DOUBLE.digits:
        value = Expr("cast", TEXT, value)  # DuckDB's direct cast of a wide decimal can miss the nearest double
    return Expr("cast", type, value)


def common_type(types: Iterable[Type]) -> Type:
    distinct = list(dict.fromkeys(type for type in types if type != NULL))
    if len(distinct) < 2:
        return distinct[0] if distinct else NULL
    if ANY_DECIMAL in distinct and all(type.exact for type in distinct):
        return ANY_DECIMAL
    if all(type.exact for type in distinct):
        scale = max(type.scale for type in distinct)
        return decimal(min(max(type.digits - type.scale for type in distinct) + scale, MOST_DIGITS), scale)
    if all(type.numeric for type in distinct):
        return DOUBLE
    if len({(type.kind, type.zoned) for type in distinct}) == 1 and not distinct[0].nested:
        return max(distinct, key=lambda type: type.scale)
    raise RuleError(f"cannot combine {distinct[0].kind} with {distinct[1].kind}")


def unify(*values: Expr) -> list[Expr]:
    """The values in one type."""
    type = common_type(value.type for value in values)

    def convert(value: Expr) -> Expr:
        if value.type == NULL:
            return null(type)
        if value.type.kind == type.kind == "integer" and type.digits <= INTEGER.digits:
            return constant(value.detail, type) if value.is_literal else value.retyped(type)
        return cast(value, type)

    return [convert(value) for value in values]


def compare(left: Expr, op: Comparison, right: Expr) -> Expr:
    if any(side.is_literal and side.detail is None for side in (left, right)):
        return null(BOOLEAN)
    if left.is_literal and not right.is_literal:
        return compare(right, MIRRORED[op], left)
    if right.is_literal and left.type.exact and right.type.exact:
        return _compare_to_bound(left, op, Fraction(right.detail))
    if right.is_literal and left.type.kind == "float" and right.type.numeric:
        return Expr(op, BOOLEAN, left, cast(right, left.type))
    near = Expr(op, BOOLEAN, *unify(left, right))
    if {left.type, right.type} != {INTEGER, DOUBLE}:
        return near
    # Beyond 2^53 several integers share one double.
    real = left if left.type == DOUBLE else right
    tied = (abs(real) >= 2**53) & (abs(real) < 2**63)
    return case((tied, Expr(op, BOOLEAN, cast(left, INTEGER), cast(right, INTEGER))), otherwise=near)


def _compare_to_bound(value: Expr, op: Comparison, bound: Fraction) -> Expr:
    """Move the bound onto the grid of the value's type, so that the value itself needs no cast."""
    type = value.type
    steps = bound * 10**value.type.scale
    if abs(steps) >= 10**type.digits or (steps.denominator > 1 and op in ("=", "!=")):
        return lit(COMPARISONS[op](0, bound)).only(value.is_present())
    if steps.denominator > 1:
        op = "<=" if "<" in op else ">"
    return Expr(op, BOOLEAN, value, lit(Decimal(f"{math.floor(steps)}e-{type.scale}")))


def is_finite(value: Expr) -> Expr:
    return abs(value) < math.inf if value.type.kind == "float" else value.is_present()


def calculate(left: Expr, op: Arithmetic, right: Expr) -> Expr:
    """Dividing by zero gives NULL."""
    left, right = (null(INTEGER) if side.type == NULL else side for side in (left, right))
    if not (left.type.numeric and right.type.numeric):
        return _calculate_time(left, op, right)
    type = _exact_result(left.type, op, right.type) or DOUBLE
    if op in "/%":
        right = right.only(right.ne(0))
    if type == DOUBLE:
        result = Expr("float%" if op == "%" else op, DOUBLE, cast(left, DOUBLE), cast(right, DOUBLE))
        return Expr("nan_to_null", DOUBLE, result)
    if op == "%" and left.type.kind == right.type.kind == "integer":
        return Expr(op, type, left, right)
    if op == "%":
        left, right = unify(left, right)  # or DuckDB would fall back on doubles
    return Expr(EXACT[op], type, Expr("widen", left.type, left), Expr("widen", right.type, right))


def _exact_result(left: Type, op: Arithmetic, right: Type) -> Type | None:
    if op == "/" or not (left.exact and right.exact):
        return None
    if ANY_DECIMAL in (left, right):
        return ANY_DECIMAL
    if op == "*":
        digits = left.digits + right.digits + 1
        scale = left.scale + right.scale
    else:
        scale = max(left.scale, right.scale)
        digits = max(left.digits - left.scale, right.digits - right.scale) + scale + (op != "%")
    return decimal(min(digits, MOST_DIGITS), scale) if digits <= MOST_DIGITS or scale <= SAFE_SCALE else None


def _calculate_time(left: Expr, op: Arithmetic, right: Expr) -> Expr:
    scale = max(left.type.scale, right.type.scale)
    match left.type.kind, op, right.type.kind:
        case ("timestamp" | "duration" | "time", "+" | "-", "duration"):
            return Expr(op, Type(left.type.kind, scale=scale, zoned=left.type.zoned), left, right)
        case ("timestamp", "-", "timestamp") | ("time", "-", "time") if left.type.zoned == right.type.zoned:
            return Expr(op, Type("duration", scale=scale), left, right)
        case ("date", "+" | "-", "integer"):
            return Expr(op, DATE, left, right)
        case ("date", "-", "date"):
            return Expr(op, INTEGER, left, right)
        case ("duration", "*", "integer"):
            return Expr(op, DURATION, left, right)
        case ("duration", "+", "timestamp") | ("integer", "+", "date") | ("integer", "*", "duration"):
            return _calculate_time(right, op, left)
    raise RuleError(f"cannot calculate {left.type.kind} {op} {right.type.kind}")


def floor_to(count: Expr, unit: int) -> Expr:
    """How many whole units a temporal value or an integer holds, rounded towards the past."""
    return Expr("floor_divide", INTEGER, count, unit)


def ln(value: Expr) -> Expr:
    """NULL unless the value is positive."""
    return Expr("ln", DOUBLE, cast(value, DOUBLE).only(value > 0))
