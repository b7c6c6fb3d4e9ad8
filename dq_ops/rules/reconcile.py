"""A metric of the data against a metric of a ref."""

from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field, SerializeAsAny

from dq_ops.model.errors import RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.settings import Keyword
from dq_ops.model.values import show
from dq_ops.rules.base import register, rule_class
from dq_ops.rules.groups import Scope
from dq_ops.rules.metric import MeasuredRule, Metric, MetricRule, finish
from dq_ops.sql.aggregates import count_if, greatest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import Expr, case, coalesce, lit, null
from dq_ops.sql.kinds import aligned
from dq_ops.sql.relations import stacked
from dq_ops.sql.table import Table
from dq_ops.sql.types import INTEGER, TEXT


def as_metric(given: Any) -> MetricRule:
    metric = rule_class(given.get("rule")).model_validate(given) if isinstance(given, dict) else given
    if not isinstance(metric, MetricRule) or metric.bounded or metric.group_by or metric.for_each:
        raise ValueError("expected a metric rule without bounds or groups, such as {rule: sum, column: amount}")
    return metric


GivenMetric = MetricRule | dict[str, Any]
BareMetric = Annotated[SerializeAsAny[MetricRule], BeforeValidator(as_metric, json_schema_input_type=dict[str, Any])]


class AgainstRef(MeasuredRule):
    """With `group_by`, the ref is grouped by the same columns, and a group that only one side has is judged too."""

    naming: ClassVar[tuple[str, ...]] = ("ref",)

    ref: str
    """The name of the other table, as the run's `refs` give it."""
    ref_where: str | None = None
    """SQL that selects the ref's rows."""

    def sides(self, table: Table, ref: Table) -> list[tuple[Table, Metric]]:
        raise NotImplementedError

    def combine(self, ours: Any, our_per: Any, theirs: Any, their_per: Any) -> tuple[Any, Any]:
        """The value and its divisor, from numbers or from expressions."""
        raise NotImplementedError

    def _sides(self, table: Table) -> list[tuple[Table, Metric]]:
        sides = self.sides(table, table.ref(self.ref, self.ref_where, self.group_by))
        sides = [(side, _as_number_if_empty(side, metric)) for side, metric in sides]
        if not all(metric.value.type.numeric for _, metric in sides):
            raise RuleError("both metrics must be numbers; `latency` compares times")
        return sides

    def unreadable(self, table: Table, metric: Metric) -> list[tuple[Table, Expr]]:
        return [count for side in self._sides(table) for count in MeasuredRule.unreadable(self, *side)]

    def value(self, table: Table) -> tuple[Any, Metric]:
        sides = self._sides(table)
        for side, metric in sides:
            side.facts.prefetch(*metric.parts(side))
        self.count_unreadable(table, sides[0][1])
        ours, theirs = (finish(*side.facts.totals(*metric.parts(side))[:2]) for side, metric in sides)
        shape = self._guarded(Metric(lit(1)), sides)
        if ours is None or theirs is None:
            return None, shape
        exact = not (isinstance(ours, float) or isinstance(theirs, float))
        number = Fraction if exact else float
        return finish(*self.combine(number(ours), 1, number(theirs), 1)), shape

    def build(self, table: Table) -> Metric:
        sides = self._sides(table)
        parts = [(metric.value, metric.divisor) for _, metric in sides]
        scopes = [metric.scope or Scope.of(side) for side, metric in sides]
        groups = [scope.grouped(*aggregates) for scope, aggregates in zip(scopes, parts, strict=True)]
        columns = [map(Column.at, side.groups, rows.key_outputs) for (side, _), rows in zip(sides, groups, strict=True)]
        keys = [aligned(pair) for pair in zip(*columns, strict=True)]
        branches = []
        for n, rows in enumerate(groups):
            values = [rows.output(part) if m == n else null(part.type) for m in (0, 1) for part in parts[m]]
            branches.append((rows, [*(pair[n] for pair in keys), *values, rows.output(scopes[n].size)]))
        both = stacked(*branches)
        *labels, ours, our_per, theirs, their_per, size = both.slots
        slots = zip((ours, our_per, theirs, their_per), (*parts[0], *parts[1]), strict=True)
        value, per = self.combine(*(coalesce(greatest(slot), _of_nothing(part)) for slot, part in slots))
        scope = Scope(both, labels, count_if(size > 0))
        return self._guarded(Metric(case((per < 0, -value), otherwise=value), abs(per), scope=scope), sides)

    @property
    def is_difference(self) -> bool:
        return False

    def _guarded(self, combined: Metric, sides: list[tuple[Table, Metric]]) -> Metric:
        """It is as private as either side. Two sums that are one row apart differ by that row's cell."""
        metrics = [metric for _, metric in sides]
        if self.is_difference and any(metric.sensitive for metric in metrics):
            return replace(combined, private=True)
        private = [metric for metric in metrics if metric.private]
        for_now = bool(private) and all(metric.private_for_now for metric in private)
        return replace(combined, private=bool(private), private_for_now=for_now)


def _as_number_if_empty(side: Table, metric: Metric) -> Metric:
    """Text with no values cannot show that it is of numbers, so the type of its extremes is text."""
    if metric.value.type == TEXT and side.totals(metric.value.is_null())[0]:
        return replace(metric, value=null(INTEGER))
    return metric


def _of_nothing(aggregate: Expr) -> Expr:
    """What an aggregate is for a group that is absent."""
    return aggregate if aggregate.is_literal else lit(0 if "count" in aggregate.op else None)


@register("reconcile")
class Reconcile(AgainstRef, MetricRule):
    """Compares a metric of the data with the same metric of a ref. A division by zero fails the rule.

    Example: {rule: reconcile, ref: source, metric: {rule: sum, column: total}, as: percent, min: -1, max: 1}
    """

    default_dimension = "completeness"
    column_range = (0, 0)
    naming = ("metric_name", "ref")
    judges_empty = True

    of: Parsed[BareMetric, GivenMetric] = Field(alias="metric")
    """A metric rule without bounds."""
    ref_metric: Parsed[BareMetric | None, GivenMetric | None] = default(None)
    """The metric of the ref; by default the same."""
    as_: Annotated[Literal["ratio", "difference", "percent"], Keyword, Field(alias="as")] = "ratio"
    """What the bounds apply to: data / ref, data - ref, or that difference in percent of the ref's size."""

    @property
    def metric_name(self) -> str:
        return self.of.label

    @property
    def is_difference(self) -> bool:
        return self.as_ == "difference"

    @property
    def checked_columns(self) -> list[str]:
        return self.of.checked_columns

    def sides(self, table: Table, ref: Table) -> list[tuple[Table, Metric]]:
        pairs = [
            (side.narrowed(rule.where, rule.missing_values), rule)
            for side, rule in ((table, self.of), (ref, self.ref_metric or self.of))
        ]
        return [(side, rule.build(side)) for side, rule in pairs]

    def combine(self, ours: Any, our_per: Any, theirs: Any, their_per: Any) -> tuple[Any, Any]:
        ours, theirs = ours * their_per, theirs * our_per
        if self.as_ == "percent":
            return (ours - theirs) * 100, abs(theirs)
        return (ours, theirs) if self.as_ == "ratio" else (ours - theirs, our_per * their_per)

    def describe(self, value: Any) -> str:
        return f"{self.metric_name} against {self.ref}, as a {self.as_}, is {show(value)}"
