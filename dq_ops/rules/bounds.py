"""Limits on a value, as row rules and metric rules share them."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, Self

from pydantic import model_validator

from dq_ops.model.fields import Parsed, default
from dq_ops.model.params import GivenParam, OrParam, Param
from dq_ops.model.values import Bound, Ordinal, Strict, exact, show
from dq_ops.sql.operators import COMPARISONS
from dq_ops.sql.primitives import Comparison

OPERATORS: dict[str, Comparison] = {"min": ">=", "gt": ">", "max": "<=", "lt": "<", "equals": "=", "not_equals": "!="}
OptionalBound = Parsed[Annotated[Bound | None, OrParam], Ordinal | str | GivenParam | None]


def bound_kind(bound: Ordinal | timedelta) -> str:
    if isinstance(bound, timedelta):
        return "duration"
    if isinstance(bound, date):
        return "timestamp"
    return "time" if isinstance(bound, time) else "decimal"


def _sortable(bound: Ordinal | timedelta) -> Any:
    if isinstance(bound, date):
        moment = bound if isinstance(bound, datetime) else datetime.combine(bound, time())
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return bound if isinstance(bound, time | timedelta) else exact(bound)


class Range(Strict):
    min: OptionalBound = default(None)
    """An inclusive bound."""
    max: OptionalBound = default(None)
    """An inclusive bound."""
    gt: OptionalBound = default(None)
    """An exclusive bound."""
    lt: OptionalBound = default(None)
    """An exclusive bound."""

    def limits(self) -> list[tuple[Comparison, Ordinal]]:
        return [(op, bound) for key, op in OPERATORS.items() if (bound := getattr(self, key, None)) is not None]

    def limits_text(self) -> str:
        return " and ".join(f"{op} {show(bound)}" for op, bound in self.limits())

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        known = [(op, bound) for op, bound in self.limits() if not isinstance(bound, Param)]
        if len({bound_kind(bound) for _, bound in known}) > 1:
            raise ValueError("the bounds must all be numbers, all dates, all times or all durations")
        for inclusive, exclusive in (("min", "gt"), ("max", "lt")):
            if getattr(self, inclusive) is not None and getattr(self, exclusive) is not None:
                raise ValueError(f"give `{inclusive}` or `{exclusive}`, not both")
        limits = {op: _sortable(bound) for op, bound in known}
        low = limits.get(">=", limits.get(">"))
        high = limits.get("<=", limits.get("<"))
        leaves_no_room = low is not None and high is not None and low >= high
        if "=" in limits or leaves_no_room:
            only = limits.get("=", low)
            if not all(COMPARISONS[op](only, bound) for op, bound in limits.items()):
                raise ValueError(f"no value can be {self.limits_text()}; are the bounds swapped?")
        return self
