"""One expectation's arguments. Each is taken as it is used, so that none can be passed over unseen."""

import math
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from dq_ops.model.params import Param
from dq_ops.suite.formats.bounds import admits, within
from dq_ops.suite.formats.drafts import NotImportedError
from dq_ops.suite.formats.great_expectations.values import Now, Rules, as_compared, is_open, value_sql
from dq_ops.suite.formats.quoting import column_sql

REQUIRED: Any = object()
# They change only how a result is shown, or which data is meant.
OF_NO_CONSEQUENCE = {
    "batch_id", "catch_exceptions", "description", "include_config", "library_metadata", "meta", "notes",
    "output_strftime_format", "rendered_content", "result_format", "unexpected_index_column_names",
}  # fmt: skip
OFF_BY_DEFAULT = {
    "allow_cross_type_comparisons", "auto", "internal_weight_holdout", "parse_strings_as_datetimes", "strict_max",
    "strict_min", "tail_weight_holdout", "windows",
}  # fmt: skip


class Bounds(dict[str, Any]):
    """By our keys: `min`, `gt`, `max` and `lt`."""

    @property
    def follow_the_clock(self) -> bool:
        return any(isinstance(bound, Now) for bound in self.values())

    def surely_admit(self, number: int) -> bool:
        return not any(map(is_open, self.values())) and not self.surely_refuse(number)

    def surely_refuse(self, number: int) -> bool:
        return not admits({key: float(bound) for key, bound in self.items() if not is_open(bound)}, number)

    def of_a_quotient(self) -> "Bounds":
        towards = {"min": -math.inf, "gt": math.inf, "max": math.inf, "lt": -math.inf}
        return Bounds({key: as_compared(bound, towards[key]) for key, bound in self.items()})

    def sql(self, subject: str) -> str:
        return within(subject, {key: value_sql(bound) for key, bound in self.items()})


@dataclass
class Expectation:
    arguments: dict[str, Any]
    is_legacy: bool
    """Whether it is in the format of 0.18 and before."""
    dialect: str | None
    mostly: Any = None
    """None if every row must be good."""
    _taken: set[str] = field(default_factory=set)

    def take(self, key: str, default: Any = REQUIRED) -> Any:
        """A null is as good as no value."""
        self._taken.add(key)
        value = self.arguments.get(key)
        if value is None and default is REQUIRED:
            raise NotImportedError(f"it has no `{key}`")
        return default if value is None else value

    def fixed(self, key: str, default: Any = REQUIRED) -> Any:
        """An argument that decides which rule to write."""
        value = self.take(key, default)
        if is_open(value):
            raise NotImportedError(f"its `{key}` is a parameter, which only a bound or a set can be; write its value")
        return value

    def typed(self, key: str, type: Any, default: Any = REQUIRED) -> Any:
        value = self.fixed(key, default)
        if value is None:
            return None
        try:
            return TypeAdapter(type).validate_python(value)
        except ValueError:
            raise NotImportedError(f"its `{key}` is not written as Great Expectations expects") from None

    def flag(self, key: str, default: bool = False) -> bool:
        return bool(self.typed(key, bool, default))

    def members(self, key: str) -> list[Any] | Param | None:
        value = self.take(key, None)
        if value is None or isinstance(value, list | Param):
            return value
        raise NotImportedError(f"its `{key}` is not a list")

    @property
    def column(self) -> str:
        return str(self.typed("column", str))

    @property
    def column_sql(self) -> str:
        return column_sql(self.column)

    @property
    def columns(self) -> list[str]:
        """Of an expectation on a pair or on several."""
        if "column_A" in self.arguments:
            return [self.typed("column_A", str), self.typed("column_B", str)]
        columns: list[str] = self.typed("column_list", list[str])
        if not columns:
            raise NotImportedError("its `column_list` is empty")
        return columns

    def bounds(self, may_be_strict: bool = True) -> Bounds:
        low = "gt" if self.flag("strict_min") and may_be_strict else "min"
        high = "lt" if self.flag("strict_max") and may_be_strict else "max"
        given = {low: self.take("min_value", None), high: self.take("max_value", None)}
        unbounded = [("min", -math.inf), ("max", math.inf)]
        return Bounds(
            {key: bound for key, bound in given.items() if bound is not None and (key, bound) not in unbounded}
        )

    def refuse_the_rest(self) -> None:
        for key, value in self.arguments.items():
            is_unset = value is None or (key in OFF_BY_DEFAULT and not value)
            if key not in self._taken and key not in OF_NO_CONSEQUENCE and not is_unset:
                raise NotImportedError(f"its `{key}` has no equivalent here; remove it, or write the rule yourself")


def column_exists(given: Expectation) -> Rules:
    """Also what remains of an expectation that a profiler wrote with no limits."""
    return [{"rule": "schema", "name": f"has_{given.column}", "required": [given.column]}]
