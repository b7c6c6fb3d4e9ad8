"""A user's Python function as an expression. Each engine finds its own way to call it."""

import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from dq_ops.model.errors import RuleError
from dq_ops.sql import times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of
from dq_ops.sql.operators import cast, floor_to
from dq_ops.sql.python_verdicts import verdicts
from dq_ops.sql.types import INTEGER, TEXT

DECIMAL = pa.decimal128(38, 18)
"""One type for all, since not every engine knows a column's scale."""


@dataclass(frozen=True)
class Call:
    name: str
    function: Callable[..., Any]
    types: tuple[pa.DataType, ...]
    """Of the arrays that the function gets."""

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        """Stored states know it by this, so they are not used once the function has been edited."""
        try:
            source = inspect.getsource(self.function)
        except (OSError, TypeError):
            source = ""
        return f"{self.name}({', '.join(map(str, self.types))}) {hashlib.sha256(source.encode()).hexdigest()}"

    def verdicts(self, wanted: pa.Array, *columns: pa.Array) -> pa.Array:
        return verdicts(self.function, self.types, wanted, columns)


def call(name: str, function: Callable[..., Any], columns: Sequence[Column]) -> Expr:
    """The verdict on each row. It is NULL where the row is not selected, or a value is missing or unreadable."""
    values, types = zip(*map(_argument, columns), strict=True)
    table = columns[0].table
    wanted = table.in_suite & table.selected & all_of(value.is_present() for value in values)
    return Expr("python", TEXT, wanted, *values, detail=Call(name, function, types)).shared()


def _argument(column: Column) -> tuple[Expr, pa.DataType]:
    """The value as text, bytes, a boolean, an integer or a double, which every engine can hand over; and its type."""
    match _kind(column):
        case "text" | "json":
            return column.text, pa.string()
        case "binary":
            return column.value, pa.binary()
        case "boolean":
            return column.boolean, pa.bool_()
        case "integer":
            return _integer(column), pa.int64()
        case "number" | "float":
            return column.real, pa.float64()
        case "decimal":
            return column.text, DECIMAL
        case "date":
            return _ticks(times.date_of(column.moment, column.table.zone)), pa.date32()
        case "timestamp":
            return _ticks(column.instant), pa.timestamp("us", column.table.zone)
        case "time":
            return _ticks(column.value), pa.time64("us")
        case "duration":
            return _ticks(column.value), pa.duration("us")
    raise RuleError(
        f"{column.name} holds {column.type.kind} values; give a rule in Python their parts, as in a.b or a[*]"
    )


def _kind(column: Column) -> str:
    if column.declared:
        return column.declared.type
    if column.type.kind == "integer" and column.type.digits > INTEGER.digits:
        return "decimal"
    return column.type.kind


def _integer(column: Column) -> Expr:
    number = column.number
    if number.type == INTEGER:
        return number
    fits = (number >= -(2**63)) & (number < 2**63) & (number % 1).eq(0)
    return cast(number.only(fits), INTEGER).shared()


def _ticks(time: Expr) -> Expr:
    return floor_to(time, 1) if time.type.scale else time.retyped(INTEGER)
