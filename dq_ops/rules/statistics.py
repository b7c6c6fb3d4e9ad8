"""Metrics that one scan of the rows gives."""

import math
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field, StrictBool

from dq_ops.model.errors import RuleError
from dq_ops.model.values import Number, Numeric
from dq_ops.rules.base import register
from dq_ops.rules.bounds import bound_kind
from dq_ops.rules.groups import is_member
from dq_ops.rules.metric import Metric, MetricRule, over_values
from dq_ops.rules.values import WithType, WithValues
from dq_ops.sql import primitives
from dq_ops.sql.aggregates import deviation, greatest, least, quantile, statistic, total
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, all_of, any_of, case, standing_for
from dq_ops.sql.operators import cast
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, FLOAT32

FEWEST_IN_A_SPREAD = 3  # the mean and the spread of two values give away both


@register("row_count")
class RowCount(MetricRule):
    """The number of rows.

    Example: {rule: row_count, min: 1}
    """

    default_dimension = "completeness"
    column_range = (0, 0)
    judges_empty = True

    def metric(self, table: Table) -> Metric:
        return Metric(table.count())


class _Extreme(MetricRule):
    takes_dates = True

    def reading(self, column: Column) -> Expr:
        bounds = [bound for _, bound in self.limits()]
        if not bounds:
            return column.ordered
        reading = column.as_kind(bound_kind(bounds[0]))
        if not column.is_rounded(reading):
            return reading
        # A number that only rounds to a bound is moved to the next double on its own side of it.
        moved = []
        for bound in bounds:
            if isinstance(bound, Numeric):
                rounds_to_it = reading.eq(bound)
                moved.append((rounds_to_it & column.compare(">", bound), math.nextafter(float(bound), math.inf)))
                moved.append((rounds_to_it & column.compare("<", bound), math.nextafter(float(bound), -math.inf)))
        return standing_for(reading, case(*moved, otherwise=reading).shared())


@register("min_value")
class MinValue(_Extreme):
    """The smallest number, or the earliest date or time.

    Example: {rule: min_value, column: ordered, min: 2026-01-01}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        return over_values(table, least, column, self.reading(column), private=True)


@register("max_value")
class MaxValue(_Extreme):
    """The largest number, or the latest date or time.

    Example: {rule: max_value, column: price, max: 100}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        return over_values(table, greatest, column, self.reading(column), private=True)


@register("sum")
class Sum(MetricRule):
    """The sum, exact for integers and decimals.

    Example: {rule: sum, column: total, gt: 0}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        return over_values(table, total, column, column.number)


@register("mean")
class Mean(MetricRule):
    """The mean, exact for integers and decimals.

    Example: {rule: mean, column: quantity, min: 1, max: 10}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        return replace(over_values(table, total, column, column.number), per=table.count(~column.missing))


@register("variance")
class Variance(MetricRule):
    """The sample variance.

    Example: {rule: variance, column: quantity, lt: 25}
    """

    population: StrictBool = False
    """Divide by n, not n - 1."""

    def metric(self, table: Table, column: Column) -> Metric:
        name: primitives.Aggregate = "var_pop" if self.population else "var_samp"
        aggregate = partial(statistic, name, extremes=column.has_extremes)
        return over_values(table, aggregate, column, column.centred, fewest=FEWEST_IN_A_SPREAD)


@register("stddev")
class Stddev(MetricRule):
    """The sample standard deviation.

    Example: {rule: stddev, column: price, gt: 0}
    """

    population: StrictBool = False
    """Divide by n, not n - 1."""

    def metric(self, table: Table, column: Column) -> Metric:
        aggregate = partial(deviation, population=self.population, extremes=column.has_extremes)
        return over_values(table, aggregate, column, column.centred, fewest=FEWEST_IN_A_SPREAD)


