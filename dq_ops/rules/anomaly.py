"""A metric against its own earlier values."""

import json
import math
import statistics
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from importlib.util import find_spec
from itertools import pairwise
from typing import Annotated, Any, Self, cast

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, SerializeAsAny, StrictInt, model_validator

from dq_ops.learning.series import Series
from dq_ops.learning.strategies import Band, HoltWinters, Robust, Strategy, as_strategy
from dq_ops.model.errors import RuleError
from dq_ops.model.fields import Parsed, default
from dq_ops.model.past import Memory
from dq_ops.model.report import FailedGroup
from dq_ops.model.text import counted
from dq_ops.model.values import as_duration, plain
from dq_ops.rules.base import OWNERSHIP, Outcome, Rule, register, rule_class
from dq_ops.rules.groups import MOST_GROUPS, Groups, GroupVerdict, Scope
from dq_ops.rules.metric import Metric, MetricRule, finish
from dq_ops.rules.row import RowRule
from dq_ops.sql.expr import FALSE, lit
from dq_ops.sql.table import Table

DAY, WEEK, YEAR = timedelta(days=1), timedelta(weeks=1), timedelta(days=365)
MOST_REMEMBERED = 1000
VOLUMES = ("row_count", "sum", "distinct_count")
RATES = ("distinctness", "uniqueness", "unique_value_ratio", "value_share", "type_share")


def _as_measured(given: Any) -> Rule:
    rule = rule_class(given.get("rule")).model_validate(given) if isinstance(given, dict) else given
    bare = isinstance(rule, RowRule) or (isinstance(rule, MetricRule) and not rule.bounded)
    if not bare or rule.group_by or rule.for_each:
        raise ValueError("expected a metric rule without bounds or groups, such as {rule: row_count}, or a row rule")
    return rule


def _as_season(given: Any) -> int | timedelta:
    if isinstance(given, int) and given < 2:
        raise ValueError("a season is at least 2 partitions long")
    return given if isinstance(given, int) else as_duration({"daily": DAY, "weekly": WEEK}.get(given, given))


def _usual_step(times: list[datetime]) -> timedelta | None:
    """From one partition to the next. Under a minute, the times are those of runs, and say nothing of seasons."""
    step = statistics.median_low([later - earlier for earlier, later in pairwise(times)])
    if 28 <= step.days <= 31:
        return YEAR / 12
    return step if step >= timedelta(minutes=1) else None


