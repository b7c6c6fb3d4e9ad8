"""Rules that judge one number about the table, or about each group."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, time
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import PlainSerializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from dq_ops.model.errors import RuleError
from dq_ops.model.fields import default
from dq_ops.model.report import Dimension, Status
from dq_ops.model.settings import Keyword
from dq_ops.model.values import Ordinal, exact, plain, show
from dq_ops.rules.base import Outcome, Rule, is_ours
from dq_ops.rules.bounds import OPERATORS, OptionalBound, Range
from dq_ops.rules.groups import Groups, Scope
from dq_ops.sql import times
from dq_ops.sql.aggregates import count_if, greatest, least
from dq_ops.sql.column import Column
from dq_ops.sql.expr import FALSE, Expr, all_of, any_of, case, lit
from dq_ops.sql.operators import COMPARISONS, cast, compare, is_finite
from dq_ops.sql.primitives import AGGREGATES, Comparison
from dq_ops.sql.relations import Relation
from dq_ops.sql.table import Table
from dq_ops.sql.types import DOUBLE, FLOAT32, FarTime, Type, to_float32

NO_VALUE = "there is no value to measure"


@dataclass(frozen=True)
class Metric:
    """Aggregates, and how they finish."""

    value: Expr
    per: Expr | None = None
    """A divisor that is never negative. It is kept apart so that a ratio is compared exactly."""
    unreadable: Expr = FALSE
    """Whether a row of the table holds a value that the metric cannot read."""
    scope: Scope | None = None
    """What the aggregates are over, if not the table's rows."""
    private: bool = False
    """Whether the value is a cell of a sensitive column, or could give one away."""
    private_for_now: bool = False
    """Whether it is `private` only because these rows have too few different values to hide one among."""
    sensitive: bool = False
    """Whether it is in the units of a sensitive column, so that its difference from another may be a cell."""

    @property
    def divisor(self) -> Expr:
        return lit(1) if self.per is None else self.per

    def parts(self, table: Table) -> tuple[Relation, Expr, Expr, Expr]:
        """The rows, and the aggregates to fetch over them. The size brings in any array that `where` reads."""
        scope = self.scope or Scope.of(table)
        return scope.rows, self.value, self.divisor, scope.size


def finish(value: Any, per: Any = 1) -> Any:
    """The metric from its fetched parts; None unless it is finite."""
    if value is None or not per or (isinstance(value, float | Decimal) and not math.isfinite(value)):
        return None
    if per == 1:
        return value
    return float(value) / float(per) if isinstance(value, float) else Fraction(value) / Fraction(per)


