"""Aggregates that agree on every engine. All ignore NULL."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from dq_ops.model.errors import RuleError
from dq_ops.model.values import Numeric
from dq_ops.sql.expr import TRUE, Expr, all_of, any_of, case
from dq_ops.sql.operators import cast, is_finite
from dq_ops.sql.primitives import Aggregate
from dq_ops.sql.types import DOUBLE, INTEGER, MOST_DIGITS, decimal

HUGE = 1e100
TINY = 1e-100
STEP = 2.0**600


def count_if(condition: Expr = TRUE) -> Expr:
    return Expr("count_rows", INTEGER) if condition is TRUE else Expr("count_if", INTEGER, condition)


def total(value: Expr) -> Expr:
    """The sum, which is exact for integers and decimals however large it grows."""
    if not value.type.exact:
        return Expr("nan_to_null", DOUBLE, Expr("float_sum", DOUBLE, cast(value, DOUBLE)))
    wide = value.type if value.type.digits > MOST_DIGITS else decimal(MOST_DIGITS, value.type.scale)
    return Expr("exact_sum", wide, value)


def total_count(count: Expr) -> Expr:
    """The sum of counts: 0 over no rows."""
    return Expr("sum_counts", INTEGER, count)


def least(value: Expr) -> Expr:
    return Expr("all" if value.type.kind == "boolean" else "min", value.type, value)


def greatest(value: Expr) -> Expr:
    return Expr("any" if value.type.kind == "boolean" else "max", value.type, value)


def is_extreme(real: Expr) -> Expr:
    """Whether a double is finite, but too large or too small to be squared and summed."""
    size = abs(real)
    return ((size > HUGE) & is_finite(real)) | ((size < TINY) & (size > 0))


@dataclass(frozen=True)
class Scaled:
    """Doubles brought into the range where they can be squared. The factor is a power of two, so nothing is rounded."""

    applies: Expr
    """An aggregate: whether this is the scale for the rows' largest value."""
    value: Expr
    factor: float


def scalings(real: Expr) -> list[Scaled]:
    """Exactly one applies, unless there are no values. None raises, whether it applies or not."""
    size = abs(real)
    largest = greatest(size)
    shrunk = case((size < TINY, 0), otherwise=real) * (1 / STEP)  # PostgreSQL raises on an underflow
    return [
        Scaled(largest > HUGE, shrunk.shared(), 1 / STEP),
        Scaled(largest < TINY, (real.only(size < TINY) * STEP).shared(), STEP),
        Scaled((largest >= TINY) & (largest <= HUGE), real.only(size <= HUGE).shared(), 1),
    ]


def _unscaled(size: Expr, factor: float) -> Expr:
    """Divided by the factor: infinity or 0 where no double holds that."""
    divided = Expr("*", DOUBLE, size, 1 / factor)
    if factor > 1:
        return case((size < sys.float_info.min * factor, 0), otherwise=divided)
    if factor < 1:
        return case((size > sys.float_info.max * factor, math.inf), otherwise=divided)
    return size


def _at_any_scale(name: Aggregate, reals: Sequence[Expr], root: bool) -> Expr:
    branches = []
    for scaled in product(*map(scalings, reals)):
        result = Expr(name, DOUBLE, *(each.value for each in scaled))
        if root:
            result = _unscaled(Expr("sqrt", DOUBLE, result), scaled[0].factor)
        elif name != "corr":
            result = _unscaled(_unscaled(result, scaled[0].factor), scaled[0].factor)
        branches.append((all_of(each.applies for each in scaled), result))
    return case(*branches)


def _spread(name: Aggregate, values: Sequence[Expr], extremes: bool, root: bool = False) -> Expr:
    reals = [cast(value, DOUBLE) for value in values]
    complete = all_of(map(is_finite, reals))
    usable = [real.only(complete).shared() for real in reals]
    infinite = count_if(any_of(~is_finite(real) for real in reals)) > 0
    varies = all_of(least(value) < greatest(value) for value in usable)
    if extremes:
        result = _at_any_scale(name, usable, root)
        of_constant = Expr(name, DOUBLE, usable[0] * 0)
    else:
        result = Expr(name, DOUBLE, *usable)
        of_constant = result * 0
    return case((infinite, None), (varies, result), otherwise=None if name == "corr" else of_constant)


def statistic(name: Aggregate, *values: Expr, extremes: bool = False) -> Expr:
    """var_samp, var_pop or corr. NULL if a value is infinite, and free of rounding noise on a constant.

    `extremes` is whether a column `has_extremes`, which takes several times the work.
    """
    return _spread(name, values, extremes)


def deviation(value: Expr, population: bool = False, extremes: bool = False) -> Expr:
    name: Aggregate = "var_pop" if population else "var_samp"
    if extremes:  # a double may hold the deviation, though not the variance
        return _spread(name, [value], extremes, root=True)
    return Expr("sqrt", DOUBLE, statistic(name, value))


def quantile(value: Expr, q: Numeric = 0.5, approx: bool = False) -> Expr:
    if isinstance(q, str) or not 0 <= q <= 1:
        raise RuleError("a quantile is between 0 and 1")
    return Expr("nan_to_null", DOUBLE, Expr("approx_quantile" if approx else "quantile", DOUBLE, value, q))
