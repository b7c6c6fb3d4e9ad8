"""Rules on several values of one row."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import GivenParam, OrParam
from dq_ops.model.values import Duration, show
from dq_ops.rules.base import Outcome, register
from dq_ops.rules.row import RowRule, RowTest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, any_of, lit, parts_of
from dq_ops.sql.table import Table

INEXACT = "these numbers are floating point, in which 3 * 7.1 is not 21.3, so round both sides of ="
ROUNDED_OR_DEFAULTED = re.compile(r"\b(round|coalesce)\s*\(", re.IGNORECASE)
OP_NAMES = {"=": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
Operator = Annotated[
    Literal["=", "!=", "<", "<=", ">", ">="], BeforeValidator(lambda op: {"==": "=", "<>": "!="}.get(str(op), op))
]
Offset = Parsed[Annotated[Duration | None, OrParam], timedelta | str | GivenParam | None]


@register("compare")
class Compare(RowRule):
    """The column compares with `other` as `op` says.

    Example: {rule: compare, column: shipped, op: ">=", other: ordered}
    """

    default_dimension = "consistency"
    naming = ("op_name", "other")

    op: Operator
    other: str
    """A column."""

    @property
    def op_name(self) -> str:
        return OP_NAMES[self.op]

    @property
    def checked_columns(self) -> list[str]:
        return [*self.columns, self.other]

    def good(self, column: Column, other: Column) -> Expr:
        return column.compare(self.op, other)

    def requirement(self) -> str:
        return f"{''.join(self.columns)} {self.op} {self.other}"


def _equates_float_arithmetic(condition: Expr) -> bool:
    sides = [side for part in parts_of([condition]) if part.op == "=" for side in part.args]
    return any(part.op in ("+", "-", "*", "/") and part.type.kind == "float" for part in parts_of(sides))


@register("expression")
class Expression(RowRule):
    """An SQL condition holds. It may use aggregates, which are over the selected rows of the table or the group.

    Where it gives NULL, the row is passed over if a column that it names is missing, and fails otherwise.

    Example: {rule: expression, sql: quantity * price = total}
    """

    default_dimension = "consistency"
    column_range = (0, 0)
    naming = ("sql",)

    sql: str
    """The condition, in [our SQL](sql.md)."""

    def test(self, table: Table) -> RowTest:
        compiled = table.sql(self.sql)
        holds = compiled.result.value.shared()
        fault = compiled.result.fault.shared()
        excused = holds.is_null() & any_of(column.missing for column in compiled.named) & ~fault
        return self.verdict(table, ~excused, holds & ~fault, compiled.named)

    def evaluate(self, table: Table) -> Outcome:
        outcome = super().evaluate(table)
        may_need_rounding = outcome.failed and not ROUNDED_OR_DEFAULTED.search(self.sql)
        if may_need_rounding and _equates_float_arithmetic(self.test(table).failing):
            return replace(outcome, message=f"{outcome.message}; {INEXACT}")
        return outcome

    def requirement(self) -> str:
        return f"{' '.join(self.sql.split()):.200}"


@register("time_window")
class TimeWindow(RowRule):
    """The time lies between two offsets from another column, or from now.

    Example: {rule: time_window, column: shipped, relative_to: ordered, start: 0d, end: 5d}
    """

    default_dimension = "timeliness"
    naming = ("relative_to",)

    start: Offset = default(None)
    """Inclusive, and may be negative. Open if omitted."""
    end: Offset = default(None)
    """Inclusive, and may be negative. Open if omitted."""
    relative_to: str = "now"
    """A column, or `now`."""

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not self._offsets():
            raise ValueError("time_window needs `start` or `end`")
        if isinstance(self.start, timedelta) and isinstance(self.end, timedelta) and self.start > self.end:
            raise ValueError("`start` is after `end`; an offset into the past is negative, as in -2d")
        return self

    def _offsets(self) -> list[tuple[str, timedelta]]:
        return [(op, offset) for op, offset in ((">=", self.start), ("<=", self.end)) if offset is not None]

    @property
    def checked_columns(self) -> list[str]:
        return [*self.columns, *([] if self.relative_to == "now" else [self.relative_to])]

    def good(self, column: Column, anchor: Column | None = None) -> Expr:
        gap = column.instant - (lit(column.table.context.now) if anchor is None else anchor.instant)
        return all_of(gap >= offset if op == ">=" else gap <= offset for op, offset in self._offsets())

    def requirement(self) -> str:
        offsets = " and ".join(f"{op} {show(offset)}" for op, offset in self._offsets())
        return f"time since {self.relative_to} {offsets}"