class MeasuredRule(Rule):
    """A rule on a metric. A subclass defines `metric` and `limits`."""

    default_dimension: ClassVar[Dimension] = "accuracy"

    def metric(self, table: Table, *columns: Any, **_: Any) -> Metric:
        """It gets a Column for each of `columns`. Aggregates must leave out rows that are not `table.selected`."""
        raise NotImplementedError

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        raise NotImplementedError

    def describe(self, value: Any) -> str:
        subject = self.kind().replace("_", " ") if is_ours(self) else self.kind()
        return f"{subject} is {_without_padding(value)}"

    def accepts(self, value: Any, type: Type, zone: str) -> bool:
        return value is not None and all(
            COMPARISONS[op](*_comparable(value, bound, type, zone)) for op, bound in self.limits()
        )

    @property
    def needs_python(self) -> bool:
        return False

    def skips_without_values(self, table: Table) -> bool:
        return False

    def build(self, table: Table) -> Metric:
        metric = self.metric(table, *self.read(table))
        if metric.scope is None:
            self._name_for_states(table, metric.value, "value")
            self._name_for_states(table, metric.divisor, "divisor")
        return metric

    def _name_for_states(self, table: Table, value: Expr, role: str) -> None:
        """Only a whole aggregate means the same in any spelling. The parts of a formula depend on the formula."""
        meaning = self.meaning(table, role)
        aggregate = value.args[0] if value.op == "nan_to_null" else value
        if meaning and aggregate.op in AGGREGATES:
            kind = "number" if aggregate.type.numeric else aggregate.type  # the bounds may choose the reading
            table.facts.meanings.answers[aggregate].add((*meaning, kind))

    def unreadable(self, table: Table, metric: Metric) -> list[tuple[Table, Expr]]:
        """The aggregates that count unreadable values, and the table that each is over."""
        rows = metric.unreadable | table.doubtful
        return [] if rows is FALSE else [(table, table.count(rows))]

    def count_unreadable(self, table: Table, metric: Metric) -> int:
        """It is guessed to be 0, so that it is counted in the same round as the metric."""
        return sum(side.guess({count: 0})[0] for side, count in self.unreadable(table, metric))

    def value(self, table: Table) -> tuple[Any, Metric]:
        metric = self.build(table)
        self.count_unreadable(table, metric)
        return finish(*table.facts.totals(*metric.parts(table))[:2]), metric

    def measure(self, table: Table) -> tuple[Any, Metric, int]:
        """The value over all groups together, and how many values could not be read."""
        value, metric = self.value(table)
        return value, metric, self.count_unreadable(table, metric)

    def evaluate(self, table: Table) -> Outcome:
        if self.group_by:
            return self._evaluate_groups(table)
        value, metric, unreadable = self.measure(table)
        if unreadable:
            return _unreadable(unreadable)
        passed = self.accepts(value, metric.value.type, table.zone)
        if value is None and self.skips_without_values(table):
            top, per = table.facts.totals(*metric.parts(table))[:2]
            if top is None or not per:
                return Outcome("skip", NO_VALUE)
        if value is None:
            return Outcome("fail", "there is no finite value to judge")
        message = "the value is masked" if metric.private else self.describe(value)
        return Outcome("pass" if passed else "fail", message, None if metric.private else plain(value))

    def _evaluate_groups(self, table: Table) -> Outcome:
        metric = self.build(table)
        if unreadable := self.count_unreadable(table, metric):
            return _unreadable(unreadable)
        groups = Groups(self, table, metric.scope or Scope.of(table), metric.value, metric.divisor)
        top = groups.of(metric.value)
        per = None if metric.per is None else groups.of(metric.per)
        value = (top if per is None else top / per).shared()
        value = value.only(is_finite(value))
        tests, distances = [value.is_present()], []
        for op, bound in self.limits():
            if per is not None and top.type.exact:  # with no division, so nothing is rounded
                tests.append(compare(top, op, per * bound))
            else:
                tests.append(Column(table, value).compare(op, bound))
            if value.type.numeric:
                distances.append((~tests[-1], abs(cast(value, DOUBLE) - bound)))
        badness = case((value.is_null(), math.inf), *distances, otherwise=0)
        failing = FALSE if self.needs_python else ~all_of(tests).is_true()
        skips = self.skips_without_values(table)
        if skips:
            failing &= (top.is_present() if per is None else top.is_present() & per.ne(0)).is_true()
        verdict, _ = groups.judge(failing, badness, {} if metric.private else {"value": value})
        if skips and not verdict.count and verdict.passed:
            return Outcome("skip", NO_VALUE)
        if self.needs_python and verdict.count:
            verdict = groups.filter_in_python(value, lambda v: not self.accepts(v, value.type, table.zone), verdict)
        if not verdict.count and verdict.passed:
            whole = self.model_copy(update={"group_by": ()})
            return whole.run(table.context)
        worst = [group.model_copy(update={"value": None}) if metric.private else group for group in verdict.worst]
        first = next((group for group in worst if group.value is not None), None)
        message = f"{verdict}" + (f"; in the worst, {self.describe(first.value)}" if first else "")
        status: Status = "pass" if verdict.passed else "fail"
        return Outcome(status, message, first and first.value, groups=worst, failed_groups=verdict.failed_or_absent)


def _without_padding(value: Any) -> str:
    """An engine's decimal has as many places as its type, as in 1.500000."""
    if not isinstance(value, Decimal):
        return show(value)
    digits = f"{value:f}"
    return digits.rstrip("0").removesuffix(".") if "." in digits else digits