def _percentages(*rates: float) -> list[str]:
    """Cut short as a row rule's pass rate is, but with enough decimals that different ones read differently."""
    percents = [Decimal(f"{100 * rate:.12f}") for rate in rates]
    different = {*percents, Decimal(0), Decimal(100)}
    for decimals in range(2, 13):
        step = Decimal(10) ** -decimals
        if len({each // step for each in different}) == len(different):
            break
    return [f"{(each // step * step).normalize():f}%" for each in percents]


@register("anomaly")
class Anomaly(Rule):
    """A metric lies where its earlier values say that it should. It needs a [history](history.md).

    | `strategy` | Settings | Accepts | Earlier runs needed |
    |---|---|---|---|
    | `robust` | `deviations` (5), `tolerance` | Values near the same weekday's or hour's | 8, or a season and one |
    | `threshold` | `min`, `max` | Values within fixed bounds | 0 |
    | `absolute_change` | `max_increase`, `max_decrease` | At most that change from the last value | 1 |
    | `relative_change` | The same | The same, as a share: 0.5 is 50% | 1 |
    | `batch_normal` | `deviations` (3) | So many standard deviations from the mean | 8 |
    | `online_normal` | `deviations` (3) | The same, leaving out earlier outliers | 8 |
    | `holt_winters` | `deviations` (3) | So many standard errors from a forecast | Two seasons and one |

    `robust` accepts `deviations` times its recent errors, and always a share `tolerance` of the expected value: by
    default 20% for `row_count`, `sum` and `distinct_count`, and 1% for other metrics. `holt_winters` needs the extra
    `holt-winters`. With `differencing: n`, any strategy judges the n-th differences of the values.

    Example: {rule: anomaly, metric: {rule: row_count}}
    """

    default_dimension = "accuracy"
    column_range = (0, 0)
    naming = ("metric_name",)

    of: Parsed[
        Annotated[SerializeAsAny[Rule], BeforeValidator(_as_measured, json_schema_input_type=dict[str, Any])],
        Rule | dict[str, Any],
    ] = Field(alias="metric")
    """A metric rule without bounds, or a row rule, whose pass rate is then the metric."""
    strategy: Parsed[
        Annotated[SerializeAsAny[Strategy], BeforeValidator(as_strategy, json_schema_input_type=str | dict[str, Any])],
        Strategy | str | dict[str, Any],
    ] = default(Field(default_factory=Robust))
    """A name, or a mapping of `type` and that strategy's settings; by default `robust`."""
    min_history: Annotated[StrictInt, Field(ge=1)] | None = None
    """With fewer earlier runs, the rule is skipped. By default, what the strategy needs."""
    window: Annotated[StrictInt, Field(ge=1, le=10_000)] | None = None
    """How many earlier runs to look at; by default 700 for `robust`, and 90 for the others."""
    season: Parsed[
        Annotated[int | timedelta, PlainValidator(_as_season, json_schema_input_type=int | str), PlainSerializer(plain)]
        | None,
        int | timedelta | str | None,
    ] = default(None)
    """`daily`, `weekly`, a duration, or a number of partitions."""

    @model_validator(mode="before")
    @classmethod
    def _owned_as_its_metric(cls, given: Any) -> Any:
        """The metric gives no result, so its owner would hear of nothing there, and would enter the suite's hash."""
        metric = given.get("metric") if isinstance(given, dict) else None
        if isinstance(metric, Rule):
            owners = metric.model_dump(include=OWNERSHIP, exclude_none=True)
            return {**owners, **given, "metric": metric.model_copy(update=dict.fromkeys(owners))}
        if isinstance(metric, dict):
            owners = {key: value for key, value in metric.items() if key in OWNERSHIP}
            return {**owners, **given, "metric": {key: metric[key] for key in metric if key not in owners}}
        return given

    @model_validator(mode="after")
    def _can_judge(self) -> Self:
        if self.window and (self.min_history or 0) > self.window:
            raise ValueError("`min_history` is more than `window`, so the rule would never judge")
        # Said at once, and not on the night when there is first enough history to forecast from.
        if isinstance(self.strategy, HoltWinters) and find_spec("statsmodels") is None:
            raise ValueError("holt_winters needs statsmodels; install dq-ops with its `holt-winters` extra")
        return self

    @property
    def metric_name(self) -> str:
        return self.of.label

    @property
    def checked_columns(self) -> list[str]:
        return self.of.checked_columns

    @property
    def _is_rate(self) -> bool:
        return isinstance(self.of, RowRule) or self.of.kind() in RATES

    def _observed(self, value: str) -> str:
        if isinstance(self.of, RowRule):
            return f"the pass rate of {self.metric_name} is {value}"
        return f"{self.metric_name} is {value}"

    def runs_on_empty(self) -> bool:
        return self.of.judges_empty

    def _measured(self, table: Table) -> Metric:
        if isinstance(self.of, RowRule):
            tally = self.of.tally(table, self.of.test(table))
            return Metric(tally.evaluated - tally.failed, tally.evaluated, scope=tally.scope)
        metric = cast(MetricRule, self.of).build(table)
        if (metric.private and not metric.private_for_now) or not metric.value.type.numeric:
            raise RuleError("the metric must be a number, and not a cell of a sensitive column")
        return metric

    def _series(self, table: Table, past: list[Memory]) -> Series:
        times = [moment for moment in (*(memory.at for memory in past), table.past.at) if moment]
        step = _usual_step(times) if len(times) > len(past) > 0 else None
        if step:
            slots = [min(round((moment - times[-1]) / step), -1) for moment in times[:-1]]
        else:
            slots = list(range(-len(past), 0))
        values = [float(memory.value) for memory in past]
        waived = [memory.waived for memory in past]
        return Series(values, slots, self._seasons(step), waived, is_volume=self.of.kind() in VOLUMES)

    def _seasons(self, step: timedelta | None) -> list[int]:
        """In partitions."""
        if isinstance(self.season, int):
            return [self.season]
        if step is None:  # partitions that are not times are taken to be days, or else hours
            return [24] if self.season == DAY else [7, 24]
        likely = [DAY, WEEK] if step < WEEK else [YEAR]
        lengths = likely if self.season is None else [self.season]
        counts = [round(length / step) for length in lengths]
        return [count for count in counts if count > 1] or [7]

    def _band(self, series: Series, value: float) -> Band:
        """In the metric's own units. Of several, the nearest."""
        offset = 0.0
        for _ in range(self.strategy.differencing):
            offset += series.values[-1]
            series = series.differenced()
        bands = [(low + offset, high + offset) for low, high in self.strategy.bands(series)]
        if any(math.isnan(end) for band in bands for end in band):
            raise RuleError("the strategy gave no band")
        if self._is_rate:
            bands = [(min(max(low, 0), 1), min(max(high, 0), 1)) for low, high in bands]
        return min(bands, key=lambda band: max(band[0] - value, value - band[1]))

    def _judge(self, table: Table, past: list[Memory], value: float | None) -> Outcome:
        if value is None:
            return Outcome("fail", f"{self.metric_name} has no finite value")
        series = self._series(table, past)
        observed = _percentages(value)[0] if self._is_rate else f"{value:,.10g}"
        needed = self.min_history or self.strategy.needs(series)
        if needed > self._window:
            raise RuleError(f"the strategy needs {needed} earlier runs, which is more than `window`")
        needed += self.strategy.differencing
        if len(past) < needed:
            message = f"{self._observed(observed)}; {len(past)} of {needed} earlier runs so far"
            return Outcome("skip", message, value, is_rate=self._is_rate)
        low, high = self._band(series, value)
        ends = [f"{low:,.6g}", f"{high:,.6g}"]
        if self._is_rate:
            observed, *ends = _percentages(value, low, high)
        slack = abs(value) * 1e-12  # for the last bit of a sum of floats
        return Outcome(
            "pass" if low - slack <= value <= high + slack else "fail",
            self._observed(observed),
            value,
            expected=f"{ends[0]} to {ends[1]}, going by {len(past):,} earlier runs",
            band=(low if math.isfinite(low) else None, high if math.isfinite(high) else None),
            is_rate=self._is_rate,
        )

    def _judge_groups(self, table: Table, past: list[Memory], metric: Metric) -> tuple[Outcome, dict[str, Any]]:
        """And each group's value, to be remembered."""
        if any(column.sensitive for column in table.groups):
            raise RuleError("the history cannot hold the groups of a sensitive column")
        groups = Groups(self, table, metric.scope or Scope.of(table), metric.value, metric.divisor)
        verdict, _ = groups.judge(FALSE, lit(0), {})
        if verdict.count > MOST_REMEMBERED:
            raise RuleError(f"it has {verdict.count:,} groups, and at most {MOST_REMEMBERED:,} are remembered")
        wanted = [*groups.rows.key_outputs, groups.of(metric.value), groups.of(metric.divisor)]
        rows = table.facts.rows(groups.rows, groups.exists, wanted, verdict.count) if verdict.count else []
        values = {json.dumps(list(map(plain, row[:-2]))): plain(finish(*row[-2:])) for row in rows}
        outcomes = self._judge_each_group(table, past, values)
        failed = {key: outcome for key, outcome in outcomes.items() if outcome.status == "fail"}
        worst = list(verdict.worst)
        for key, outcome in failed.items():
            group = dict(zip(self.group_by, json.loads(key), strict=True))
            worst.append(FailedGroup(group=group, value=outcome.value))
        verdict = GroupVerdict(len(outcomes), len(failed), verdict.absent, worst[:MOST_GROUPS])
        judged = [outcome for outcome in outcomes.values() if outcome.status != "skip"]
        most_telling_first = [*failed.values(), *judged, *outcomes.values(), Outcome("skip", "there is no group")]
        shown = most_telling_first[0]
        status = shown.status if verdict.passed else "fail"
        message = f"{verdict}; in one, {shown.message}"
        outcome = replace(
            shown, status=status, message=message, groups=verdict.worst, failed_groups=verdict.failed_or_absent
        )
        return outcome, {key: value for key, value in values.items() if value is not None}

    def _judge_each_group(self, table: Table, past: list[Memory], values: dict[str, Any]) -> dict[str, Outcome]:
        """By its own past. Of a volume, a group that is absent has 0, from the run in which it first appeared."""
        is_volume = self.of.kind() in VOLUMES
        keys = set(values)
        if is_volume:
            keys.update(key for memory in past for key in memory.value)
        outcomes = {}
        for key in sorted(keys):
            own: list[Memory] = []
            for memory in past:
                if key in memory.value or (is_volume and own):
                    own.append(replace(memory, value=memory.value.get(key, 0)))
            outcomes[key] = self._judge(table, own, values.get(key, 0))
        return outcomes

    @property
    def _window(self) -> int:
        return self.window or max(self.strategy.default_window, self.min_history or 0)

    def evaluate(self, table: Table) -> Outcome:
        table = table.narrowed(self.of.where, self.of.missing_values)
        key = self.of.model_copy(update={"group_by": self.group_by}).memory_key(table)
        past = table.past.recall(key, self._window + self.strategy.differencing)
        metric = self._measured(table)
        unreadable = self.of.count_unreadable(table, metric) if isinstance(self.of, MetricRule) else 0
        if unreadable:
            return Outcome("fail", f"{self.metric_name} meets {counted(unreadable, 'unreadable value')}")
        if self.group_by:
            outcome, values = self._judge_groups(table, past, metric)
            return replace(outcome, remember={key: values})
        value = plain(finish(*table.facts.totals(*metric.parts(table))[:2]))
        if value is None:
            return self._judge(table, past, value)
        if metric.private:
            message = f"{self.metric_name} is masked and not remembered, since it rests on too few different values"
            return replace(self._judge(table, past, value), message=message, value=None)
        return replace(self._judge(table, past, value), remember={key: value})

    def expected(self) -> str:
        return "a value like the earlier ones"