def _quantile(table: Table, column: Column, q: Numeric, approx: bool) -> Metric:
    metric = over_values(table, lambda x: quantile(x, q, approx), column, column.real, private=True)
    value = metric.value
    if column.type == FLOAT32:
        return replace(metric, value=cast(value, FLOAT32))
    if approx:
        return metric
    # Between 0.1 and 0.2 lies 0.15, not 0.15000000000000002.
    short = Expr("float_floor", DOUBLE, value.only(abs(value) < 10**6) * 10**9 + 0.5) / 10**9
    is_just_noise = abs(short - value) <= abs(value) * 1e-14
    return replace(metric, value=case((is_just_noise, short), otherwise=value))


@register("median")
class Median(MetricRule):
    """The middle value, or the mean of the middle two.

    Example: {rule: median, column: price, min: 1, max: 50}
    """

    approx: StrictBool = False
    """Estimate it, which needs little memory."""

    def metric(self, table: Table, column: Column) -> Metric:
        return _quantile(table, column, 0.5, self.approx)


@register("quantile")
class Quantile(MetricRule):
    """A quantile, linearly interpolated.

    Example: {rule: quantile, column: price, q: 0.9, max: 100}
    """

    naming = ("percentile",)

    q: Annotated[Number, Field(ge=0, le=1)]
    """From 0 to 1."""
    approx: StrictBool = False
    """Estimate it, which needs little memory."""

    @property
    def percentile(self) -> str:
        return f"p{self.q * 100:.10g}".replace(".", "_")

    def metric(self, table: Table, column: Column) -> Metric:
        return _quantile(table, column, self.q, self.approx)


@register("avg_length")
class AvgLength(MetricRule):
    """The mean length of the text, or of the array.

    Example: {rule: avg_length, column: email, min: 8}
    """

    def metric(self, table: Table, column: Column) -> Metric:
        return Metric(total(column.length.only(table.selected)), table.count(~column.missing))


@register("correlation")
class Correlation(MetricRule):
    """Pearson's correlation, over the rows that have both values. A constant has none.

    Example: {rule: correlation, columns: [price, total], gt: 0}
    """

    default_dimension = "consistency"
    column_range = (2, 2)

    def metric(self, table: Table, *columns: Column) -> Metric:
        extremes = [column.has_extremes for column in columns]
        value = statistic("corr", *(column.centred.only(table.selected) for column in columns), extremes=any(extremes))
        return Metric(value, unreadable=any_of(column.unreadable(column.real) for column in columns))


@register("value_share")
class ValueShare(WithValues, MetricRule):
    """The share of values that are among `values`.

    Example: {rule: value_share, column: status, values: [open], max: 0.5}
    """

    def metric(self, table: Table, *columns: Column) -> Metric:
        present = all_of(~column.missing for column in columns)
        return Metric(table.count(is_member(columns, self.members)), table.count(present))


@register("type_share")
class TypeShare(WithType, MetricRule):
    """The share of values that read as a type.

    Example: {rule: type_share, column: phone, type: integer, min: 0.5}
    """

    default_dimension = "validity"

    def metric(self, table: Table, column: Column) -> Metric:
        return Metric(table.count(~column.missing & column.reads_as(self.wanted)), table.count(~column.missing))


@register("aggregate")
class Aggregate(MetricRule):
    """Any SQL aggregate.

    Example: {rule: aggregate, sql: sum(total) / sum(quantity), max: 100}
    """

    column_range = (0, 0)
    naming = ("sql",)
    takes_dates = True

    sql: str
    """The aggregate, in [our SQL](sql.md)."""

    def metric(self, table: Table) -> Metric:
        result = table.sql_aggregate(self.sql).result
        if not (result.type.numeric or result.type.dated or result.type.kind in ("time", "boolean")):
            raise RuleError(f"the aggregate must give a number or a date, not {result.type.kind}")
        value = result.number if result.type.kind == "boolean" else result.value
        return Metric(value, unreadable=result.fault, private=result.sensitive)

    def describe(self, value: Any) -> str:
        return super().describe(value).replace("aggregate", f"{' '.join(self.sql.split()):.80}", 1)