def _unreadable(count: int) -> Outcome:
    return Outcome("fail", f"{count:,} value{'s are' if count > 1 else ' is'} unreadable, so there is no metric")


def _comparable(value: Any, bound: Ordinal, type: Type, zone: str) -> tuple[Any, Any]:
    if isinstance(value, date | FarTime) and isinstance(bound, date):
        return times.instant(lit(value), zone).detail, times.instant(lit(bound), zone).detail
    if isinstance(value, time) and isinstance(bound, time):
        return value, bound
    if isinstance(value, date | time | str) or isinstance(bound, date | time):
        raise RuleError(f"the metric is {type.kind}, so it cannot be compared with {show(bound)}")
    if isinstance(value, float):
        return value, to_float32(float(bound)) if type == FLOAT32 else float(bound)
    return Fraction(value), exact(bound)


def _function_name(function: Callable[..., Any]) -> str:
    return getattr(function, "__qualname__", type(function).__name__)


class MetricRule(Range, MeasuredRule):
    """A metric within bounds. A subclass defines `metric`. Without bounds it is just the metric, for `dq.measure`."""

    takes_dates: ClassVar[bool] = False
    thresholds: ClassVar[frozenset[str]] = frozenset([*OPERATORS, "assertion"])

    equals: OptionalBound = default(None)
    """The one value that passes."""
    not_equals: OptionalBound = default(None)
    """A value that fails."""
    assertion: SkipJsonSchema[Annotated[Callable[[Any], Any], PlainSerializer(_function_name)] | None] = None
    """In Python: a function of the value that must return true."""
    on_empty: Annotated[Literal["skip", "fail"], Keyword] = "fail"
    """The status when there are too few values to measure, as for a mean of none. Under `skip` such a group passes."""

    @model_validator(mode="after")
    def _bounds_fit(self) -> Self:
        if not self.takes_dates and any(isinstance(bound, date | time) for _, bound in self.limits()):
            raise ValueError(f"the bounds of {self.kind()} are numbers")
        return self

    def skips_without_values(self, table: Table) -> bool:
        """Infinities can leave a metric without a value too, and that is never excused."""
        if self.on_empty != "skip":
            return False
        floats = [column.value for column in self.read(table) if column.type.kind == "float"]
        if not floats:
            return True
        is_infinite = any_of(value.is_present() & ~is_finite(value) for value in floats)
        return not table.guess({table.count(is_infinite): 0})[0]

    @property
    def bounded(self) -> bool:
        return bool(self.limits() or self.assertion)

    @property
    def needs_python(self) -> bool:
        return self.assertion is not None

    def accepts(self, value: Any, type: Type, zone: str) -> bool:
        if not super().accepts(value, type, zone):
            return False
        return self.assertion is None or bool(self.assertion(plain(value) if type.exact else value))

    def expected(self) -> str:
        asserted = f"{_function_name(self.assertion)}(value)" if self.assertion else ""
        return " and ".join(filter(None, [self.limits_text(), asserted]))


def over_values(
    table: Table,
    aggregate: Callable[[Expr], Expr],
    column: Column,
    reading: Expr,
    private: bool = False,
    fewest: int = 2,
) -> Metric:
    """The aggregate of one reading of a column, over the selected rows.

    `private` says that it is a cell by its nature. Any other is one if it has under `fewest` values to hide among.
    """
    values = reading.only(table.selected)
    metric = Metric(aggregate(values), unreadable=column.unreadable(reading), sensitive=column.sensitive)
    if not column.sensitive:
        return metric
    if private or table.where or table.group_by:
        return replace(metric, private=True)
    exposed = not _hides_its_cells(table, column, fewest)
    return replace(metric, private=exposed, private_for_now=exposed)


def _hides_its_cells(table: Table, column: Column, fewest: int) -> bool:
    """The sum of one value is that value, whatever zeros stand beside it, and so is the mean of a constant."""
    amounts = column.real.only(column.real.ne(0))
    is_mixed = (least(amounts) < greatest(amounts)) & (count_if(amounts.is_present()) >= fewest)
    return bool(table.guess({is_mixed: True})[0])
