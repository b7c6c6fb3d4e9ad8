"""Metrics with no verdict."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from pydantic import ValidationError

from dq_ops.model.errors import RuleError, SuiteError
from dq_ops.model.report import MASK
from dq_ops.model.values import plain
from dq_ops.rules.base import Rule
from dq_ops.rules.metric import MeasuredRule
from dq_ops.run.summaries import Histogram, Summary
from dq_ops.run.tasks import run_tasks
from dq_ops.run.workspace import Workspace
from dq_ops.sql.table import Context, Table
from dq_ops.suite.model import Suite, as_rule
from dq_ops.suite.problems import explain

MetricLike = Rule | Mapping[str, Any]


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
        if not isinstance(rule, MeasuredRule | Summary) or rule.group_by:
            raise SuiteError(f"{rule.label} is not a metric of the whole table")
        yield rule


def _value(rule: Rule, context: Context) -> Any:
    rule = rule.for_run(context.params)
    table = rule.table(context)
    if isinstance(rule, Summary):
        return rule.summary(table)
    assert isinstance(rule, MeasuredRule)
    value, metric, unreadable = rule.measure(table)
    if unreadable:
        raise RuleError(f"{unreadable:,} of its values are unreadable")
    if metric.private:
        return MASK
    return value if metric.value.type.dated else plain(value)


def attempt(workspace: Workspace, metrics: Iterable[MetricLike]) -> dict[str, Any]:
    """Each metric's value, or the RuleError that it raised."""
    rules = [each for rule in _metrics(metrics) for each in rule.expand(Table(workspace.context).schema.names)]
    tasks = {rule.label: partial(_value, rule, workspace.context) for rule in rules}
    if len(tasks) < len(rules):
        raise SuiteError("two metrics have one name; give one a `name` of its own")
    values = run_tasks(workspace, tasks)
    return {name: values[name] for name in tasks}


def or_raise(values: dict[str, Any]) -> dict[str, Any]:
    for name, value in values.items():
        if isinstance(value, RuleError):
            raise RuleError(f"{name}: {value}")
    return values
