"""The `mustBe` keys of a quality entry."""

import math
from dataclasses import dataclass
from decimal import Decimal

from dq_ops.model.values import Numeric, as_number
from dq_ops.suite.formats.bounds import admits, within
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.odcs.contract import Part
from dq_ops.suite.formats.odcs.scope import Given

BOUNDS = {
    "mustBe": "equals",
    "mustNotBe": "not_equals",
    "mustBeGreaterThan": "gt",
    "mustBeGreaterOrEqualTo": "min",
    "mustBeLessThan": "lt",
    "mustBeLessOrEqualTo": "max",
}
KEYS = (*BOUNDS, "mustBeBetween", "mustNotBeBetween")


@dataclass(frozen=True)
class Threshold:
    bounds: dict[str, Numeric]
    """Under our keys."""
    outside: tuple[Numeric, Numeric] | None = None
    is_boolean: bool = False

    def accepts(self, value: Numeric) -> bool:
        if self.outside and self.outside[0] <= value <= self.outside[1]:
            return False
        return admits(self.bounds, value)

    @property
    def is_ceiling(self) -> bool:
        """Whether it accepts any count up to some number, and no other."""
        floors = [bound for key, bound in self.bounds.items() if key in ("min", "gt", "not_equals")]
        has_top = bool(self.bounds.keys() & {"max", "lt", "equals"})
        return has_top and not self.outside and self.accepts(0) and all(floor <= 0 for floor in floors)

    @property
    def most(self) -> int:
        """The largest count that a ceiling accepts."""
        tops = [math.floor(bound) for key, bound in self.bounds.items() if key in ("max", "equals")]
        if "lt" in self.bounds:
            tops.append(math.ceil(self.bounds["lt"]) - 1)
        return min(tops)

    @property
    def accepts_only_zero(self) -> bool:
        return self.is_ceiling and 0 in (self.bounds.get("equals"), self.bounds.get("max"))

    @property
    def pass_rate(self) -> Decimal | None:
        """For a ceiling in percent. There is none if it is exclusive."""
        if not self.is_ceiling or "lt" in self.bounds or "max" not in self.bounds:
            return None
        return max(Decimal(0), 1 - Decimal(str(self.bounds["max"])) / 100)

    def condition(self, value: str) -> str:
        if self.is_boolean:
            value = f"CAST({value} AS INTEGER)"
        tests = [within(value, self.bounds)] if self.bounds else []
        if self.outside:
            tests.append(f"{value} NOT BETWEEN {self.outside[0]} AND {self.outside[1]}")
        return " AND ".join(tests)

    def on_aggregate(self, sql: str) -> Given:
        if self.outside:
            return {"rule": "aggregate", "sql": self.condition(f"({sql})"), "equals": 1}
        return {"rule": "aggregate", "sql": sql, **self.bounds}


def _number(entry: Part, key: str) -> Numeric:
    value = entry.valid(key, "DataQuality")
    try:
        return int(value) if isinstance(value, bool) else as_number(value)
    except ValueError:
        raise NotImportedError(f"`{key}` takes a number, true or false") from None


def _ends(entry: Part, key: str) -> tuple[Numeric, Numeric]:
    low, high = map(as_number, entry.valid(key, "DataQuality"))
    if low > high:
        raise NotImportedError(f"`{key}` takes the smaller number first")
    return low, high


def threshold_of(entry: Part, default: Threshold | None = None) -> Threshold:
    given = [key for key in KEYS if key in entry.given]
    if not given and default:
        return default
    if not given:
        raise NotImportedError("it has nothing to compare with; give it a key such as `mustBe`")
    for key in given:
        if entry.get(key) is None:
            raise NotImportedError(f"`{key}` has no value")

    bounds = {BOUNDS[key]: _number(entry, key) for key in given if key in BOUNDS}
    if "mustBeBetween" in given:
        low, high = _ends(entry, "mustBeBetween")
        bounds["min"] = max(low, bounds.get("min", low))
        bounds["max"] = min(high, bounds.get("max", high))
    outside = _ends(entry, "mustNotBeBetween") if "mustNotBeBetween" in given else None
    return Threshold(bounds, outside, any(isinstance(entry.get(key), bool) for key in given))
