"""Some rows, and the values of expressions in them."""

from collections.abc import Mapping
from functools import lru_cache, partial
from typing import get_args

import pyarrow as pa

from dq_ops.backends.local.kernels.arrays import TEXT, NoKernelError, arrow_type, conformed
from dq_ops.backends.local.kernels.logic import LOGIC
from dq_ops.backends.local.kernels.matching import matches
from dq_ops.backends.local.kernels.numbers import NUMBERS, decimals_as_doubles
from dq_ops.backends.local.kernels.python import python_verdicts
from dq_ops.backends.local.kernels.readings import READINGS
from dq_ops.backends.local.kernels.texts import TEXTS
from dq_ops.backends.local.kernels.vector import Vector, applied
from dq_ops.sql import primitives
from dq_ops.sql.expr import Expr
from dq_ops.sql.primitives import Op
from dq_ops.sql.types import DOUBLE

KERNELS = NUMBERS | READINGS | TEXTS
NULL_OF_NULL: frozenset[Op] = frozenset(
    [*KERNELS, *get_args(primitives.Numbers), *get_args(primitives.Texts), *get_args(primitives.Times)]
)
"""These are NULL wherever an operand is. So on nothing but NULL, even those that have no kernel have an answer."""
STORED: frozenset[Op] = frozenset(["field", "read_array", "read_struct", "read_map", "store_date", "store_instant"])
"""These give values in the types that they are stored in."""
SLOW_ON_TEXT: frozenset[Op] = frozenset([*TEXTS, "matches", "in", "parse"]) - {"length"}


@lru_cache(maxsize=4096)
def _literal(expr: Expr) -> Vector:
    value = float(expr.detail) if expr.type.kind == "float" and expr.detail is not None else expr.detail
    constant = Vector.constant(value, arrow_type(expr.type))
    return Vector.of(constant.values) if expr.type.kind == "boolean" else constant


def _wide_decimal_in(expr: Expr) -> Expr | None:
    """A wide decimal becomes a double by way of its text, which a kernel has no need of."""
    if expr.op != "cast" or expr.type != DOUBLE:
        return None
    (text,) = expr.args
    return text.args[0] if text.op == "cast" and text.type.kind == "text" and text.args[0].type.scale else None


class Batch:
    """It has at least one row. Each expression is worked out once, and only when it is asked for."""

    size: int

    def __init__(self, size: int, given: Mapping[Expr, Vector]) -> None:
        self.size = size
        self.known = dict(given)

    def value(self, expr: Expr) -> Vector:
        if expr not in self.known:
            self.known[expr] = self._worked_out(expr)
        return self.known[expr]

    def _worked_out(self, expr: Expr) -> Vector:
        if expr.op == "literal":
            return _literal(expr)
        if expr.op == "output":  # of a grouping, whose keys and aggregates these rows either are or have
            return self.value(expr.detail)
        if expr.op in LOGIC:
            return self._in_its_type(expr, LOGIC[expr.op](self, expr))
        if expr.op == "python":  # by row, since a dictionary may hold values that no row has
            return Vector.of(python_verdicts(expr.detail, *(self.value(arg).rows(self.size) for arg in expr.args)))
        if decimal := _wide_decimal_in(expr):
            return applied(decimals_as_doubles, [self.value(decimal)])
        if expr.op not in NULL_OF_NULL:
            raise NoKernelError

        operands = [self.value(arg) for arg in expr.args if arg.op != "pattern"]
        if expr.op not in STORED and any(operand.is_null for operand in operands):
            return Vector.constant(None, arrow_type(expr.type))
        if expr.op in SLOW_ON_TEXT and operands[0].values.type == TEXT:
            operands[0].encode_repeats()
        if expr.op == "matches" and expr.args[1].op == "pattern":
            return matches(operands[0], *expr.args[1].detail)
        if expr.op not in KERNELS:
            raise NoKernelError
        return self._in_its_type(expr, applied(partial(KERNELS[expr.op], expr), operands))

    def _in_its_type(self, expr: Expr, vector: Vector) -> Vector:
        if expr.op in STORED or (expr.op == "shared" and expr.args[0].op in STORED):
            return vector
        type = arrow_type(expr.type)
        if vector.values.type == type:
            return vector
        return applied(lambda values: _converted(values, type), [vector])


def _converted(values: pa.Array, type: pa.DataType) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return conformed(values, type)
