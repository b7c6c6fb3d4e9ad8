"""Metrics of how often each value occurs. Rules on the same columns share one frequency table."""

from dataclasses import replace
from typing import Any, Self

from pydantic import StrictBool, model_validator

from dq_ops.learning.value_counts import ValueCounts
from dq_ops.model.fields import Parsed, default
from dq_ops.model.values import Ordinal, show_all
from dq_ops.rules.base import GivenMembers, Members, Outcome, as_tuples, register, samples
from dq_ops.rules.groups import Scope, is_member
from dq_ops.rules.metric import MeasuredRule, Metric, MetricRule
from dq_ops.rules.values import WithValues
from dq_ops.sql.aggregates import count_if, greatest, total, total_count
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, case
from dq_ops.sql.operators import cast, ln
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.relations import window
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, INTEGER


class Frequencies(ValueCounts):
    """Value counts that a metric is taken over."""

    @property
    def scope(self) -> Scope:
        return Scope(self.rows, self.group_keys, count_if())


class _OfKeys(MetricRule):
    default_dimension = "uniqueness"
    column_range = (1, None)


@register("distinct_count")
class DistinctCount(_OfKeys):
    """The number of distinct values.

    Example: {rule: distinct_count, column: country, min: 2}
    """

    characteristics = ("completeness",)

    approx: StrictBool = False
    """Estimate it, in the same pass as the other rules. It takes one column."""

    @model_validator(mode="after")
    def _one_sketched_column(self) -> Self:
        if self.approx and self._column_count > 1:
            raise ValueError("`approx` takes one column")
        return self

    def metric(self, table: Table, *columns: Column) -> Metric:
        if self.approx:
            return Metric(Expr("approx_distinct", INTEGER, columns[0].key.only(table.selected)))
        counts = Frequencies(table, columns)
        return Metric(counts.distinct, scope=counts.scope)


@register("distinctness")
class Distinctness(_OfKeys):
    """The number of distinct values, divided by the number of values.

    Example: {rule: distinctness, column: customer, min: 0.5}
    """

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        return Metric(counts.distinct, counts.values, scope=counts.scope)


@register("uniqueness")
class Uniqueness(_OfKeys):
    """The share of all values that occur only once.

    Example: {rule: uniqueness, column: id, equals: 1}
    """

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        return Metric(counts.once, counts.values, scope=counts.scope)


@register("unique_value_ratio")
class UniqueValueRatio(_OfKeys):
    """The share of the distinct values that occur only once.

    Example: {rule: unique_value_ratio, column: customer, min: 0.5}
    """

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        return Metric(counts.once, counts.distinct, scope=counts.scope)


@register("entropy")
class Entropy(MetricRule):
    """Shannon's entropy, in nats.

    Example: {rule: entropy, column: country, min: 0.5}
    """

    column_range = (1, None)

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        n = cast(counts.count.only(counts.present), DOUBLE)
        value = ln(counts.values) - total(n * ln(n)) / counts.values
        return Metric(case((counts.distinct.eq(1), 0), otherwise=value), scope=counts.scope)


@register("mutual_information")
class MutualInformation(MetricRule):
    """The mutual information of two columns in nats, over the rows that have both values.

    Example: {rule: mutual_information, columns: [customer, country], min: 0.5}
    """

    default_dimension = "consistency"
    column_range = (2, 2)

    def metric(self, table: Table, *columns: Column) -> Metric:
        pairs = Frequencies(table, columns)
        count = pairs.count.only(all_of(~column.missing for column in pairs.columns))
        first, second = (window(total(count), [*pairs.scope.keys, column.value]) for column in pairs.columns)
        n, values = cast(count, DOUBLE), total_count(count)
        value = ln(values) + total(n * ln(n / first / second)) / values
        # Independent columns give 0 but for rounding, which could fall on either side of a bound at 0.
        return Metric(case((value < 1e-13, 0), otherwise=value), scope=pairs.scope)


class _OnValueSets(MeasuredRule):
    """The metric counts what is wrong. The values at fault are cells, so they appear only as samples."""

    default_dimension = "validity"

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [("=", 0)]

    def unwanted(self, counts: Frequencies) -> Expr:
        raise NotImplementedError

    def evaluate(self, table: Table) -> Outcome:
        counts = Frequencies(table, self.read(table))
        unwanted = count_if(self.unwanted(counts))
        table.facts.prefetch(counts.rows, unwanted)
        outcome = super().evaluate(table)
        (count,) = table.facts.totals(counts.rows, unwanted)
        return replace(outcome, samples=samples(table, counts.rows, self.unwanted(counts), counts.columns, count))


@register("distinct_values")
class DistinctValues(_OnValueSets):
    """Certain values all occur. The result's value is how many are absent or unexpected.

    Example: {rule: distinct_values, column: status, exactly: [open, shipped]}
    """

    column_range = (1, None)

    contains: Parsed[Members | None, GivenMembers] = default(None)
    """Values that must occur."""
    exactly: Parsed[Members | None, GivenMembers] = default(None)
    """Values that must occur, with no others."""

    @property
    def members(self) -> list[tuple[Any, ...]]:
        listed = [value for value in self.contains or self.exactly or () if value is not None]
        return list(dict.fromkeys(as_tuples(listed, self._column_count)))

    @model_validator(mode="after")
    def _one_list(self) -> Self:
        if (self.contains is None) == (self.exactly is None) or not self.members:
            raise ValueError("distinct_values needs values under either `contains` or `exactly`")
        return self

    def unwanted(self, counts: Frequencies) -> Expr:
        return counts.present & ~is_member(counts.columns, self.members) if self.exactly else FALSE

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        absent = (case((count_if(is_member(counts.columns, [m])).eq(0), 1), otherwise=0) for m in self.members)
        return Metric(Expr("add_all", INTEGER, count_if(self.unwanted(counts)), *absent), scope=counts.scope)

    def describe(self, value: Any) -> str:
        return f"{value:,} value{' is' if value == 1 else 's are'} absent{' or unexpected' * bool(self.exactly)}"

    def expected(self) -> str:
        return f"{'exactly' if self.exactly else 'all of'} {show_all(self.contains or self.exactly or ())}"


@register("most_common")
class MostCommon(WithValues, _OnValueSets):
    """The most common value, and every one tied with it, is among `values`. The result's value is how many are not.

    Example: {rule: most_common, column: status, values: [shipped]}
    """

    def unwanted(self, counts: Frequencies) -> Expr:
        highest = counts.of_group(greatest(counts.count.only(counts.present)))
        return counts.present & counts.count.eq(highest) & ~is_member(counts.columns, self.members)

    def metric(self, table: Table, *columns: Column) -> Metric:
        counts = Frequencies(table, columns)
        return Metric(count_if(self.unwanted(counts)).only(counts.distinct > 0), scope=counts.scope)

    def describe(self, value: Any) -> str:
        return f"{value:,} of the most common values {'is' if value == 1 else 'are'} not listed"

    def expected(self) -> str:
        return f"the most common value among {show_all(self.values)}"
