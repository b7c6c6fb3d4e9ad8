"""CAST. The result is NULL where the value cannot be read, or does not fit."""

from dataclasses import replace
from decimal import Decimal

from sqlglot import exp

from dq_ops.model.settings import ColumnType
from dq_ops.sql import times
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr
from dq_ops.sql.operators import cast
from dq_ops.sql.types import DOUBLE, INTEGER
from dq_ops.sql.user.functions import floor, rounded, sign
from dq_ops.sql.user.syntax import unsupported

BITS = {"TINYINT": 8, "SMALLINT": 16, "INT": 32, "BIGINT": 64, "INT128": 128}


def _as_decimal(real: Expr, digits: int, scale: int) -> Expr:
    """By way of an integer, since engines' own casts round a double in different ways."""
    real = cast(real, DOUBLE).shared()
    units = (sign(real) * floor(abs(real) * 10**scale + 0.5)).shared()
    return cast(units.only(abs(units) < 10**digits), INTEGER) * Decimal(1).scaleb(-scale)


def converted(column: Column, to: exp.DataType) -> Expr:
    name = to.this.name
    if bits := BITS.get(name.removeprefix("U")):
        whole = replace(column, declared=ColumnType(type="integer")) if column.is_text else column
        value = rounded(whole.number).shared()
        lowest = 0 if name.startswith("U") else -(2 ** (bits - 1))
        return value.only((value >= lowest) & (value < lowest + 2**bits))
    match name:
        case "DECIMAL":
            sizes = [int(size.name) for size in to.expressions] or [18, 3]
            digits = sizes[0]
            scale = sizes[1] if len(sizes) > 1 else 0
            if not column.number.type.exact and scale <= digits < INTEGER.digits:
                return _as_decimal(column.number, digits, scale)
            value = rounded(column.number, scale).shared()
            return value.only(abs(value) < 10 ** (digits - scale))
        case "DOUBLE" | "FLOAT":
            return column.real
        case "BOOLEAN":
            return column.number.ne(0) if column.type.numeric else column.boolean
        case "DATE":
            return times.date_of(column.moment, column.table.zone)
        case "TIMESTAMP" | "TIMESTAMPNTZ" | "DATETIME" | "TIMESTAMPTZ":
            return column.instant
        case "TIME":
            return column.time_of_day
    raise unsupported(to)
