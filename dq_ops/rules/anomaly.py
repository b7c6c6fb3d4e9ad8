"""A metric against its own earlier values."""

import math
import statistics
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, SerializeAsAny, StrictInt, model_validator

from dq_ops.model.errors import RuleError
from dq_ops.model.values import as_duration, plain
from dq_ops.rules.base import Outcome, Rule, register, rule_class
from dq_ops.rules.metric import MetricRule
from dq_ops.rules.robust import Robust
from dq_ops.rules.row import RowRule
from dq_ops.rules.strategies import Band, Series, Strategy, as_strategy
from dq_ops.sql.table import Table

DAY, WEEK, YEAR = timedelta(days=1), timedelta(weeks=1), timedelta(days=365)
VOLUMES = ("row_count", "sum", "distinct_count")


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


@register("anomaly")
class Anomaly(Rule):
    """A metric lies where its earlier values say that it should. See [History](history.md) for the strategies.

    Example: {rule: anomaly, metric: {rule: row_count}}
    """

    default_dimension = "accuracy"
    column_range = (0, 0)
    naming = ("metric_name",)

    of: Annotated[SerializeAsAny[Rule], BeforeValidator(_as_measured, json_schema_input_type=dict[str, Any])] = Field(
        alias="metric"
    )
    """A metric rule without bounds, or a row rule, whose pass rate is then the metric."""
    strategy: Annotated[
        SerializeAsAny[Strategy], BeforeValidator(as_strategy, json_schema_input_type=str | dict[str, Any])
    ] = Field(default_factory=Robust)
    """A name, or a mapping with `type` and its settings."""
    min_history: Annotated[StrictInt, Field(ge=1)] | None = None
    """With fewer earlier runs, the rule is skipped. By default, what the strategy needs."""
    window: Annotated[StrictInt, Field(ge=1, le=10_000)] | None = None
    """How many earlier runs to look at."""
    season: (
        Annotated[int | timedelta, PlainValidator(_as_season, json_schema_input_type=int | str), PlainSerializer(plain)]
        | None
    ) = None
    """`daily`, `weekly`, a duration, or a number of partitions."""

    @model_validator(mode="after")
    def _can_judge(self) -> Self:
        if self.group_by:
            raise ValueError("anomaly takes no `group_by`; write a rule with a `where` for each group")
        if self.window and (self.min_history or 0) > self.window:
            raise ValueError("`min_history` is more than `window`, so the rule would never judge")
        return self

    @property
    def metric_name(self) -> str:
        return self.of.label

    @property
    def checked_columns(self) -> list[str]:
        return self.of.checked_columns

    def _measure(self, table: Table) -> Any:
        if isinstance(self.of, RowRule):
            tally = self.of.tally(table, self.of.test(table))
            evaluated, failed = table.facts.totals(tally.scope.rows, tally.evaluated, tally.failed)
            return 1 - failed / evaluated if evaluated else None
        assert isinstance(self.of, MetricRule)
        value, metric, unreadable = self.of.measure(table)
        if metric.private or not metric.value.type.numeric:
            raise RuleError("the metric must be a number, and not a cell of a sensitive column")
        return None if unreadable else plain(value)

    def _series(self, table: Table, key: str) -> Series:
        window = self.window or max(self.strategy.default_window, self.min_history or 0)
        past = table.past.recall(key, window + self.strategy.differencing)
        times = [moment for moment in (*(memory.at for memory in past), table.past.at) if moment]
        step = statistics.median_low([b - a for a, b in pairwise(times)]) if len(times) > len(past) > 0 else None
        if step and step >= timedelta(minutes=1):
            slots = [min(round((moment - times[-1]) / step), -1) for moment in times[:-1]]
            lengths = [self.season] if isinstance(self.season, timedelta) else [DAY, WEEK] if step < WEEK else [YEAR]
            seasons = [count for length in lengths if (count := round(length / step)) > 1]
        else:  # partitions that are not times are taken to be days, or else hours
            slots, seasons = list(range(-len(past), 0)), [24] if self.season == DAY else [7, 24]
        seasons = [self.season] if isinstance(self.season, int) else seasons or [7]
        values, waived = [float(memory.value) for memory in past], [memory.waived for memory in past]
        return Series(values, slots, seasons, waived, is_volume=self.of.kind() in VOLUMES)

    def _band(self, series: Series, value: float) -> Band:
        """In the metric's own units. Of several, the nearest."""
        offset = 0.0
        for _ in range(self.strategy.differencing):
            offset, series = offset + series.values[-1], series.differenced()
        bands = [(low + offset, high + offset) for low, high in self.strategy.bands(series)]
        if any(math.isnan(end) for band in bands for end in band):
            raise RuleError("the strategy gave no band")
        return min(bands, key=lambda band: max(band[0] - value, value - band[1]))

    def evaluate(self, table: Table) -> Outcome:
        table = table.narrowed(self.of.where, self.of.missing_values)
        series = self._series(table, key := self.of.memory_key(table))
        if (value := self._measure(table)) is None:
            return Outcome("fail", f"{self.metric_name} has no finite value, or meets unreadable ones")
        outcome = Outcome("skip", f"{self.metric_name} is {value:,.10g}", value, remember={key: value})
        needed = (self.min_history or self.strategy.needs(series)) + self.strategy.differencing
        if self.window and needed > self.window + self.strategy.differencing:
            raise RuleError(f"the strategy needs {needed} earlier runs, which is more than `window`")
        if len(series.values) < needed:
            return replace(outcome, message=f"{outcome.message}; {len(series.values)} of {needed} earlier runs so far")
        low, high = self._band(series, value)
        slack = abs(value) * 1e-12  # for the last bit of a sum of floats
        return replace(
            outcome,
            status="pass" if low - slack <= value <= high + slack else "fail",
            expected=f"{low:,.6g} to {high:,.6g}, going by {len(series.values):,} earlier runs",
            band=(low if math.isfinite(low) else None, high if math.isfinite(high) else None),
        )

    def expected(self) -> str:
        return "a value like the earlier ones"
