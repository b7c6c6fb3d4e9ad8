"""Aggregates that agree on every engine. All ignore NULL."""

from dq_ops.model.errors import RuleError
from dq_ops.model.values import Numeric
from dq_ops.sql.expr import TRUE, Expr, all_of, any_of, case
from dq_ops.sql.operators import cast, is_finite
from dq_ops.sql.types import DOUBLE, INTEGER, MOST_DIGITS, decimal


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


def statistic(name: str, *values: Expr) -> Expr:
    """var_samp, var_pop or corr. NULL if a value is infinite, and free of rounding noise on a constant."""
    reals = [cast(value, DOUBLE) for value in values]
    complete = all_of(map(is_finite, reals))
    usable = [real.only(complete).shared() for real in reals]
    result = Expr(name, DOUBLE, *usable)
    infinite = count_if(any_of(~is_finite(real) for real in reals)) > 0
    varies = all_of(least(value) < greatest(value) for value in usable)
    return case((infinite, None), (varies, result), otherwise=None if name == "corr" else result * 0)


def deviation(value: Expr, population: bool = False) -> Expr:
    return Expr("sqrt", DOUBLE, statistic("var_pop" if population else "var_samp", value))


def quantile(value: Expr, q: Numeric = 0.5, approx: bool = False) -> Expr:
    if isinstance(q, str) or not 0 <= q <= 1:
        raise RuleError("a quantile is between 0 and 1")
    return Expr("nan_to_null", DOUBLE, Expr("approx_quantile" if approx else "quantile", DOUBLE, value, q))
