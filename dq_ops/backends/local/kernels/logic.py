"""Conditions and choices. What no row needs is never worked out, so odd values cost only the batches that have some."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from dq_ops.backends.local.kernels.arrays import arrow_type, conformed
from dq_ops.backends.local.kernels.vector import ALWAYS, NEVER, Vector, applied
from dq_ops.sql.expr import Expr
from dq_ops.sql.primitives import Op

if TYPE_CHECKING:
    from dq_ops.backends.local.kernels.batch import Batch


def both(left: Vector, right: Vector) -> Vector:
    if left is ALWAYS or right is NEVER:
        return right
    if right is ALWAYS or left is NEVER:
        return left
    return applied(pc.and_kleene, [left, right])


def either(left: Vector, right: Vector) -> Vector:
    if left is NEVER or right is ALWAYS:
        return right
    if right is NEVER or left is ALWAYS:
        return left
    return applied(pc.or_kleene, [left, right])


def negated(condition: Vector) -> Vector:
    if condition is ALWAYS or condition is NEVER:
        return NEVER if condition is ALWAYS else ALWAYS
    return applied(pc.invert, [condition])


def is_true(condition: Vector) -> Vector:
    if not condition.values.null_count:
        return condition
    return applied(lambda values: pc.and_kleene(values, values.is_valid()), [condition])


def is_null(vector: Vector) -> Vector:
    return applied(pc.is_null, [vector]) if vector.values.null_count else NEVER


def _chosen(holds: Vector, value: Vector, otherwise: Vector, type: pa.DataType) -> Vector:
    if otherwise.is_null and value.values.type == type and either(holds, is_null(value)) is ALWAYS:
        return value  # it would lose no value, so it need not be copied

    def choose(holds: Any, value: Any, otherwise: Any) -> pa.Array:
        return pc.if_else(holds, conformed(value, type), conformed(otherwise, type))

    return applied(choose, [holds, value, otherwise])


def _connected(connect: Callable[[Vector, Vector], Vector], decisive: Vector, batch: "Batch", expr: Expr) -> Vector:
    result = negated(decisive)
    for condition in expr.args:
        result = connect(result, batch.value(condition))
        if result is decisive:
            break
    return result


def _case(batch: "Batch", expr: Expr) -> Vector:
    type = arrow_type(expr.type)
    last = expr.args[-1]
    branches = []
    undecided = ALWAYS
    for when, then in zip(expr.args[::2], expr.args[1::2], strict=False):
        holds = both(undecided, is_true(batch.value(when)))
        if holds is NEVER:
            continue
        undecided = both(undecided, negated(holds))
        if undecided is NEVER:
            last = then
            break
        branches.append((holds, batch.value(then)))

    result = batch.value(last)
    for holds, value in reversed(branches):
        result = _chosen(holds, value, result, type)
    return result


def _coalesce(batch: "Batch", expr: Expr) -> Vector:
    type = arrow_type(expr.type)
    result = batch.value(expr.args[0])
    for alternative in expr.args[1:]:
        missing = is_null(result)
        if missing is NEVER:
            break
        value = batch.value(alternative)
        if missing is ALWAYS:
            result = value
        elif not value.is_null:
            result = _chosen(missing, value, result, type)
    return result


def _itself(batch: "Batch", expr: Expr) -> Vector:
    return batch.value(expr.args[0])


LOGIC: dict[Op, Callable[["Batch", Expr], Vector]] = {
    "and": partial(_connected, both, NEVER),
    "or": partial(_connected, either, ALWAYS),
    "not": lambda batch, expr: negated(_itself(batch, expr)),
    "is_null": lambda batch, expr: is_null(_itself(batch, expr)),
    "is_true": lambda batch, expr: is_true(_itself(batch, expr)),
    "case": _case,
    "coalesce": _coalesce,
    "same": _itself,
    "shared": _itself,
    "widen": _itself,  # Arrow widens the result of arithmetic by itself
}
