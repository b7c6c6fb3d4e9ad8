"""A row rule as a metric, so that it judges the batch and no row."""

from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny

from dq_ops.model.fields import Parsed
from dq_ops.model.values import exact
from dq_ops.rules.base import Rule, register, rule_class
from dq_ops.rules.metric import Metric, MetricRule
from dq_ops.rules.row import RowRule, percent
from dq_ops.sql.table import Table

OUTER_KEYS = ("where", "group_by", "missing_values", "severity", "on_empty")


def _as_row_rule(given: Any) -> RowRule:
    rule = rule_class(given.get("rule")).model_validate(given) if isinstance(given, dict) else given
    if not isinstance(rule, RowRule) or rule.for_each:
        raise ValueError("expected a row rule without `for_each`, such as {rule: not_null, column: email}")
    if rule.min_pass_rate is not None or rule.max_failed is not None:
        raise ValueError("give pass_rate a `min`, and the rule under `of` no threshold of its own")
    for key in OUTER_KEYS:
        if getattr(rule, key) != RowRule.model_fields[key].default:
            raise ValueError(f"put `{key}` on pass_rate, and not on the rule under `of`")
    return rule


@register("pass_rate")
class PassRate(MetricRule):
    """The share of evaluated rows that pass a row rule. Unlike that rule with a `min_pass_rate`, it makes no row bad,
    so the rows that fail are published with the rest.

    Example: {rule: pass_rate, of: {rule: in_range, column: quantity, max: 50}, min: 0.5}
    """

    default_dimension = "validity"
    column_range = (0, 0)
    naming = ("measured_name",)

    of: Parsed[
        Annotated[SerializeAsAny[RowRule], BeforeValidator(_as_row_rule, json_schema_input_type=dict[str, Any])],
        Rule | dict[str, Any],
    ]
    """A row rule without a threshold."""

    @property
    def measured_name(self) -> str:
        return self.of.label

    @property
    def checked_columns(self) -> list[str]:
        return self.of.checked_columns

    def metric(self, table: Table, *_: Any, **__: Any) -> Metric:
        tally = self.of.tally(table, self.of.tested(table))
        return Metric(tally.evaluated - tally.failed, tally.evaluated, scope=tally.scope)

    def describe(self, value: Any) -> str:
        return f"the pass rate is {percent(exact(value))}"

    def expected(self) -> str:
        return f"{self.of.requirement()}, with a pass rate {super().expected()}"
