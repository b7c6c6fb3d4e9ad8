"""Rules on the value of one cell."""

from datetime import timedelta
from typing import Annotated, Any, Self

from pydantic import Field, StrictBool, model_validator

from dq_ops.model.fields import Parsed, default
from dq_ops.model.formats import TimeFormat
from dq_ops.model.params import GivenParam, OrParam
from dq_ops.model.settings import ColumnType, Keyword, ReadableType
from dq_ops.model.values import BoundOrDuration, Number, Numeric, Ordinal, show, show_all
from dq_ops.rules.base import GivenMembers, Members, Rule, as_tuples, register
from dq_ops.rules.bounds import Range
from dq_ops.rules.groups import is_member
from dq_ops.rules.row import OptionalCount, RowRule
from dq_ops.sql.aggregates import count_if, scalings, statistic, total
from dq_ops.sql.column import Column
from dq_ops.sql.durations import compare_to_duration
from dq_ops.sql.expr import TRUE, Expr, all_of, any_of, case
from dq_ops.sql.operators import is_finite
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.table import Table

HUGE = 1e130  # no selected value is beyond it once scaled, and the others must not overflow
ValueBound = Parsed[Annotated[BoundOrDuration | None, OrParam], Ordinal | timedelta | str | GivenParam | None]


class WithValues(Rule):
    column_range = (1, None)

    values: Parsed[Members, GivenMembers]
    """For several columns, each value is a list. A null is ignored."""

    @property
    def members(self) -> list[tuple[Any, ...]]:
        present = [value for value in self.values if value is not None]
        return [m for m in as_tuples(present, self._column_count) if None not in m]

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if not self.members:
            raise ValueError("`values` holds only nulls, which are ignored; to allow missing values, no rule is needed")
        return self


@register("in_set")
class InSet(WithValues, RowRule):
    """The value is one of `values`.

    Example: {rule: in_set, column: status, values: [open, shipped]}
    """

    def good(self, *columns: Column) -> Expr:
        return is_member(columns, self.members)

    def requirement(self) -> str:
        return f"one of {show_all(self.values)}"


@register("not_in_set")
class NotInSet(WithValues, RowRule):
    """The value is none of `values`.

    Example: {rule: not_in_set, columns: [country, status], values: [[NO, lost], [SE, lost]]}
    """

    def good(self, *columns: Column) -> Expr:
        return ~is_member(columns, self.members)

    def requirement(self) -> str:
        return f"none of {show_all(self.values)}"


def _compare(column: Column, op: Comparison, bound: Ordinal | timedelta) -> Expr:
    if isinstance(bound, timedelta):
        return compare_to_duration(column, op, bound)
    return column.compare(op, bound)


@register("in_range")
class InRange(Range, RowRule):
    """The number, date, time or duration is within bounds.

    Against timestamps, a date is midnight and a time is the time of day. Against a duration such as `5d`, text may read
    `1h30m`, `PT90M`, `01:30:00` or `2 days 01:30:00`.

    Example: {rule: in_range, column: quantity, min: 1, max: 50}
    """

    min: ValueBound = default(None)  # type: ignore[assignment]
    """An inclusive bound."""
    max: ValueBound = default(None)  # type: ignore[assignment]
    """An inclusive bound."""
    gt: ValueBound = default(None)  # type: ignore[assignment]
    """An exclusive bound."""
    lt: ValueBound = default(None)  # type: ignore[assignment]
    """An exclusive bound."""

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not self.limits():
            raise ValueError("in_range needs a bound: `min`, `max`, `gt` or `lt`")
        return self

    def good(self, column: Column) -> Expr:
        return all_of(_compare(column, op, bound) for op, bound in self.limits())

    def requirement(self) -> str:
        return self.limits_text()


@register("length")
class Length(RowRule):
    """The length is within bounds: a text's in code points, or an array's in elements.

    Example: {rule: length, column: country, min: 2, max: 2}
    """

    min: OptionalCount = default(None)
    """An inclusive bound."""
    max: OptionalCount = default(None)
    """An inclusive bound."""

    @model_validator(mode="after")
    def _has_bounds(self) -> Self:
        if not Range(min=self.min, max=self.max).limits():
            raise ValueError("length needs a bound: `min` or `max`")
        return self

    def good(self, column: Column) -> Expr:
        length = column.length.shared()
        return (TRUE if self.min is None else length >= self.min) & (TRUE if self.max is None else length <= self.max)

    def requirement(self) -> str:
        return f"length {Range(min=self.min, max=self.max).limits_text()}"


class WithType(Rule):
    naming = ("type",)

    type: Annotated[ReadableType, Keyword]
    format: TimeFormat | None = None
    """A strptime format that must consume the whole value. By default dates are ISO 8601."""

    @property
    def wanted(self) -> ColumnType:
        return ColumnType(type=self.type, format=self.format)

    @model_validator(mode="after")
    def _format_fits(self) -> Self:
        _ = self.wanted
        return self


@register("parses_as")
class ParsesAs(WithType, RowRule):
    """The value reads as a type.

    Example: {rule: parses_as, column: due, type: date, format: "%d/%m/%Y"}
    """

    def good(self, column: Column) -> Expr:
        return column.reads_as(self.wanted)

    def requirement(self) -> str:
        return f"a readable {self.type}" + (f" like {self.format}" if self.format else "")


def _scaled(table: Table, x: Expr) -> Expr:
    """In a range where squares fit a double. A z-score is the same at any scale."""
    usable = x.only(table.selected & is_finite(x)).shared()
    return case(*((table.of_group(each.applies), each.value) for each in scalings(usable))).shared()


@register("z_score")
class ZScore(RowRule):
    """The number is at most `max` standard deviations from the mean of its table or group.

    Example: {rule: z_score, column: total, max: 3}
    """

    default_dimension = "accuracy"

    max: Parsed[Annotated[Number, Field(gt=0), OrParam], Numeric | GivenParam]
    """How many standard deviations."""
    population: StrictBool = False
    """Divide the variance by n, not n - 1."""

    def good(self, column: Column) -> Expr:
        table, x = column.table, column.centred
        if column.has_extremes:
            x = _scaled(table, x)
        x = case((is_finite(x) & (x > HUGE), HUGE), (is_finite(x) & (x < -HUGE), -HUGE), otherwise=x).shared()
        usable = x.only(table.selected & is_finite(x))
        mean = table.of_group(total(usable) / count_if(usable.is_present()))
        variance = table.of_group(statistic("var_pop" if self.population else "var_samp", usable))
        deviation = Expr("sqrt", variance.type, variance)
        # The slack keeps a value that is exactly at `max` from failing by an engine's last bit.
        within = abs(x - mean) <= deviation * self.max * (1 + 1e-12)
        return is_finite(x) & any_of([within, variance.eq(0), variance.is_null()])

    def requirement(self) -> str:
        return f"within {show(self.max)} standard deviations of the mean"
