"""When a number passes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from dq_ops.suite.formats.bounds import admits, within
from dq_ops.suite.formats.soda.variables import Bound, Variable, as_key

OPPOSITES = {"min": "lt", "lt": "min", "max": "gt", "gt": "max", "equals": "not_equals", "not_equals": "equals"}
HUNDREDTH = Decimal("0.01")
# `min_pass_rate` is inclusive. This much more makes it exclusive, and is less than one row in any table.
NUDGE = Decimal("1e-12")


@dataclass(frozen=True)
class Threshold:
    limits: Mapping[str, Bound]
    """By the keys of our metric rules."""
    outside: bool = False
    """The number passes unless it is within the limits."""

    def negated(self) -> "Threshold":
        if len(self.limits) > 1:
            return Threshold(self.limits, not self.outside)
        return Threshold({OPPOSITES[key]: bound for key, bound in self.limits.items()})

    def keys(self) -> dict[str, Any]:
        return {key: as_key(bound) for key, bound in self.limits.items()}

    def sql(self, value: str) -> str:
        condition = within(value, self.limits)
        return f"NOT ({condition})" if self.outside else condition

    def passes(self, value: float) -> bool:
        """A variable counts as its default. With none, it is taken to be positive."""
        numbers = {}
        for key, bound in self.limits.items():
            if isinstance(bound, Variable):
                bound = math.inf if bound.default is None else bound.default
            numbers[key] = bound
        return admits(numbers, value) != self.outside

    def is_only(self, *keys: str) -> bool:
        return not self.outside and self.limits.keys() <= set(keys)

    def ceiling(self) -> tuple[Decimal, bool] | None:
        """If just the numbers from 0 to some limit pass: the limit, and whether it passes too."""
        if self.outside or not self.passes(0) or any(isinstance(bound, Variable) for bound in self.limits.values()):
            return None
        for key in ("equals", "max", "lt"):
            if key in self.limits:
                return Decimal(str(self.limits[key])), key != "lt"
        return None

    def most_rows(self) -> int | None:
        """As a `max_failed`, if it is one."""
        ceiling = self.ceiling()
        return None if ceiling is None else _last_whole(*ceiling)

    def pass_rate(self, rounded: bool) -> float | None:
        """A percentage of bad rows as a `min_pass_rate`, if it is one. It may be rounded to hundredths first."""
        ceiling = self.ceiling()
        if ceiling is None:
            return None
        percent, inclusive = ceiling
        if rounded:
            last = _last_whole(percent / HUNDREDTH, inclusive) * HUNDREDTH
            percent = last + HUNDREDTH / 2
            inclusive = round(float(percent), 2) == float(last)
        rate = 1 - percent / 100
        if not inclusive:
            rate += NUDGE
        return float(rate) if rate > 0 else None


def _last_whole(limit: Decimal, inclusive: bool) -> int:
    return math.floor(limit) if inclusive else math.ceil(limit) - 1


NONE = Threshold({"equals": 0})
Levels = Mapping[str, Threshold]
"""A check's thresholds, by severity."""
