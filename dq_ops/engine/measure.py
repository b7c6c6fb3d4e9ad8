"""Metrics with no verdict."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import Field, StrictInt, ValidationError

from dq_ops.engine.workspace import Workspace
from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.model.report import MASK
from dq_ops.model.values import plain
from dq_ops.rules.base import Rule
from dq_ops.rules.frequencies import Frequencies
from dq_ops.rules.metric import MeasuredRule
from dq_ops.rules.snapshots import take
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.expr import Expr, case
from dq_ops.sql.operators import is_finite
from dq_ops.sql.relations import exploded, filtered, grouped
from dq_ops.sql.table import Context, Table
from dq_ops.sql.types import DOUBLE
from dq_ops.suite.model import Suite, as_rule
from dq_ops.suite.problems import explain

MetricLike = Rule | Mapping[str, Any]


class _Summary(Rule):
    """What `dq.measure` can give besides a number."""

    def summary(self, table: Table) -> dict[Any, Any]:
        raise NotImplementedError


class SnapshotOf(_Summary):
    def summary(self, table: Table) -> dict[str, Any]:
        taken, unreadable = take(self.read(table)[0])
        if taken is None or unreadable:
            raise RuleError("it has no values, or some that are unreadable")
        return taken.model_dump(mode="json")


class Histogram(_Summary):
    """For `dq.measure`: the count of each of the most frequent values, or with `bins`, of equal ranges of numbers."""

    rule = "histogram"

    bins: Annotated[StrictInt, Field(ge=1, le=10_000)] | None = None
    limit: Annotated[StrictInt, Field(ge=1, le=100_000)] = 1000
    """How many values to count, without `bins`. Missing is one of them, as None."""

    def summary(self, table: Table) -> dict[Any, int]:
        (column,) = self.read(table)
        if column.sensitive:
            raise RuleError(f"{column.name} is sensitive, so it has no histogram")
        if self.bins is None:
            values = Frequencies(table, [column])
            found = table.facts.rows(
                values.rows, values.count > 0, [values.columns[0].value, values.count], self.limit, values.count
            )
            return {plain(value): count for value, count in found}
        x = column.real.only(table.selected)
        low, high, odd = table.totals(least(x), greatest(x), table.count(~column.missing & ~is_finite(x).is_true()))
        if odd:
            raise RuleError(f"{odd:,} values are unreadable or infinite")
        if low is None:
            return {}
        bins = self.bins if high > low else 1
        edges = [low + (high - low) * step / bins for step in range(bins)] + [high]
        near = Expr("float_floor", DOUBLE, (x - low) * bins / ((high - low) or 1))
        rows = grouped(filtered(table.rows, x.is_present()), [case((near >= bins, bins - 1), otherwise=near)])
        count = rows.output(count_if())
        counted = dict(table.facts.rows(rows, count > 0, [*rows.key_outputs, count], bins, count))
        return {(edges[step], edges[step + 1]): counted.get(step, 0) for step in range(bins)}


def _metrics(given: Iterable[MetricLike]) -> Iterator[Rule]:
    for metric in given:
        if isinstance(metric, Mapping) and isinstance(quantiles := metric.get("q"), list | tuple):
            names = (metric.get("name") and f"{metric['name']}_{q}" for q in quantiles)
            yield from _metrics({**metric, "q": q, "name": name} for q, name in zip(quantiles, names, strict=True))
            continue
        try:
            is_histogram = isinstance(metric, Mapping) and metric.get("rule") == Histogram.rule
            rule = Histogram.model_validate(metric) if is_histogram else as_rule(metric)
        except ValidationError as error:
            raise SuiteError(explain(error, Suite, metric, lambda _: "a metric")) from None
        except ValueError as error:
            raise SuiteError(str(error)) from None
        if not isinstance(rule, MeasuredRule | _Summary) or rule.group_by:
            raise SuiteError(f"{rule.label} is not a metric of the whole table")
        yield rule


def _value(rule: Rule, context: Context) -> Any:
    table = rule.table(context)
    if isinstance(rule, _Summary):
        return rule.summary(table)
    assert isinstance(rule, MeasuredRule)
    value, metric, unreadable = rule.measure(table)
    if unreadable:
        raise RuleError(f"{unreadable:,} of its values are unreadable")
    return MASK if metric.private else value if metric.value.type.dated else plain(value)


def attempt(workspace: Workspace, metrics: Iterable[MetricLike]) -> dict[str, Any]:
    """Each metric's value, or the RuleError that it raised."""
    rules = [each for rule in _metrics(metrics) for each in rule.expand(Table(workspace.context).schema.names)]
    tasks = {rule.label: partial(_value, rule, workspace.context) for rule in rules}
    if len(tasks) < len(rules):
        raise SuiteError("two metrics have one name; give one a `name` of its own")
    values: dict[str, Any] = {}
    workspace.planner.run(tasks, values)
    return {name: values[name] for name in tasks}


def or_raise(values: dict[str, Any]) -> dict[str, Any]:
    for name, value in values.items():
        if isinstance(value, RuleError):
            raise RuleError(f"{name}: {value}")
    return values


def flatten_query(workspace: Workspace, paths: Iterable[str]) -> str:
    """The stored values at these paths, with a row for each element of the arrays along them."""
    table = Table(workspace.context)
    values = [table.locate(path)[0] for path in paths]
    return workspace.planner.compiler.select(exploded(table.rows, values), values)
