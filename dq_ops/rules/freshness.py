"""How recent the newest value is."""

from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from dq_ops.model.fields import Parsed
from dq_ops.model.params import GivenParam, OrParam
from dq_ops.model.values import Duration, Ordinal, duration_text, show
from dq_ops.rules.base import register
from dq_ops.rules.metric import MeasuredRule, Metric
from dq_ops.rules.reconcile import AgainstRef
from dq_ops.sql import times
from dq_ops.sql.aggregates import greatest
from dq_ops.sql.column import Column
from dq_ops.sql.expr import case, lit
from dq_ops.sql.operators import floor_to
from dq_ops.sql.primitives import Comparison
from dq_ops.sql.table import Table
from dq_ops.sql.types import SECOND

CLOCK_SKEW = timedelta(hours=1)
Allowance = Parsed[Annotated[Duration, Field(ge=timedelta()), OrParam], timedelta | str | GivenParam]


def _age(table: Table, column: Column) -> Metric:
    """Seconds from the newest value to now. A date means the end of that day, and the future does not count."""
    context, zone = table.context, table.zone
    next_midnight = times.instant(times.date_of(column.moment, zone) + 1, zone)
    end = case((column.is_whole_day, next_midnight), otherwise=column.instant)
    counts = table.selected & (column.instant <= max(context.now, context.clock) + CLOCK_SKEW)
    age = floor_to(lit(context.now) - greatest(end.only(counts)), 1)
    return Metric(age, lit(SECOND), column.unreadable(column.moment), private=column.sensitive)


def _seconds(duration: timedelta) -> Decimal:
    return Decimal(duration // timedelta(microseconds=1)) / SECOND


def _text(seconds: Any) -> str:
    return duration_text(timedelta(seconds=round(seconds)))


@register("freshness")
class Freshness(MeasuredRule):
    """The newest value is at most `max_age` before now. The result's value is its age in seconds.

    Example: {rule: freshness, column: ordered, max_age: 2d}
    """

    default_dimension = "timeliness"

    max_age: Allowance
    """A duration, such as `6h` or `2d`."""

    def metric(self, table: Table, column: Column) -> Metric:
        return _age(table, column)

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [("<=", _seconds(self.max_age))]

    def describe(self, value: Any) -> str:
        return f"the newest value is {_text(max(value, 0))} old"

    def expected(self) -> str:
        return f"at most {show(self.max_age)} old"


@register("latency")
class Latency(AgainstRef):
    """The newest value is at most `max_lag` behind the newest in a ref. The result's value is the lag in seconds.

    Example: {rule: latency, column: ordered, ref: source, max_lag: 6h}
    """

    default_dimension = "timeliness"

    ref_column: str | None = None
    """The column in the ref; by default the same name."""
    max_lag: Allowance
    """A duration, such as `6h` or `2d`."""

    def sides(self, table: Table, ref: Table) -> list[tuple[Table, Metric]]:
        names = self.columns[0], self.ref_column or self.columns[0]
        return [(side, _age(side, side.column(name))) for side, name in zip((table, ref), names, strict=True)]

    def combine(self, ours: Any, our_per: Any, theirs: Any, their_per: Any) -> tuple[Any, Any]:
        return ours - theirs, our_per

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [("<=", _seconds(self.max_lag))]

    def describe(self, value: Any) -> str:
        return f"the newest value is {_text(max(value, 0))} behind {self.ref}"

    def expected(self) -> str:
        return f"at most {show(self.max_lag)} behind"
